// What the hooks have found out about the host's allocators. It is written as a recording begins,
// and then any thread may read it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "interpose/format/frame.h"

namespace seep {

// The functions by which an allocator other than libc's tells how much it has handed out.
struct AllocatorCounters {
  int (*mallctl)(const char*, void*, size_t*, void*, size_t) = nullptr;
  int (*tcmalloc_property)(const char*, size_t*) = nullptr;
  bool (*google_tcmalloc_property)(const char*, size_t, size_t*) = nullptr;

  // address_of(name) returns null for a function that is absent.
  template <typename AddressOf>
  void Find(AddressOf address_of) {
    const auto find = [&]<typename Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(address_of(name));
    };
    find(mallctl, "mallctl");
    find(tcmalloc_property, "MallocExtension_GetNumericProperty");
    find(google_tcmalloc_property, "MallocExtension_Internal_GetNumericProperty");
  }

  bool HasTcmalloc() const {
    return tcmalloc_property != nullptr || google_tcmalloc_property != nullptr;
  }
  bool HasAny() const { return mallctl != nullptr || HasTcmalloc(); }
};

// An allocator that is linked into the program, and whose calls seep sees.
struct LinkedAllocator {
  // A function, by its addresses in the ELF file.
  struct Code {
    uint64_t start;
    uint64_t end;
  };

  // Every call of the allocator has a frame in one of these functions.
  bool Owns(format::Frame frame) const {
    return frame.kind() == format::Frame::Kind::kNative && frame.id() == module &&
           std::ranges::any_of(code, [frame](const Code& function) {
             return frame.position() - function.start < function.end - function.start;
           });
  }

  uint32_t module = 0;  // 0 if there is none
  std::span<const Code> code;
  AllocatorCounters counters;
  bool is_malloc = false;  // or else the program calls it by other names, and has two heaps
};

struct AllocatorInfo {
  const char* path = "";  // of the module that defines malloc, or the name of one that is linked in
  const void* malloc = nullptr;
  bool is_in_program = false;
  LinkedAllocator linked;
  std::atomic<bool> may_miss_blocks{false};  // some code is known to allocate past the hooks
};

}  // namespace seep
