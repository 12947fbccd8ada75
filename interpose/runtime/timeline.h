// This process's recording: when its file appears, and what goes into it at each tick.
//
// The first process of a run has a file from the start. Its descendants keep their ticks in memory
// until they have proved to be more than a passing helper.
//
// For one thread at a time: the housekeeper, or the thread that stands in when there is none.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/core/agent_api.h"
#include "interpose/runtime/ledger.h"

namespace seep::timeline {

// Any thread may call these three.
uint64_t CountFork();  // returns how many there have been
void CountCollection(bool is_full);
void SetCollectionReader(Collections (*read)());

// The calling thread takes over the writing. If it has no descriptor table of its own, it says so.
void Enter(bool in_host_table);
void Leave();

// Returns 0 or an errno.
int CreateFile();
std::string_view FilePath();
int Descriptor();  // negative if there is no file

// Returns false if recording cannot go on. `ring` is called if memory grows suddenly before the
// next tick, so that the burst before an OOM kill reaches the disk.
bool Tick(void (*ring)());

// Between ticks. Returns whether resident memory has grown so much that it should not wait.
bool WatchGrowth(uint64_t resident_bytes, void (*ring)());

// How long the last tick's size asks the next one to wait.
uint64_t RestAfterTick();

// Keeps the file within its cap, and brings it back if it was deleted. `may_go_on` may tick.
void TendFile(bool (*may_go_on)());
// How often the file has been replaced.
uint32_t Replacements();

// These four are only for the housekeeper. A long census or scan keeps calling `may_go_on`, which
// may tick. The first three return as Tick() does, and the last 0 or an errno.
bool Census(ledger::Occasion occasion, bool (*may_go_on)());
bool Scan(ledger::ScanOccasion occasion, bool (*may_go_on)());
bool Answer(int64_t request);
int Snapshot(std::string_view path, std::string_view reason, bool (*may_go_on)());

// A last tick, the record that says so, and on the housekeeper a last census.
void End(format::EndReason reason, bool with_census);

// Makes End() say that the recorder gave up, and not that the process exited.
void GiveUp();

void RestartAfterFork();
void Forget();

}  // namespace seep::timeline
