// Searches the process's memory for pointers to the sampled blocks. For the housekeeper.
//
// The host runs on meanwhile. Only resident pages are read, and through /proc/PID/mem, so a read
// neither faults nor brings a page in, nor copies one that is shared with a relative.
#pragma once

#include "interpose/ledger/census.h"
#include "interpose/references/block_graph.h"

namespace seep {

class Scan {
 public:
  enum class Result { kDone, kAbandoned, kUnreadable, kNoRoom };

  // `may_go_on` is called every millisecond or so. If the host `is_still`, one pass is enough.
  // `stack_pointer` is that of a thread that waits for the scan, or 0. What lies below it is dead.
  Result Run(ProcFiles& files, Census& census, bool is_still, uintptr_t stack_pointer,
             bool (*may_go_on)());

  std::span<BlockGraph::Node> blocks() { return graph_.nodes(); }
  uint64_t scanned_bytes() const { return scanned_bytes_; }
  uint64_t swapped_bytes() const { return swapped_bytes_; }

 private:
  static constexpr size_t kPieceBytes = 128 << 10;

  bool Pass(ProcFiles& files, Census& census);
  bool SearchStretch(uintptr_t start, const Holder& holder, format::Referrer referrer);
  // Returns where to go on.
  uintptr_t SearchPiece(uintptr_t start, uintptr_t end, format::Referrer referrer);

  BlockGraph graph_;
  AreaReader areas_;
  PageMap pages_;
  int memory_ = 0;
  uintptr_t stack_pointer_ = 0;
  uintptr_t dead_start_ = 0;  // of the stack that it is in, while that is being read
  bool is_last_pass_ = false;
  bool (*may_go_on_)() = nullptr;
  uint64_t scanned_bytes_ = 0;
  uint64_t swapped_bytes_ = 0;
  uint64_t pieces_ = 0;
  uintptr_t metadata_end_ = 0;
  std::array<uintptr_t, kPieceBytes / sizeof(uintptr_t)> words_{};
};

}  // namespace seep
