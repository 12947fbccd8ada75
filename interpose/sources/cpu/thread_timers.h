// One timer for each thread, on that thread's own CPU clock. A timer for the whole process would
// favour some threads over others. The caller serialises all access.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace seep {

class ThreadTimers {
 public:
  void Begin(uint64_t period_nanos);
  void End();

  // Replaces any timer that an earlier thread with this id had.
  void Add(int thread);
  void Remove(int thread);

  // Finds the threads that began or ended unannounced. Opens a descriptor.
  void Sweep();

  // A child has none of its parent's timers.
  void ResetAfterFork() { count_ = 0; }

  size_t size() const { return count_; }
  bool has_left_out_threads() const { return has_left_out_threads_; }

 private:
  struct Entry {
    int thread;
    int timer;
    bool is_seen;
  };

  std::span<Entry> entries() { return std::span(entries_).first(count_); }
  Entry* Find(int thread);
  void NoteSeen(int thread);

  uint64_t period_nanos_ = 0;
  size_t capacity_ = 0;
  size_t count_ = 0;
  bool has_left_out_threads_ = false;
  std::array<Entry, 1 << 15> entries_;  // the first `count_` are in use, sorted by thread
};

}  // namespace seep
