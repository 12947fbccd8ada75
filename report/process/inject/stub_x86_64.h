// The code that loads seep inside another process, and the page through which the tool instructs
// it.
#pragma once

#define SEEP_HALT_SIGNAL 23  // SIGURG

// Offsets in the page.
#define SEEP_DLOPEN 0
#define SEEP_DLOPEN_FLAGS 8
#define SEEP_DLSYM 16
#define SEEP_DLERROR 24
#define SEEP_ERRNO_LOCATION 32
#define SEEP_PTHREAD_CREATE 40
#define SEEP_PTHREAD_DETACH 48
#define SEEP_LOADER_ERROR 56
#define SEEP_HAS_XSAVE 64
#define SEEP_IS_DONE 68
#define SEEP_RESULT 72
#define SEEP_SYMBOL 76
#define SEEP_MESSAGE 128
#define SEEP_PATH 1024
#define SEEP_OPTIONS 3072

#ifndef __ASSEMBLER__

#include <array>
#include <cstddef>
#include <cstdint>

namespace seep {

struct StubPage {
  uint64_t dlopen = 0;
  uint64_t dlopen_flags = 0;
  uint64_t dlsym = 0;
  uint64_t dlerror = 0;  // may be 0
  uint64_t errno_location = 0;
  uint64_t pthread_create = 0;  // with it, the work is done on a new thread
  uint64_t pthread_detach = 0;
  int64_t loader_error = 0;  // the distance of dlerror's state from errno, or 0
  uint32_t has_xsave = 0;
  uint32_t is_done = 0;
  int32_t result = 0;  // an errno, or -1 for the loader's message

  std::array<char, SEEP_MESSAGE - SEEP_SYMBOL> symbol{};
  std::array<char, SEEP_PATH - SEEP_MESSAGE> message{};
  std::array<char, SEEP_OPTIONS - SEEP_PATH> path{};
  std::array<char, 1024> options{};
};
static_assert(offsetof(StubPage, pthread_detach) == SEEP_PTHREAD_DETACH &&
              offsetof(StubPage, result) == SEEP_RESULT &&
              offsetof(StubPage, symbol) == SEEP_SYMBOL &&
              offsetof(StubPage, options) == SEEP_OPTIONS);

// The stub is entered with the address to go back to on the stack, and the red zone above that.
inline constexpr uint64_t kRedZoneBytes = 128;

// Its bounds, where it halts, and where it returns to from each halt. The page is then in rbx, and
// rbp points to the thread's signal mask.
extern "C" const char seep_stub[], seep_stub_end[], seep_stub_halted[], seep_stub_mapped[],
    seep_stub_worked[], seep_stub_done[];
// See unfinished_call.h.
extern "C" const char seep_stub_tail[];

}  // namespace seep

#endif
