// Takes the censuses of this process as they fall due. For one thread at a time.
#pragma once

#include <cstdint>

#include "interpose/ledger/proc_files.h"
#include "interpose/runtime/chunk_buffer.h"

namespace seep::ledger {

void Enter(bool in_host_table);
void Leave();
// The next census that is encoded leaves out nothing as known.
void StartOver();

void RestartAfterFork();
void Forget();

ProcFiles::Resident ReadResident();

enum class Occasion { kFirst, kRegular, kRequested, kLast };

// Returns whether there is a census to encode. `may_go_on` is called now and then, and may tick.
bool TakeCensus(Occasion occasion, bool has_forked, bool (*may_go_on)());
// Does nothing unless the last attempt gave one.
void EncodeLastCensus(bool stands_alone, ChunkBuffer& out);

enum class ScanOccasion {
  kAutomatic,
  kRequested,
  kStill,  // requested, and no other thread is running
};

bool IsScanDue(bool is_mostly_idle);
// Scans for references, and encodes the result. If a requested one fails, a warning says why.
void ScanReferences(ScanOccasion occasion, bool (*may_go_on)(), ChunkBuffer& out);

}  // namespace seep::ledger
