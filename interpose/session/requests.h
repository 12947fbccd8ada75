// How the host's threads ask the worker for work, and learn that it is done. It belongs
// to the process, so a thread may wait on it while a session comes or goes.
#pragma once

#include <atomic>
#include <climits>
#include <cstdint>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"

namespace seep {

struct Requests {
  // A requester sets its bit, and may wait for the worker to clear it.
  enum Bit : uint32_t {
    kBegin = 1 << 0,
    kTick = 1 << 1,
    kGrowthTick = 1 << 2,  // memory has grown suddenly; nobody waits for this one
    kCreateFile = 1 << 3,
    kSuspend = 1 << 4,
    kFinish = 1 << 5,  // end the recording, since the process is ending
    kStop = 1 << 6,    // end the recording, and release the session
    kSnapshot = 1 << 7,
    kSnapshotBySignal = 1 << 8,
    kRunTask = 1 << 9,
    kAdvanceClock = 1 << 10,
    kNudge = 1 << 11,      // the tool has woken a host that gives the worker no slices
    kKeepFiles = 1 << 12,  // the process may soon be unable to open its files again
  };

  // These two are safe in a signal handler.
  void Post(Bit bit) {
    pending |= bit;
    FutexWake(pending, INT_MAX);
  }
  void Acknowledge(uint32_t bits) {
    pending &= ~bits;
    FutexWake(pending, INT_MAX);
  }

  bool Has(uint32_t bits) const { return (pending & bits) != 0; }

  std::atomic<uint32_t> pending{0};

  // The arguments of requests.
  std::atomic<void (*)()> task{nullptr};
  std::atomic<uintptr_t> exit_stack{0};  // the lowest address in use by the thread that exits
  std::atomic<bool> has_main_thread_ended{false};
  std::atomic<uint64_t> clock_target{0};
  Path snapshot_path;

  // Their results.
  std::atomic<int> snapshot_error{0};
  std::atomic<uint32_t> ticked_marks{0};  // how many marks have a tick after them
  std::atomic<uint32_t> scan_steps{0};    // rises while the scan at the end gets on
  std::atomic<uint64_t> idle_until{0};    // with a manual clock, nothing falls due before this
};

}  // namespace seep
