// Disjoint address ranges in order, in arena memory. The caller serialises all access.
#pragma once

#include <cstdint>

#include "interpose/base/append_only.h"

namespace seep {

struct Range {
  enum class Backing : uint8_t {
    kPrivate,  // anonymous
    kShared,   // anonymous
    kFile,
    kAllocator,  // holds blocks, which are counted on their own
    kStack,
  };
  enum class State : uint8_t {
    kCommitted,
    kReserved,     // inaccessible from the start
    kProtected,    // made inaccessible, which leaves its pages where they are
    kGivenBack,    // accessible, but its pages were dropped
    kLazilyFreed,  // accessible, and the kernel may drop its pages
    kInherited,    // reserved before the recording began, by nobody knows whom
                   // The rest are the states of a thread's stack.
    kJoinable,
    kDetached,
    kUnjoined,       // the thread has ended
    kDetachedEarly,  // a note for a thread that has not yet begun to run
  };

  uintptr_t start = 0;
  uintptr_t end = 0;
  uint32_t series = 0;
  Backing backing = Backing::kPrivate;
  State state = State::kCommitted;
  uint8_t epoch = 0;
  bool is_being_unmapped = false;  // a call that may unmap it is under way
  uint32_t birth = 0;              // when it was charged, by the clock of the table of ages

  uint64_t bytes() const { return end - start; }
  bool IsCharged() const {
    return backing == Backing::kStack
               ? state != State::kDetachedEarly
               : backing != Backing::kAllocator && state == State::kCommitted;
  }
};

class RangeTree {
 public:
  // Returns the first range that ends after the address, or null. It may be changed in place, as
  // long as it overlaps no other.
  Range* FirstEndingAfter(uintptr_t address) const;

  // Fails when the arena is spent.
  [[nodiscard]] bool Insert(const Range& range);
  void Erase(uintptr_t start);

  // Empties it without reading it, for a child that was forked in the middle of a change.
  void Abandon() { root_ = unused_ = 0; }

 private:
  // A treap whose priorities are hashes of the nodes' numbers. Those count from 1; 0 is none.
  struct Node {
    Range range;
    uint32_t left;
    uint32_t right;
  };

  Node& At(uint32_t number) const { return nodes_[number - 1]; }

  StableArray<Node, 1 << 24, arena::Priority::kTable> nodes_;
  uint32_t root_ = 0;
  uint32_t unused_ = 0;  // a list through `left`
};

}  // namespace seep
