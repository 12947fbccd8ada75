// Finds which of many address ranges holds an address.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace seep {

template <typename Value>
class RangeIndex {
 public:
  void Add(uint64_t start, uint64_t end, const Value& value) {
    if (start < end) ranges_.push_back({start, end, 0, value});
  }

  // Makes the index ready for lookups. Call it once, after the last Add().
  void Sort() {
    std::ranges::stable_sort(ranges_, {}, &Range::start);
    uint64_t reach = 0;
    for (Range& range : ranges_) range.reach = reach = std::max(reach, range.end);
  }

  // Returns the value of the range that holds the address, or null. Among several it takes the one
  // that starts last, and then the one that was added last.
  const Value* Find(uint64_t address) const {
    auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    while (range != ranges_.begin() && range[-1].reach > address) {
      --range;
      if (range->end > address) return &range->value;
    }
    return nullptr;
  }

  // Returns the start of the first range whose value passes the test.
  template <typename Test>
  std::optional<uint64_t> FindStart(Test test) const {
    const auto range = std::ranges::find_if(ranges_, test, &Range::value);
    return range == ranges_.end() ? std::nullopt : std::optional(range->start);
  }

  // Visits the value of every range that holds the address.
  template <typename Visit>
  void ForEach(uint64_t address, Visit visit) const {
    auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    while (range != ranges_.begin() && range[-1].reach > address) {
      --range;
      if (range->end > address) visit(range->value);
    }
  }

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    uint64_t reach;  // the highest end of this range and all before it
    Value value;
  };

  std::vector<Range> ranges_;
};

}  // namespace seep
