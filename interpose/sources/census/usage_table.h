// What a census finds in the ranges of each series, by the file behind them. Only the background
// thread uses it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "interpose/base/append_only.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/hash_index.h"
#include "interpose/collect/text_table.h"
#include "interpose/format/records.h"

namespace seep {

using Usage = std::array<uint64_t, format::kUsageValues>;

class UsageTable {
 public:
  explicit UsageTable(TextTable& texts) : texts_(texts) {}

  void BeginCensus();

  // Returns null if there is no room. `file` is empty for anonymous memory.
  Usage* Row(uint32_t series, std::string_view file);

  // Visits the rows that differ from when this last visited them.
  template <typename Visit>
  void ForEachChanged(Visit visit) {
    for (uint32_t index = 0; index < rows_.size(); ++index) {
      Entry& entry = rows_[index];
      if (entry.now != entry.written) visit(entry.now);
      entry.written = entry.now;
    }
  }

  void ForgetWritten() {
    for (uint32_t index = 0; index < rows_.size(); ++index) rows_[index].written = {};
  }

  template <typename Visit>
  void ForEachInUse(Visit visit) const {
    for (uint32_t index = 0; index < rows_.size(); ++index) {
      const Usage& usage = rows_[index].written;
      if (usage[format::kUsageAccessible] + usage[format::kUsageReserved] != 0) visit(usage);
    }
  }

 private:
  struct Entry {
    Usage now;
    Usage written;
  };

  uint32_t TextFor(std::string_view file);

  TextTable& texts_;
  StableArray<Entry, 1 << 18, arena::Priority::kTable> rows_;
  HashIndex rows_by_key_;
  HashIndex texts_by_name_;
  uint32_t names_ = 0;
  Path pattern_;
};

}  // namespace seep
