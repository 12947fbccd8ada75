// How to get from a frame to its caller, for the kinds of frame that compilers emit. The CFA
// (canonical frame address) is the caller's stack pointer.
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

  int16_t cfa_words = 0;
  int16_t fp_offset = 0;
  int16_t return_address_offset = 0;  // from the CFA, or 0 if it is in the link register
  Cfa cfa = Cfa::kNoInformation;
  Fp fp = Fp::kUnchanged;

  intptr_t cfa_offset() const { return cfa_words * intptr_t{sizeof(uintptr_t)}; }
};
static_assert(sizeof(FrameRule) == sizeof(uint64_t));

// Takes the arguments of FindFrameLayout(). Any thread may call it; it takes no lock and does not
// allocate.
FrameRule ComputeFrameRule(const PlacedModule& module, uintptr_t pc, bool is_exact);

}  // namespace seep
