// What the housekeeper does from its first tick to its last, and how other threads ask it for more.
#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/base/fixed_string.h"

namespace seep::rounds {

// A requester sets its bit, and may wait for the housekeeper to clear it.
enum Request : uint32_t {
  kBegin = 1,
  kTick = 2,
  kCreateFile = 4,
  kSuspend = 8,
  kFinish = 16,
  kStop = 32,
  kSnapshot = 64,
  kSignalled = 128,
  kErrand = 256,
};

struct Desk {
  std::atomic<uint32_t> requests{0};
  std::atomic<bool> main_thread_ended{false};
  std::atomic<uint32_t> ticked_marks{0};  // how many marks have a tick after them
  std::atomic<uint32_t> scan_steps{0};    // rises while the scan at the end gets on
  std::atomic<uintptr_t> exit_stack{0};   // the lowest address in use by the thread that exits
  std::atomic<void (*)()> errand{nullptr};
  Path snapshot_path;
  std::atomic<int> snapshot_error{0};
};
extern constinit Desk desk;

// Safe in a signal handler.
void Post(Request request);
void Acknowledge(uint32_t handled);

// The rest is for the housekeeper. Returns false if recording cannot go on.
bool Tick();

// Returns kSuspend, kFinish or kStop. For the last two it has ended the timeline.
Request Serve(bool is_beginning);

}  // namespace seep::rounds
