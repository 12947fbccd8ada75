#include "interpose/detour/decoder.h"

#include <dlfcn.h>

#include "interpose/base/fixed_string.h"
#include "interpose/format/control.h"
#include "unwinder/eh_frame.h"

namespace seep {

std::optional<CodeRange> FunctionAround(uintptr_t address) {
  PlacedModule module;
  if (!modules::Find(address, module)) return std::nullopt;
  const std::optional<FrameDescription> description = FindFrameDescription(module, address);
  if (!description) return std::nullopt;
  return CodeRange{description->function_start, description->function_end};
}

std::optional<CodeRange> FunctionAt(uintptr_t start) {
  const std::optional<CodeRange> function = FunctionAround(start);
  return function && function->start == start ? function : std::nullopt;
}

Decoder::Decoder() {
  const Path path = modules::PathBesideOwn(format::kDecoderName);
  library_ = path.view().empty() ? nullptr : dlopen(path.c_str(), RTLD_NOW);
  if (library_ != nullptr) {
    decode_ = reinterpret_cast<DecodeFunction>(dlsym(library_, kDecodeSymbol));
  }
  if (decode_ == nullptr) dlerror();  // the host must not find this error
}

Decoder::~Decoder() {
  if (library_ != nullptr) dlclose(library_);
}

}  // namespace seep
