// Searches the process's memory for pointers to the sampled blocks. Only the worker uses
// it.
//
// The host runs on meanwhile. Only resident pages are read, and through /proc/PID/mem, so a read
// neither faults nor brings a page in, nor copies one that is shared with a relative.
#pragma once

#include "interpose/sources/census/census.h"
#include "interpose/sources/references/block_graph.h"

namespace seep {

class Scan {
 public:
  enum class Result { kDone, kAbandoned, kUnreadable, kNoRoom };

  // `stack_pointer` is that of a thread that waits for the scan, or 0. What lies below it is dead.
  Scan(SharedTables& tables, bool has_libc_heap, uintptr_t stack_pointer, KeepGoing keep_going)
      : graph_(tables),
        has_libc_heap_(has_libc_heap),
        stack_pointer_(stack_pointer),
        keep_going_(keep_going) {}

  // If the host `is_still`, one pass is enough.
  Result Run(ProcFiles& files, Census& census, bool is_still);

  std::span<BlockGraph::Node> blocks() { return graph_.nodes(); }
  uint64_t scanned_bytes() const { return scanned_bytes_; }
  uint64_t swapped_bytes() const { return swapped_bytes_; }

 private:
  static constexpr size_t kPieceBytes = 128 << 10;

  bool Pass(ProcFiles& files, Census& census);
  bool SearchStretch(uintptr_t start, const Owner& owner, format::Referrer referrer);
  // Returns the address at which to go on.
  uintptr_t SearchPiece(uintptr_t start, uintptr_t end, format::Referrer referrer);

  BlockGraph graph_;
  bool has_libc_heap_;
  uintptr_t stack_pointer_;
  KeepGoing keep_going_;
  AreaReader areas_;
  PageMap pages_;
  int memory_ = 0;

  uintptr_t dead_start_ = 0;  // the start of the stack that holds it, while that is being read
  bool is_last_pass_ = false;

  uint64_t scanned_bytes_ = 0;
  uint64_t swapped_bytes_ = 0;
  uint64_t pieces_ = 0;
  uintptr_t metadata_end_ = 0;
  std::array<uintptr_t, kPieceBytes / sizeof(uintptr_t)> words_;
};

}  // namespace seep
