// Containers that only grow. One thread at a time may add; any thread may read what size() covers.
// Each addition is published by a single store, so a child forked in the middle of one finds them
// whole. Their memory goes back with the whole arena.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "interpose/base/arena.h"

namespace seep {

// An array whose elements never move.
template <typename T, uint32_t kMaxSize, arena::Priority kPriority = arena::Priority::kNames>
class StableArray {
 public:
  constexpr StableArray() {
    if (std::is_constant_evaluated()) blocks_ = {};
  }

  uint32_t size() const { return size_.load(std::memory_order_acquire); }
  T& operator[](uint32_t index) const { return blocks_[index / kPerBlock][index % kPerBlock]; }

  [[nodiscard]] bool Append(const T& element, arena::Priority priority = kPriority) {
    const uint32_t index = size();
    if (index == kMaxSize) return false;
    T*& block = blocks_[index / kPerBlock];
    if (index % kPerBlock == 0) {
      block = static_cast<T*>(arena::Map(kPerBlock * sizeof(T), priority));
      if (block == nullptr) return false;
    }
    block[index % kPerBlock] = element;
    size_.store(index + 1, std::memory_order_release);
    return true;
  }

  // Empties it, and leaves its memory to the arena.
  void Abandon() { size_ = 0; }

 private:
  static constexpr uint32_t kPerBlock = sizeof(T) > 32 ? 1024 : 4096;

  // Each is set when it is first needed, so that an unused array touches none of these pages.
  std::array<T*, kMaxSize / kPerBlock + 1> blocks_;
  std::atomic<uint32_t> size_{0};
};

template <arena::Priority kPriority = arena::Priority::kNames>
class StringPool {
 public:
  // Returns a copy with a NUL after it, or nothing if there is no room.
  std::optional<std::string_view> Copy(std::string_view text,
                                       arena::Priority priority = kPriority) {
    if (text.size() >= kBlockBytes / 2) return std::nullopt;
    if (block_ == nullptr || block_->used + text.size() >= block_->bytes.size()) {
      auto* fresh = static_cast<Block*>(arena::Map(kBlockBytes, priority));
      if (fresh == nullptr) return std::nullopt;
      block_ = fresh;
    }
    char* copy = &block_->bytes[block_->used];
    block_->used += text.size() + 1;
    std::copy(text.begin(), text.end(), copy);
    return std::string_view(copy, text.size());
  }

 private:
  static constexpr size_t kBlockBytes = 32 << 10;
  struct Block {
    size_t used;
    std::array<char, kBlockBytes - sizeof(size_t)> bytes;
  };

  Block* block_ = nullptr;
};

}  // namespace seep
