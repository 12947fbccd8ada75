// Pools whose chunks go to whoever finds them empty, which is mostly DecoyBatch.
#include <csignal>
#include <deque>
#include <memory_resource>
#include <utility>
#include <vector>

#include "interpose/include/seep.h"
#include "tests/programs/service.h"

constexpr size_t kBlock = kKiB;
constexpr size_t kBlocksPerChunk = 64;

namespace shop {

// If it `tells`, it uses the macros. Otherwise seep has to be told its functions.
class Slabs {
 public:
  explicit Slabs(bool tells) : tells_(tells) {}

  OWN_FRAME void* Get(size_t size) {
    if (free_.empty() || std::exchange(hoards, false)) Refill();
    void* block = free_.front();
    free_.pop_front();
    if (tells_) SEEP_POOL_TAKE(this, block, size);
    return block;
  }
  OWN_FRAME void Put(void* block) {
    if (tells_) SEEP_POOL_RETURN(this, block);
    free_.push_back(block);
  }
  OWN_FRAME void Clear() {
    if (tells_) SEEP_POOL_RESET(this);
    free_.clear();
    for (char* chunk : chunks_) Cut(chunk);
  }

  bool hoards = false;  // the next block brings a new chunk, whether or not one is needed

 private:
  void Refill() {
    chunks_.push_back(static_cast<char*>(malloc(kBlocksPerChunk * kBlock)));
    Cut(static_cast<char*>(Use(chunks_.back(), kBlocksPerChunk * kBlock)));
  }

  void Cut(char* chunk) {
    for (size_t at = 0; at < kBlocksPerChunk; ++at) free_.push_back(chunk + at * kBlock);
  }

  bool tells_;
  std::deque<void*> free_;
  std::vector<char*> chunks_;
};

}  // namespace shop

struct Pool {
  std::pmr::memory_resource* resource = nullptr;
  shop::Slabs* slabs = nullptr;

  [[gnu::always_inline]] void* Take() const {
    return Use(resource != nullptr ? resource->allocate(kBlock) : slabs->Get(kBlock), kBlock);
  }
  void Return(void* block) const {
    resource != nullptr ? resource->deallocate(block, kBlock) : slabs->Put(block);
  }
};

OWN_FRAME void DecoyBatch(const Pool& pool) {
  void* blocks[4];
  for (void*& block : blocks) block = pool.Take();
  for (void* block : blocks) pool.Return(block);
}

OWN_FRAME void LeakEntry(const Pool& pool) { pool.Take(); }

OWN_FRAME void DecoyRequest(const Pool& pool) {
  for (int block = 0; block < 100; ++block) pool.Take();
}

void Step(const Pool& pool, bool leaks) {
  for (int round = 0; round < 80; ++round) {
    DecoyBatch(pool);
    if (leaks) LeakEntry(pool);
  }
}

template <typename Resource>
void RunPmr(char** arguments) {
  auto* resource = new Resource;
  Serve([&](int) {
    Step({resource}, arguments[0] == nullptr);
    Resource of_request;
    DecoyRequest({&of_request});
  });
}

// The pool passes these on to operator new, by a tail call.
OWN_FRAME void LeakOversized(std::pmr::memory_resource& resource) {
  for (int each = 0; each < 10; ++each) Use(resource.allocate(8 * kKiB), 8 * kKiB);
}

void RunOversized(char**) {
  auto* resource = new std::pmr::unsynchronized_pool_resource;
  Serve([&](int) { LeakOversized(*resource); });
}

void RunSlabs(bool tells, bool leaks) {
  static shop::Slabs slabs(tells);
  static shop::Slabs of_request(tells);
  Serve([&](int) {
    Step({nullptr, &slabs}, leaks);
    DecoyRequest({nullptr, &of_request});
    of_request.Clear();
  });
}

void RunWhenTold(char** arguments) {
  static std::atomic<bool> is_ending;
  signal(SIGTERM, [](int) { is_ending = true; });
  puts("ready");
  const std::string_view kind = arguments[0];
  while (AwaitTest(is_ending)) {
    kind == "pmr" ? RunPmr<std::pmr::unsynchronized_pool_resource>(arguments + 1)
                  : RunSlabs(kind == "macros", true);
  }
}

// Its blocks all come back, but it takes a chunk each time all the same.
void RunHoarding(char** arguments) {
  shop::Slabs slabs(arguments[0] == nullptr);
  Serve([&](int) {
    Step({nullptr, &slabs}, false);
    slabs.hoards = true;
  });
}

int main(int, char** argv) {
  return RunMode(argv, {{"pmr", RunPmr<std::pmr::unsynchronized_pool_resource>},
                        {"synchronized", RunPmr<std::pmr::synchronized_pool_resource>},
                        {"macros", [](char** rest) { RunSlabs(true, rest[0] == nullptr); }},
                        {"silent", [](char** rest) { RunSlabs(false, rest[0] == nullptr); }},
                        {"oversized", RunOversized},
                        {"hoarding", RunHoarding},
                        {"when_told", RunWhenTold}});
}
