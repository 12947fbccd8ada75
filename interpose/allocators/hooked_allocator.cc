#include "interpose/allocators/hooked_allocator.h"

#include <algorithm>
#include <utility>

#include "interpose/allocators/call_graph.h"
#include "interpose/format/control.h"
#include "unwinder/modules.h"

namespace seep {
namespace {

using Family = KnownAllocator::Family;

// Every known allocator gives memory back by this call. Most programs do not, which spares them the
// reading of their symbols.
bool MayHoldAllocator(const dl_phdr_info& program) {
  const DynamicSection section(program);
  const auto is_madvise = [&](const ElfW(Rela) & relocation) {
    const size_t symbol = ELF64_R_SYM(relocation.r_info);
    return symbol != 0 && std::string_view(section.NameOf(section.symbol(symbol))) == "madvise";
  };
  return std::ranges::any_of(section.call_relocations(), is_madvise) ||
         std::ranges::any_of(section.data_relocations(), is_madvise);
}

// musl has no unwind tables, but its exports have sizes.
std::optional<CodeRange> CodeOf(const KnownAllocator::Function& function,
                                const DynamicSection& exports) {
  if (const std::optional<CodeRange> code = FunctionAt(function.address)) return code;
  const char* name = static_cast<const char*>(function.description->name);
  if (reinterpret_cast<uintptr_t>(exports.FindDefinition(name)) != function.address) return {};
  return CodeRange{function.address, function.address + exports.FindSymbol(name)->st_size};
}

}  // namespace

bool HookedAllocator::Prepare(const Decoder& decoder, const KnownAllocator& allocator,
                              const DynamicSection& exports) {
  for (size_t index = 0; const KnownAllocator::Function& each : allocator.functions()) {
    InterceptedFunction& function = functions_[index++];
    function = {each.address, *each.description, is_other_heap_};
    const std::optional<CodeRange> code = CodeOf(each, exports);
    function.original =
        code && text_.Contains(each.address)
            ? detours_.Add(decoder, function.Request(*code, each.is_leaf)).value_or(0)
            : 0;
    if (function.original == 0) {
      obstacle_.Append("seep cannot safely change the start of its function ")
          .Append(static_cast<const char*>(each.description->name));
      return false;
    }
  }
  if (detours_.Finish()) return true;
  obstacle_.Append(kMayNotWriteCode);
  return false;
}

bool HookedAllocator::Examine(const dl_phdr_info& module, const void* malloc) {
  const bool is_program = module.dlpi_name[0] == '\0';
  if (std::exchange(is_examined_, true)) return name_ != nullptr;
  if (is_program && !MayHoldAllocator(module)) return false;
  const ModuleSymbols symbols(module);
  const std::optional<KnownAllocator> allocator = KnownAllocator::Find(symbols);
  if (!allocator) return false;

  name_ = allocator->name();
  is_other_heap_ = !ModuleContains(module, malloc);
  has_unseen_functions_ = is_program && allocator->family() == Family::kMimalloc;
  text_ = SegmentAround(module, allocator->functions().front().address);
  const Decoder decoder;
  if (!decoder.is_loaded()) {
    obstacle_.Append(format::kDecoderName)
        .Append(" could not be loaded from the folder of libseep.so");
    return true;
  }

  if (PlacedModule placed; is_program && modules::Find(text_.start, placed)) {
    const size_t count = FindAllocatorCode(decoder, *allocator, placed.bias, code_);
    linked_ = {placed.id, std::span(code_).first(count), allocator->Counters(), !is_other_heap_};
  }
  const bool is_linked_jemalloc = is_program && allocator->family() == Family::kJemalloc;
  if (is_linked_jemalloc)
    usable_size_ = reinterpret_cast<JemallocHooks::UsableSize>(allocator->Own("sallocx"));
  if (is_linked_jemalloc && IsFreeInlined(decoder, *allocator, text_)) {
    obstacle_.Append("its functions have been inlined into their callers");
    if (is_other_heap_) obstacle_.Append(". Start the program under seep run");
  } else {
    is_prepared_ = Prepare(decoder, *allocator, symbols.exports());
  }
  return true;
}

bool HookedAllocator::Hook() {
  if (is_prepared_ && detours_.Apply(text_)) return true;
  if (is_prepared_) obstacle_.Clear().Append(kMayNotWriteCode);
  return is_other_heap_ && jemalloc_hooks_.Install(linked_.counters, usable_size_);
}

void HookedAllocator::Unhook() {
  detours_.Restore();
  jemalloc_hooks_.Remove();
}

void* HookedAllocator::OriginalOf(const void* function) const {
  const auto* found = std::ranges::find(functions_, reinterpret_cast<uintptr_t>(function),
                                        &InterceptedFunction::address);
  return is_prepared_ && found != functions_.end() ? reinterpret_cast<void*>(found->original)
                                                   : nullptr;
}

}  // namespace seep
