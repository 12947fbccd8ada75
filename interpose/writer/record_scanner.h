// Reads the guest's own recording back through a small window. Others can write to the file, so
// nothing in it is trusted. Only the worker uses it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/base/held_file.h"
#include "interpose/format/records.h"

namespace seep {

class RecordScanner {
 public:
  // Offsets in the file.
  struct Span {
    uint64_t start = 0;
    uint64_t end = 0;
  };

  struct Field {
    uint32_t tag = 0;
    uint64_t number = 0;
    Span content;  // empty for a number
    Span whole;
  };

  // A position between two records, given as the rest of its chunk.
  using Place = Span;
  static constexpr Place kFirstPlace = {sizeof(format::FileHeader), sizeof(format::FileHeader)};

  RecordScanner(HeldFile& file, uint64_t size) : file_(file), size_(size) {}

  // Each of these advances its argument. At the end, or after a failure, it returns nothing or 0.
  std::optional<Field> NextRecord(Place& place);
  std::optional<Field> NextField(Span& message);
  uint64_t NextNumber(Span& packed);
  std::string_view NextBytes(Span& span);  // valid until the next call

  bool failed() const { return failed_; }

 private:
  // Returns the window from this offset on. It has at least one byte, unless the read fails.
  std::string_view At(uint64_t offset);

  HeldFile& file_;
  uint64_t size_;
  bool failed_ = false;
  Span window_;
  std::array<char, 16 << 10> bytes_{};
};

}  // namespace seep
