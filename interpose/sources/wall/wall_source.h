// Samples the time of all threads, whether they run or not.
//
// A signal would end a blocked thread's system call, so the worker goes through the threads in
// rounds, and takes the stacks of the blocked ones from outside. A thread whose CPU clock has not
// moved still has its last stack. The time of a running thread is kept until its next CPU timer,
// which fires only in the program's own code.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "interpose/sources/other_threads.h"
#include "interpose/sources/source.h"
#include "interpose/sources/thread_table.h"
#include "interpose/sources/wall/blocking_calls.h"

namespace seep {

class WallSource final : public Source {
 public:
  struct Time {
    uint64_t samples = 0;
    uint64_t nanos = 0;
  };

  WallSource(Collector& collector, OtherThreads& others) : Source(collector), others_(others) {}

  // Returns the time for which the calling thread has been seen running since it last asked. These
  // are safe in a signal handler.
  Time TakeRunningTime();
  bool HasRunningTime() const;
  format::Frame RunningFrame() const { return states_[0]; }

  void Start() override;
  uint64_t Sample() override;
  void Refresh(KeepGoing keep_going) override;
  void ThreadEnded() override;
  void ChildAfterFork(bool records) override;

 private:
  struct Thread {
    std::atomic<uint64_t> running_nanos;
    std::atomic<uint32_t> running_samples;
    std::atomic<uint32_t> name;
    uint64_t cpu_nanos;
    uint32_t series;    // while the CPU clock stays at `cpu_nanos`
    uint32_t named_at;  // in eighths of a second
    bool has_run_since_named;
    bool is_own;
  };

  static Time TakeRunningTime(Thread& thread);
  // Returns false if the thread has ended, or is seep's own.
  bool RefreshName(int id, Thread& thread);
  void Look(int id, Thread& thread, uint64_t nanos);
  void CountWithoutStack(ThreadState state, uint32_t name, Time time);
  void Settle(Thread& thread);
  void ListThreads();
  void RunRound(uint64_t now);

  OtherThreads& others_;
  std::atomic<bool> is_on_{false};
  std::array<format::Frame, kThreadStateNames.size()> states_{};
  ThreadTable<Thread> threads_;
  std::span<int> ids_;  // the first `listed_` are in use
  size_t listed_ = 0;
  bool is_list_stale_ = true;
  uint64_t last_round_ = 0;
  uint64_t next_round_ = 0;
  uint64_t mean_cost_ = 0;
};

}  // namespace seep
