// Finds a function's entry in .eh_frame. The layout is that of the Linux Standard Base, "Exception
// Frames". Any thread may call these; they take no lock and do not allocate.
#pragma once

#include <cstdint>
#include <optional>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"
#include "unwinder/modules.h"

namespace seep {

// Reads DWARF's encodings up to a limit. Past it, it yields zeroes and is no longer ok().
class DwarfReader {
 public:
  DwarfReader() = default;
  DwarfReader(uintptr_t start, uintptr_t end) : at_(start), end_(end) {}

  bool ok() const { return ok_; }
  bool AtEnd() const { return !ok_ || at_ >= end_; }
  uintptr_t position() const { return at_; }

  // Splits off the next `size` bytes.
  DwarfReader Take(uint64_t size) {
    ok_ = ok_ && at_ <= end_ && size <= end_ - at_;
    if (!ok_) return *this;
    at_ += size;
    return {at_ - size, at_};
  }
  template <typename T>
  T Fixed() {
    const DwarfReader bytes = Take(sizeof(T));
    return ok_ ? Load<T>(bytes.at_) : 0;
  }
  uint64_t Unsigned() { return Leb128(false); }
  int64_t Signed() { return static_cast<int64_t>(Leb128(true)); }
  uintptr_t Pointer(uint8_t encoding);

 private:
  uint64_t Leb128(bool is_signed);

  uintptr_t at_ = 0;
  uintptr_t end_ = 0;
  bool ok_ = true;
};

struct FrameDescription {
  uintptr_t function_start = 0;
  uintptr_t function_end = 0;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint64_t return_address_register = kReturnAddressRegister;
  uint8_t pointer_encoding = 0;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  DwarfReader common_instructions;
  DwarfReader instructions;
};

UnwindIndex ReadUnwindIndex(const PlacedModule& module);
// Reads the FDE at that address. It and its CIE must lie between `start` and `end`.
std::optional<FrameDescription> ReadFrameDescription(uintptr_t address, uintptr_t start,
                                                     uintptr_t end);
std::optional<FrameDescription> FindFrameDescription(const PlacedModule& module, uintptr_t pc);

}  // namespace seep
