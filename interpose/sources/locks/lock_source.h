// Records waits for pthread's locks, and looks for deadlocks among those and a runtime's locks.
//
// The search reads from the kernel what each thread waits for, so it also finds a deadlock from
// before the recording. It runs all along, since a process that hangs is usually ended by a signal.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "interpose/base/lock.h"
#include "interpose/sources/locks/platform/lock_owner.h"
#include "interpose/sources/other_threads.h"
#include "interpose/sources/source.h"
#include "interpose/sources/thread_table.h"

namespace seep {

class LockSource final : public Source {
 public:
  LockSource(Collector& collector, OtherThreads& others) : Source(collector), others_(others) {}

  // Any thread may call these three. The first is for one that is about to wait, and returns the
  // series of its stack, or 0.
  uint32_t SeriesOfWait(const void* lock, std::string_view type, std::string_view function);
  void CountWait(uint32_t series, uint64_t nanos);
  void SetManagedWaits(std::span<const LockWait> waits);

  // Returns whether a deadlock has come or gone since the last one was written.
  bool HasNews() const { return is_on_ && HashOfMembers() != written_; }

  void Start() override;
  void Poll() override;
  void Measure(const Occasion& occasion, ChunkBuffer& records) override;
  void ForgetWritten() override { written_ = 0; }
  void ChildAfterFork(bool records) override;

 private:
  static constexpr size_t kMostWaits = 1024;

  struct Thread {
    uint64_t cpu_nanos;
    uintptr_t lock;   // or, for a runtime's lock, the text of its class
    uint32_t search;  // the last one that has passed it
    int owner;
    bool is_examined;  // since it last ran
    bool is_read_write;
    bool is_managed;
  };
  struct Member {
    uint32_t cycle;
    uint32_t series;
  };

  format::Frame TypeFrame(std::string_view type);
  void Examine(int id, Thread& thread);
  uint32_t SeriesOfMember(int id, const Thread& thread);
  void AddCycle(int first);
  uint64_t HashOfMembers() const;
  void Search();

  OtherThreads& others_;
  bool is_on_ = false;
  ThreadTable<Thread> threads_;
  uint64_t next_search_ = 0;
  uint32_t searches_ = 0;

  Lock managed_lock_;
  size_t managed_count_ = 0;
  size_t member_count_ = 0;
  uint64_t written_ = 0;  // a hash of the members, which is 0 for none
  std::array<LockWait, kMostWaits>* managed_ = nullptr;
  std::array<Member, kMostWaits>* members_ = nullptr;
};

}  // namespace seep
