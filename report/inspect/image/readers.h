// Two ways to read an image with few system calls: in order, and at random.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "report/inspect/image/memory_image.h"

namespace seep {

// Reads words at rising addresses. It reads further ahead the closer together they are.
class SequentialReader {
 public:
  static constexpr size_t kMostWords = (256 << 10) / kWordBytes;

  explicit SequentialReader(const MemoryImage& image) : image_(image), buffer_(kMostWords) {}

  // Returns up to kMostWords words, which are valid until the next call. The address is rounded
  // down to a word's.
  std::span<const uint64_t> Words(uint64_t address, size_t count) {
    address = AlignDown(address % kAddressLimit, kWordBytes);
    count = std::min(count, kMostWords);
    if (!held_.Contains({address, address + count * kWordBytes})) Fill(address, count);
    return {buffer_.data() + (address - held_.start) / kWordBytes, count};
  }

  // Calls visit(address, word) for each word of the range that is resident.
  template <typename Visit>
  void ForEachWord(const AddressRange& range, Visit visit) {
    for (const AddressRange& run : image_.CurrentRuns(range)) {
      for (uint64_t at = AlignUp(run.start, kWordBytes); at + kWordBytes <= run.end;) {
        for (const uint64_t word : Words(at, (run.end - at) / kWordBytes)) {
          visit(at, word);
          at += kWordBytes;
        }
      }
    }
  }

  // Makes the next call read the memory again.
  void Forget() { held_ = {}; }

 private:
  void Fill(uint64_t address, size_t count);

  const MemoryImage& image_;
  std::vector<uint64_t> buffer_;
  AddressRange held_;
};

// Reads small values anywhere, through a cache. What cannot be read is zero.
class RandomReader {
 public:
  explicit RandomReader(const MemoryImage& image);

  template <typename Value>
  Value Get(uint64_t address) {
    Value value{};
    if (address % kLineBytes + sizeof value <= kLineBytes) {
      std::memcpy(&value, Line(address) + address % kLineBytes, sizeof value);
    } else {
      image_.Read(address, std::as_writable_bytes(std::span(&value, 1)));
    }
    return value;
  }
  uint64_t Word(uint64_t address) { return Get<uint64_t>(address); }
  std::string Bytes(uint64_t address, size_t count);
  // Returns the text up to the first NUL, or at most `most` bytes of it.
  std::string Text(uint64_t address, size_t most);

  // Makes the next calls read the memory again.
  void Forget();

 private:
  static constexpr size_t kLineBytes = 8 << 10;
  static constexpr size_t kLines = 8 << 10;

  const std::byte* Line(uint64_t address) {
    const uint64_t number = address / kLineBytes;
    std::byte* line = &lines_[number % kLines * kLineBytes];
    if (std::exchange(numbers_[number % kLines], number) != number)
      image_.Read(number * kLineBytes, {line, kLineBytes});
    return line;
  }

  const MemoryImage& image_;
  std::unique_ptr<std::byte[]> lines_;  // not touched until they are used
  std::vector<uint64_t> numbers_;
};

}  // namespace seep
