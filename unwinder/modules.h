// The modules that stacks have passed through, each under a number that is never reused. A module
// is known by its name and build id, not by its address, so a library that takes the place of an
// unloaded one cannot be mistaken for it.
// The table outlasts a recording. Any thread may call these. Only the first sight of a module takes
// a lock and arena memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/base/fixed_string.h"

namespace seep {

// A table of functions in order, as .eh_frame_hdr has one. Its offsets count from `base`.
struct UnwindIndex {
  struct Entry {
    int32_t function;
    int32_t description;
  };
  const Entry* entries = nullptr;
  uintptr_t count = 0;
  uintptr_t base = 0;
};

struct Module {
  std::string_view loader_name;  // as given to the loader; empty for the program
  std::string_view path;         // absolute
  std::string_view build_id;
  uintptr_t build_id_address = 0;  // ELF addresses, without the bias
  uintptr_t unwind_index_address = 0;
  UnwindIndex built_index;  // only if it has no .eh_frame_hdr
  uint64_t file_size = 0;
  uint64_t file_modified_seconds = 0;
  // Its first executable segment, in whole pages.
  struct Code {
    uintptr_t start = 0;
    uintptr_t end = 0;
    uint64_t offset = 0;  // in the file
  } code;
  uintptr_t first_bias = 0;  // it may have been loaded elsewhere since
};

// Where a module is at the moment. Valid while one of its functions is on the calling stack.
struct PlacedModule {
  uint32_t id = 0;
  uintptr_t start = 0;
  uintptr_t end = 0;
  uintptr_t bias = 0;
  uintptr_t unwind_index = 0;  // address of .eh_frame_hdr, 0 if there is none

  bool Contains(uintptr_t address) const { return address - start < end - start; }
};

namespace modules {

// Call before the first Find() and before the host can change directory.
void Start();
void ResetAfterFork();

// Fails for generated code, and when the table is full.
bool Find(uintptr_t address, PlacedModule& found);

// Returns the path of a file in the folder of libseep.so, or nothing if that is not known.
Path PathBesideOwn(std::string_view name);

// Modules are numbered 1 to Count().
uint32_t Count();
const Module& Get(uint32_t id);

}  // namespace modules
}  // namespace seep
