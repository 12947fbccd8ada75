#include "report/inspect/image/readers.h"

namespace seep {

void SequentialReader::Fill(uint64_t address, size_t count) {
  constexpr uint64_t kNearBytes = 4 * kSmallestPageBytes;
  const bool is_near = address >= held_.start && address < held_.end + kNearBytes;
  const uint64_t ahead =
      is_near ? 2 * held_.size() : kSmallestPageBytes - address % kSmallestPageBytes;
  count = std::clamp<size_t>(ahead / kWordBytes, count, kMostWords);
  held_ = {address, address + count * kWordBytes};
  image_.Read(address, std::as_writable_bytes(std::span(buffer_).first(count)));
}

RandomReader::RandomReader(const MemoryImage& image)
    : image_(image), lines_(std::make_unique_for_overwrite<std::byte[]>(kLines * kLineBytes)) {
  Forget();
}

void RandomReader::Forget() { numbers_.assign(kLines, UINT64_MAX); }

std::string RandomReader::Bytes(uint64_t address, size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = Get<char>(address++);
  return bytes;
}

std::string RandomReader::Text(uint64_t address, size_t most) {
  std::string text;
  for (char byte = 0; text.size() < most && (byte = Get<char>(address++)) != '\0';) text += byte;
  return text;
}

}  // namespace seep
