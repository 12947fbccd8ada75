// Reads the functions of loaded modules, with libseep_decoder.so. It calls the dynamic loader and
// malloc, so it must not be used inside an allocator's hook. For one thread at a time.
#pragma once

#include <link.h>

#include <cstdint>
#include <optional>

#include "interpose/decoder_api/decoder_api.h"

namespace seep {

struct CodeRange {
  uintptr_t start = 0;
  uintptr_t end = 0;

  bool Contains(uintptr_t address) const { return address - start < end - start; }
};

// These go by the unwind tables, which even a stripped module has.
std::optional<CodeRange> FunctionAround(uintptr_t address);
std::optional<CodeRange> FunctionAt(uintptr_t start);

// Returns the module's segment of code that holds the address, or an empty range.
CodeRange SegmentAround(const dl_phdr_info& module, uintptr_t address);

class Decoder {
 public:
  // Loads the library from the folder of libseep.so.
  Decoder();
  // Uses a decoder that is linked in.
  explicit Decoder(DecodeFunction decode) : decode_(decode) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  bool is_loaded() const { return decode_ != nullptr; }

  // Calls visit(instruction) until that returns false. Returns false at an unknown instruction.
  template <typename Visit>
  bool ForEachInstruction(CodeRange code, Visit visit) const {
    for (Instruction instruction; code.start < code.end; code.start = instruction.end()) {
      if (!decode_(code.start, code.end, instruction)) return false;
      if (!visit(instruction)) break;
    }
    return true;
  }

 private:
  void* library_ = nullptr;
  DecodeFunction decode_ = nullptr;
};

}  // namespace seep
