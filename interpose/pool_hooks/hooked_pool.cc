#include "interpose/pool_hooks/hooked_pool.h"

#include <dlfcn.h>

#include <algorithm>

#include "interpose/allocators/symbol_file.h"
#include "interpose/base/dynamic_section.h"
#include "interpose/collect/sampler.h"
#include "interpose/collect/tables.h"
#include "interpose/format/control.h"
#include "interpose/pool_hooks/function_names.h"
#include "interpose/session/pool_calls.h"

namespace seep {
namespace {

using format::PoolFunction;
using Role = PoolFunction::Role;

}  // namespace

uintptr_t HookedPool::Function::PoolOf(const Call& call) const {
  return owner->has_pools_ ? call.arguments[description.pool] : reinterpret_cast<uintptr_t>(owner);
}

size_t HookedPool::Function::SizeOf(const Call& call) const {
  return description.fixed_size != 0 ? description.fixed_size : call.arguments[description.size];
}

bool HookedPool::Before(const Observer& self, Observer::Call& call) {
  const auto& function = static_cast<const Function&>(self);
  switch (function.description.role()) {
    case Role::kReturn:
      pool_calls::Return(std::nullopt, call.arguments[function.description.block]);
      return false;
    case Role::kReset:
      pool_calls::Reset(function.PoolOf(call));
      return false;
    case Role::kTake:
      break;
  }
  const std::optional<uint32_t> interval = pool_calls::Draw(function.SizeOf(call));
  call.note = interval.value_or(0);
  return interval.has_value();
}

void HookedPool::After(const Observer& self, const Observer::Call& call) {
  const auto& function = static_cast<const Function&>(self);
  pool_calls::Record({function.description.name, "", function.PoolOf(call), call.result,
                      function.SizeOf(call), static_cast<uint32_t>(call.note)});
}

DetourRequest HookedPool::Function::Request(CodeRange code) const {
  DetourRequest request{
      .function = code,
      .arguments = 1 + std::max({description.pool, description.size, description.block}),
      .observer = this};
  if (description.role() == Role::kTake) {
    request.shortcut = {.kind = Shortcut::Kind::kCountdown,
                        .data = &thread_sampler.countdown,
                        .argument = std::max(description.size, 0),
                        .fixed_size = description.fixed_size};
  } else if (description.role() == Role::kReturn || owner->has_pools_) {
    request.shortcut = {Shortcut::Kind::kFilter, pool_blocks.filter(),
                        PoolBlocks::Table::kGranuleBits, PoolBlocks::Table::kFilterBits,
                        description.role() == Role::kReturn ? description.block : description.pool};
  }
  return request;
}

// Returns whether the module has any of them.
bool HookedPool::FindAllIn(const dl_phdr_info& module) {
  const SymbolFile file(module);
  const auto functions = std::span(functions_).first(count_);
  for (Function& function : functions) {
    const FoundFunction found = FindFunction(file, module.dlpi_addr, function.description.name);
    function.address = found.address;
    if (found.is_ambiguous && obstacle_.view().empty()) {
      obstacle_.Append(function.description.name)
          .Append(
              " has overloads or copies. Name an overload by its symbol. A copy, such as "
              "NAME.constprop.0, may lack some arguments, so build with __attribute__((noipa))");
    }
  }
  return std::ranges::any_of(functions, [](const Function& each) { return each.address != 0; });
}

void HookedPool::AddDetours() {
  const Decoder decoder;
  if (!decoder.is_loaded()) {
    obstacle_.Append(format::kDecoderName)
        .Append(" could not be loaded from the folder of libseep.so");
    return;
  }
  const auto functions = std::span(functions_).first(count_);
  for (Function& function : functions) {
    // Two names of one function get one detour.
    if (&*std::ranges::find(functions, function.address, &Function::address) != &function) continue;
    const std::optional<CodeRange> code =
        text_.Contains(function.address) ? FunctionAt(function.address) : std::nullopt;
    function.original = code ? detours_.Add(decoder, function.Request(*code)).value_or(0) : 0;
    if (function.original != 0) continue;
    obstacle_.Append("seep cannot safely change the start of ")
        .Append(function.description.name)
        .Append(
            ". If it is very short, build with -falign-functions=64, or use the macros of seep.h");
    return;
  }
  if (!detours_.Finish()) obstacle_.Append(kMayNotWriteCode);
}

void HookedPool::Prepare(std::string_view description, const void* address_in_module) {
  description_.Append(description);
  const format::PoolFunctions all =
      format::ParsePool(description_.view()).value_or(format::PoolFunctions{});
  has_pools_ = true;
  // A block must not be sampled before its return can be seen.
  for (const bool takes : {false, true}) {
    for (const PoolFunction& each : all) {
      if ((each.role() != Role::kTake) == takes) continue;
      functions_[count_++] = {{0, Before, After}, each, this};
      has_pools_ &= each.role() == Role::kReturn || each.pool != PoolFunction::kAbsent;
    }
  }

  Path library;
  ForEachModule([&](const dl_phdr_info& module) {
    if ((address_in_module != nullptr && !ModuleContains(module, address_in_module)) ||
        !FindAllIn(module))
      return false;
    library.Append(module.dlpi_name);
    text_ = SegmentAround(module, functions_[0].address);
    return true;
  });
  const auto functions = std::span(functions_).first(count_);
  const auto missing = std::ranges::find(functions, 0, &Function::address);
  if (missing != functions.end()) {
    obstacle_.Clear()
        .Append("there is no symbol for ")
        .Append(missing->description.name)
        .Append(
            ". All its functions must be in one program or library that is loaded by now, and "
            "be neither inlined nor stripped");
  }
  if (!obstacle_.view().empty()) return;
  // The library must stay for as long as its code may be written to.
  if (!library.view().empty() &&
      dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) {
    obstacle_.Append(dlerror());
    return;
  }
  AddDetours();
}

bool HookedPool::Hook() {
  if (obstacle_.view().empty() && !detours_.Apply(text_)) obstacle_.Append(kMayNotWriteCode);
  return obstacle_.view().empty();
}

}  // namespace seep
