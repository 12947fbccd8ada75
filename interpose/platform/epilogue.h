// Learns the layout of a frame without unwind tables, by following its code to the return and
// noting what that does to the stack. It is for what a compiler made of C. It reads nothing outside
// `code`, takes no lock and does not allocate.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace seep {

struct Epilogue {
  enum Outcome { kNotFound, kFound, kNeverReturns };

  Outcome outcome = kNotFound;
  // The caller's stack pointer, or CFA, is this far from the register with this number in DWARF.
  unsigned cfa_register = 0;
  int32_t cfa_offset = 0;
  // These count from the CFA. They are 0 if the register still has the caller's value.
  int32_t fp_offset = 0;
  int32_t return_address_offset = 0;
};

// `next` is the offset of the instruction that runs next. `is_waiting` says that the one before is
// a call or a system call, which has yet to return.
Epilogue FollowToReturn(std::span<const uint8_t> code, size_t next, bool is_waiting);

// What one instruction does to the flow of control and to the stack, in the order of the members.
struct StackEffect {
  enum Flow { kGoesOn, kCalls, kJumps, kBranches, kReturns, kDeadEnd };
  enum Change { kKept, kFromOther, kUnknown };
  static constexpr int32_t kNowhere = INT32_MIN;

  Flow flow = kDeadEnd;
  size_t next = 0;
  size_t target = 0;
  Change sp = kKept;  // kFromOther sets it to the frame pointer
  // It loads or stores these two at such offsets from the stack pointer.
  bool is_load = false;
  int32_t fp_slot = kNowhere;
  int32_t return_address_slot = kNowhere;
  std::optional<int32_t> fp_from_sp;
  int32_t added_to_sp = 0;
};

// Each CPU has these two. An unknown instruction is a dead end.
StackEffect EffectAt(std::span<const uint8_t> code, size_t at);
bool FollowsSystemCall(std::span<const uint8_t> code, size_t at);

}  // namespace seep
