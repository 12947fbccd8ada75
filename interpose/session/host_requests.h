// What the host's threads ask of a running recording. None of these waits for more than a few
// seconds, and all do nothing in a child of vfork or of a raw clone.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/session/worker.h"

namespace seep::host_requests {

// This timeout is for a caller that must not wait for a slow disk.
inline constexpr uint64_t kShortTimeout = 250 * kMillisecond;

// Creates the recording's file if there is none yet, and brings it up to date.
void UpdateFile(uint64_t timeout = Worker::kTimeout);

// Call it before the process does what may keep it from opening files.
void KeepFiles();

// These two return 0 or an errno. Mark() waits for a tick, so that what the program does next is
// not taken for the moment of the mark.
int Mark(std::string_view name);
int Snapshot(std::string_view path);

// These two do not wait, and are safe in a signal handler. There is one kind of task at a time.
void OnSnapshotSignal(int number);
void RunInBackground(void (*task)());

// If there is a manual clock, gives it the function that advances it.
void OfferManualClock();

}  // namespace seep::host_requests
