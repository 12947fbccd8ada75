// Starts and stops recording, and has the slow paths of the allocator's hooks.
//
// Any thread may call these, also before seep's constructor has run. They keep errno and never call
// the host's allocator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/core/books.h"
#include "interpose/core/sample_stack.h"
#include "interpose/format/events.h"

namespace seep::recorder {

// The calling thread's stack and name. Take it under a ReentryGuard, and before the books' lock.
class Origin {
 public:
  // Fault handlers, on stacks of a few KiB, commit pages but do not allocate.
  enum Occasion { kSample, kCall, kCommit };

  explicit Origin(uint32_t entry_point, Occasion occasion = kCall);

  // The caller has access to the books.
  uint32_t Series(format::Resource resource, uintptr_t address = 0) const {
    return books::SeriesFor(stack_.frames(), hash_, thread_, resource, address);
  }

 private:
  SampleStack stack_;
  uint64_t hash_;
  uint32_t thread_;
};

// Call after an allocation whose size reached the thread's countdown. `address` is null if it
// failed. `replaced` is a block from Withdraw() that ends at the same moment.
void CountdownExpired(uint32_t entry_point, void* address, size_t size,
                      const std::optional<Block>& replaced = std::nullopt);

// Call before the real free: after it, another thread may already have been given the address.
void Release(void* address);

// Resizing takes two steps for the same reason. The block stays in the totals in between, so that
// no tick sees a growing buffer vanish. Follow with CountdownExpired(), Settle() or Reinstate().
std::optional<Block> Withdraw(void* address);
void Settle(const Block& block);
void Reinstate(void* address, const Block& block);

// Reads the interval from the environment. Happens by itself at the first allocation, which may be
// in a constructor that runs before seep's. Returns whether samples are being recorded.
bool Start();
void Stop();
bool Stopped();

// The same for the hooks of memory, which is one event of several.
bool StartForMemory();
bool IgnoresMemory();

// False once recording has stopped.
bool Wants(format::Event event);
void SetWanted(format::Event event, bool is_wanted);
format::EventSet WantedEvents();
// An event can be wanted in vain: only a JVM is a source of Java's.
void SetSource(format::Event event, bool exists);
format::EventSet EventsSeen();
uint64_t CpuPeriod();  // in nanoseconds

// Once it has stopped and no other thread is under a ReentryGuard: empties all tables, whose memory
// the arena can then take back.
void Forget();
// As the user typed them. An empty one is the default.
struct Settings {
  std::string_view interval;
  std::string_view max_memory;
  std::string_view events;
  std::string_view frequency;
};
Settings SettingsInEnvironment();

// After Forget().
bool Restart(const Settings& settings);

// Returns whether the parent's live blocks could be kept.
bool RestartAfterFork();

// Has no effect if the user has chosen an interval. Other threads follow after their next sample.
void SampleEverything(bool is_wanted);
// It is called after a sampled block has come or gone, under a ReentryGuard and no lock.
void SetObserver(void (*observer)());

void SetLoad(double cpus);
uint32_t Interval();
uint64_t LostSamples();
bool HasThinned();

// An interval finer than the adaptive one is a request for detail, and gets the space for it.
bool WantsDetail();

}  // namespace seep::recorder
