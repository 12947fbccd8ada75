#include "interpose/writer/record_scanner.h"

#include <algorithm>

#include "interpose/base/fixed_string.h"
#include "interpose/platform/syscall.h"

namespace seep {

std::string_view RecordScanner::At(uint64_t offset) {
  if (offset < window_.start || offset >= window_.end) {
    const long count =
        failed_ ? 0
                : Syscall(SYS_pread64, file_.Descriptor(), bytes_.data(), bytes_.size(), offset);
    failed_ = count <= 0;
    window_ = {offset, offset + (failed_ ? 0 : count)};
  }
  return {&bytes_[offset - window_.start], window_.end - offset};
}

std::string_view RecordScanner::NextBytes(Span& span) {
  if (span.start >= span.end) return {};
  const std::string_view bytes = First(At(span.start), span.end - span.start);
  span.start = failed_ ? span.end : span.start + bytes.size();
  return bytes;
}

uint64_t RecordScanner::NextNumber(Span& packed) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64 && packed.start < packed.end; shift += 7) {
    const std::string_view bytes = At(packed.start++);
    if (bytes.empty()) break;
    number |= uint64_t{bytes[0] & 0x7fU} << shift;
    if ((bytes[0] & 0x80) == 0) return number;
  }
  failed_ = true;
  packed.start = packed.end;
  return 0;
}

std::optional<RecordScanner::Field> RecordScanner::NextField(Span& message) {
  if (failed_ || message.start >= message.end) return std::nullopt;
  const uint64_t start = message.start;
  const uint64_t key = NextNumber(message);
  const uint64_t number = NextNumber(message);
  const uint64_t length = key % 8 == 2 ? number : 0;
  failed_ |= length > message.end - message.start;
  if (failed_) return std::nullopt;
  message.start += length;
  return Field{static_cast<uint32_t>(key / 8),
               number,
               {message.start - length, message.start},
               {start, message.start}};
}

std::optional<RecordScanner::Field> RecordScanner::NextRecord(Place& place) {
  while (place.start == place.end && place.end < size_ && !failed_) {
    uint64_t length = 0;
    for (size_t byte = 0; byte < sizeof(format::ChunkHeader::length); ++byte) {
      for (const unsigned char value : First(At(place.end + byte), 1))
        length |= uint64_t{value} << 8 * byte;
    }
    place.start += sizeof(format::ChunkHeader);
    place.end = place.start + length;
    failed_ |= place.end > size_;
  }
  return NextField(place);
}

}  // namespace seep
