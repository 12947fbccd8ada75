// The heaviest stretches of one part of the ledger that no hook saw being mapped.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "interpose/base/fixed_string.h"

namespace seep {

class UnhookedRanges {
 public:
  struct Span {
    uintptr_t start = 0;
    uintptr_t end = 0;
    uint64_t resident = 0;
    FixedString<200> name;
  };

  // Adds a span. They must come in order of address.
  void Add(uintptr_t start, uintptr_t end, uint64_t resident, std::string_view name) {
    constexpr uintptr_t kLargestGuard = 64 << 10;
    total_ += resident;
    if (start - open_.end > kLargestGuard || name != open_.name.view()) {
      Close();
      open_.start = start;
      open_.name.Clear().Append(name);
    }
    open_.end = end;
    open_.resident += resident;
  }

  // Call it after the last span.
  void Close() {
    Span& lightest = *std::ranges::min_element(heaviest_, {}, &Span::resident);
    if (open_.resident > lightest.resident) lightest = open_;
    open_.resident = 0;
  }

  uint64_t total() const { return total_; }
  std::span<const Span> heaviest() const { return heaviest_; }  // unused ones are empty

 private:
  uint64_t total_ = 0;
  Span open_;
  std::array<Span, 4> heaviest_{};
};

}  // namespace seep
