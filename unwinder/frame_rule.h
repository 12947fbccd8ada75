// How to get from a frame to its caller, for the kinds of frame that compilers emit. The CFA
// (canonical frame address) is the caller's stack pointer; the return address lies at a fixed
// offset from it.
#pragma once

#include <cstdint>

#include "unwinder/modules.h"

namespace seep {

struct FrameRule {
  enum class Cfa : uint8_t {
    kNoInformation,
    kFromSp,       // sp + cfa_offset
    kFromFp,       // fp + cfa_offset
    kSavedNearFp,  // the word at fp + cfa_offset: GCC realigned the stack
    kOutermost,
    kComplex,  // for WalkCompletely
  };
  enum class Fp : uint8_t {
    kUnchanged,
    kSavedNearCfa,  // the word at CFA + fp_offset
    kSavedNearFp,   // the word at fp + fp_offset
  };

  int32_t cfa_offset = 0;
  int16_t fp_offset = 0;
  Cfa cfa = Cfa::kNoInformation;
  Fp fp = Fp::kUnchanged;
};
static_assert(sizeof(FrameRule) == sizeof(uint64_t));

// The rule that holds while the instruction at `pc` runs. Any thread may call it; it takes no lock
// and does not allocate.
FrameRule ComputeFrameRule(const PlacedModule& module, uintptr_t pc);

}  // namespace seep
