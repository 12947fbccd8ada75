// Calls every allocator function. Each Keep* function leaves blocks of a size of its own, and each
// Drop* function leaves nothing. With a count as its argument it does so that many times.
#include <malloc.h>

#include <cerrno>
#include <cstdint>
#include <new>

#include "tests/programs/service.h"

// As a program that looks for jemalloc or C23 declares them.
extern "C" {
[[gnu::weak]] void* mallocx(size_t size, int flags);
[[gnu::weak]] void* rallocx(void* block, size_t size, int flags);
[[gnu::weak]] size_t xallocx(void* block, size_t size, size_t extra, int flags);
[[gnu::weak]] void dallocx(void* block, int flags);
[[gnu::weak]] void sdallocx(void* block, size_t size, int flags);
[[gnu::weak]] void FreeSized(void* block, size_t size) asm("free_sized");
[[gnu::weak]] void FreeAlignedSized(void* block, size_t alignment,
                                    size_t size) asm("free_aligned_sized");
}

namespace {

constexpr std::align_val_t kAlign{64};
constexpr int kMallocxAlign64 = 6;
volatile size_t too_much = SIZE_MAX / 2;

[[gnu::always_inline]] inline void* Any(void* block) { return Use(block, 1); }
[[gnu::always_inline]] inline void* Aligned(void* block) {
  REQUIRE(reinterpret_cast<uintptr_t>(Any(block)) % 64 == 0);
  return block;
}

OWN_FRAME void Keep1001() { Any(malloc(1001)); }
OWN_FRAME void Keep1002() { Any(calloc(2, 501)); }
OWN_FRAME void Keep1003() { Any(realloc(nullptr, 1003)); }
OWN_FRAME void Keep1004() { Any(realloc(Any(malloc(10)), 1004)); }
OWN_FRAME void Keep1005() { Any(reallocarray(Any(malloc(5000)), 5, 201)); }
OWN_FRAME void Keep1006() { Aligned(memalign(64, 1006)); }
OWN_FRAME void Keep1007() { Aligned(valloc(1007)); }
OWN_FRAME void Keep1008() { Aligned(pvalloc(1008)); }
OWN_FRAME void Keep1009() {
  void* block = nullptr;
  REQUIRE(posix_memalign(&block, 64, 1009) == 0);
  Aligned(block);
}
OWN_FRAME void Keep1010() { Any(operator new(1010)); }
OWN_FRAME void Keep1011() { Any(operator new[](1011)); }
OWN_FRAME void Keep1012() { Any(operator new(1012, std::nothrow)); }
OWN_FRAME void Keep1013() { Any(operator new[](1013, std::nothrow)); }
OWN_FRAME void Keep1014() { Aligned(operator new(1014, kAlign)); }
OWN_FRAME void Keep1015() { Aligned(operator new[](1015, kAlign)); }
OWN_FRAME void Keep1016() { Aligned(operator new(1016, kAlign, std::nothrow)); }
OWN_FRAME void Keep1017() { Aligned(operator new[](1017, kAlign, std::nothrow)); }
OWN_FRAME void Keep1018() {
  if (mallocx != nullptr) Aligned(mallocx(1018, kMallocxAlign64));
}
OWN_FRAME void Keep1019() {
  if (mallocx != nullptr) Any(rallocx(mallocx(10, 0), 1019, 0));
}
OWN_FRAME void Keep1020() {
  if (mallocx == nullptr) return;
  void* block = mallocx(1021, 0);
  REQUIRE(xallocx(block, 1020, 0, 0) >= 1020);
}
OWN_FRAME void Keep1024() { Aligned(aligned_alloc(64, 1024)); }

// A failure leaves the block as it was.
OWN_FRAME void Keep1025() {
  void* block = Any(malloc(1025));
  REQUIRE(realloc(block, too_much) == nullptr);
  REQUIRE(malloc(too_much) == nullptr);
  REQUIRE(calloc(too_much, 4) == nullptr);
}

OWN_FRAME void DropByC() {
  free(Any(malloc(2001)));
  free(realloc(Any(malloc(2002)), 0));  // NOLINT(clang-analyzer-optin.portability.UnixAPI)
  void* sized = Any(malloc(2003));
  FreeSized != nullptr ? FreeSized(sized, 2003) : free(sized);
  void* aligned = Any(aligned_alloc(64, 2048));
  FreeAlignedSized != nullptr ? FreeAlignedSized(aligned, 64, 2048) : free(aligned);
  if (mallocx == nullptr) return;
  dallocx(mallocx(2005, 0), 0);
  sdallocx(mallocx(2006, 0), 2006, 0);
}

OWN_FRAME void DropByOperators() {
  operator delete(Any(operator new(2010)));
  operator delete[](Any(operator new[](2011)));
  operator delete(Any(operator new(2012)), 2012);
  operator delete[](Any(operator new[](2013)), 2013);
  operator delete(Any(operator new(2014, std::nothrow)), std::nothrow);
  operator delete[](Any(operator new[](2015, std::nothrow)), std::nothrow);
  operator delete(Any(operator new(2016, kAlign)), kAlign);
  operator delete[](Any(operator new[](2017, kAlign)), kAlign);
  operator delete(Any(operator new(2048, kAlign)), 2048, kAlign);
  operator delete[](Any(operator new[](2048, kAlign)), 2048, kAlign);
  operator delete(Any(operator new(2020, kAlign, std::nothrow)), kAlign, std::nothrow);
  operator delete[](Any(operator new[](2021, kAlign, std::nothrow)), kAlign, std::nothrow);
}

}  // namespace

int main(int argc, char** argv) {
  const long rounds = argc > 1 ? strtol(argv[1], nullptr, 10) : 1;
  for (long round = 0; round < rounds; ++round) {
    for (auto* function :
         {Keep1001, Keep1002, Keep1003, Keep1004, Keep1005, Keep1006, Keep1007,       Keep1008,
          Keep1009, Keep1010, Keep1011, Keep1012, Keep1013, Keep1014, Keep1015,       Keep1016,
          Keep1017, Keep1018, Keep1019, Keep1020, Keep1024, DropByC,  DropByOperators}) {
      function();
    }
  }
  // Once, since a failure is slow and some allocators print a message.
  if (argc == 1) Keep1025();
}
