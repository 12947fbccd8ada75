// Another thread as it was at one moment, for a walk of its stack from outside. The thread may have
// moved on or ended since, so its stack is read from a copy, and all other memory through the
// kernel. No read can fault. One thread at a time may use it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "interpose/base/system.h"
#include "interpose/base/threads.h"

namespace seep {

// It is large, and expects to be placed in zeroed memory.
class ThreadCopy {
 public:
  // For a stack that the kernel has copied.
  void Take(uintptr_t sp, std::string_view stack) {
    sp_ = sp;
    stack_ = stack;
    thread_ = 0;
    has_run_ = false;
    ++epoch_;
  }

  // For a thread that has been blocked since its CPU clock showed `cpu_nanos`. Its stack is copied
  // piece by piece, for as long as it has not run.
  void Follow(uintptr_t sp, int thread, uint64_t cpu_nanos) {
    Take(sp, {own_stack_.data(), 0});
    thread_ = thread;
    cpu_nanos_ = cpu_nanos;
    CopyMore();
  }

  // Returns whether the thread ran before its stack had been copied as far as it was read.
  bool has_run() const { return has_run_; }
  // Returns whether the address may be on the stack, but further out than the copy goes.
  bool IsBeyond(uintptr_t address) const {
    return address - sp_ - stack_.size() < sizeof own_stack_;
  }

  bool ReadStack(uintptr_t address, uintptr_t& word) {
    while (IsBeyond(address) && CopyMore()) {
    }
    return IsCopied(address, sizeof word) && Read(address, &word, sizeof word);
  }

  // Reads any memory. What does not lie on the stack is as it is now.
  bool Read(uintptr_t address, void* into, size_t bytes) {
    if (IsCopied(address, bytes)) {
      std::memcpy(into, &stack_[address - sp_], bytes);
      return true;
    }
    for (auto* to = static_cast<char*>(into); bytes > 0;) {
      const size_t offset = address % kLineBytes;
      const size_t count = std::min(bytes, kLineBytes - offset);
      const Line& line = LineAt(address - offset);
      if (!line.is_readable) return false;
      to = std::copy_n(&line.bytes[offset], count, to);
      address += count;
      bytes -= count;
    }
    return true;
  }

  // The text is empty on failure, and stays valid for the next few calls.
  std::string_view ReadText(uintptr_t address, size_t bytes) {
    auto& text = texts_[next_text_++ % texts_.size()];
    bytes = std::min(bytes, text.size());
    return {text.data(), Read(address, text.data(), bytes) ? bytes : 0};
  }

 private:
  static constexpr size_t kLineBytes = 1024;
  static constexpr size_t kFirstPiece = 8 << 10;

  struct Line {
    uintptr_t address;
    uint32_t epoch;
    bool is_readable;
    std::array<char, kLineBytes> bytes;
  };

  bool IsCopied(uintptr_t address, size_t bytes) const {
    return address - sp_ < stack_.size() && address - sp_ + bytes <= stack_.size();
  }

  bool CopyMore() {
    if (thread_ == 0) return false;
    const std::span rest = std::span(own_stack_).subspan(stack_.size());
    const size_t bytes = CopyReadable(
        sp_ + stack_.size(), rest.first(std::min(rest.size(), stack_.size() + kFirstPiece)));
    has_run_ = CpuNanosOf(thread_) != cpu_nanos_;
    if (has_run_ || bytes == 0) {
      thread_ = 0;
      return false;
    }
    stack_ = {own_stack_.data(), stack_.size() + bytes};
    return true;
  }

  const Line& LineAt(uintptr_t address) {
    Line& line = lines_[address / kLineBytes % lines_.size()];
    if (line.address != address || line.epoch != epoch_) {
      line.address = address;
      line.epoch = epoch_;
      line.is_readable = CopyReadable(address, line.bytes) == kLineBytes;
    }
    return line;
  }

  uintptr_t sp_ = 0;
  std::string_view stack_;
  int thread_ = 0;  // 0 if no more of the stack can be copied
  uint64_t cpu_nanos_ = 0;
  bool has_run_ = false;
  uint32_t epoch_ = 0;
  size_t next_text_ = 0;
  std::array<std::array<char, 1024>, 4> texts_;
  std::array<Line, 251> lines_;
  std::array<char, 256 << 10> own_stack_;
};

}  // namespace seep
