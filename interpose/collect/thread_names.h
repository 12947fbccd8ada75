// The name under which a thread's samples are filed.
//
// Stacks are counted per thread name, so a pool of 200 numbered workers would multiply the table.
// Only the first few threads of such a pool keep their own name; the rest share "worker-*".
// Any thread may call these. They may take the lock of the texts, and one of their own.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/base/hash_index.h"
#include "interpose/base/lock.h"
#include "interpose/base/threads.h"
#include "interpose/collect/text_table.h"

namespace seep {

class ThreadNames {
 public:
  // Each thread caches its name. `generation` tells this table's entries from an earlier one's.
  ThreadNames(TextTable& texts, uint32_t generation) : texts_(texts), generation_(generation) {}

  // Returns the number of a text, or 0 if there was no room.
  uint32_t Current();
  // The same, but cheaper in a burst of calls, when it may be a moment out of date.
  uint32_t Recent();

  // Gives the thread a name that may be longer than the kernel's 15 bytes. It holds until the
  // thread is renamed.
  void SetCurrent(std::string_view name);
  // The same for another thread.
  void Set(int thread, std::string_view name);

  // Returns the name of another thread, whose name in the kernel is given.
  uint32_t Of(int thread, const KernelThreadName& kernel_name);

  // Returns whether it is the name of the agent's own thread, whose work is not the host's.
  bool IsOfAgent(uint32_t text) const;

  void ResetAfterFork() { lock_.ResetAfterFork(); }

 private:
  // The names that a runtime gave and the kernel lacks, by their threads' ids. Each has a check in
  // its upper half, and a text, or 0 if the agent has been asked.
  using RuntimeNames = std::array<std::atomic<uint64_t>, 1 << 15>;

  void KeepRuntimeName(int thread, std::string_view name, uint32_t text);
  std::optional<uint32_t> FindRuntimeName(int thread, std::string_view kernel_name) const;
  bool TakePlaceInPool();
  uint32_t TextFor(std::string_view name);

  TextTable& texts_;
  uint32_t generation_;
  Lock lock_;
  HashIndex texts_by_name_;  // also holds a mark for each place that is taken in a pool
  std::atomic<RuntimeNames*> runtime_names_{nullptr};
  std::atomic<uint64_t> main_name_hash_{0};
  uint32_t names_ = 0;
  FixedString<256> pool_;  // the name with a star for each number
};

}  // namespace seep
