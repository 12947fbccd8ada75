#include "interpose/allocators/interception.h"

#include <array>
#include <cstring>
#include <string_view>

#include "interpose/allocators/counting.h"
#include "interpose/sources/heap/heap_source.h"

namespace seep {
namespace {

constexpr int8_t kAbsent = InterceptedFunction::kAbsent;

// Some functions return a size beside the block.
struct Result {
  uintptr_t first;
  uintptr_t second;
};

using Word = uintptr_t;
using Original = Result (*)(Word, Word, Word, Word, Word);

void* Pointer(Word word) { return reinterpret_cast<void*>(word); }

struct Call {
  const InterceptedFunction& function;
  std::array<Word, 5> arguments;

  Result operator()() const {
    const auto& a = arguments;
    return reinterpret_cast<Original>(function.original)(a[0], a[1], a[2], a[3], a[4]);
  }

  size_t Bytes() const {
    const size_t size = arguments[function.size];
    return function.count == kAbsent ? size : counting::Product(arguments[function.count], size);
  }

  void* BlockOf(Result result) const {
    if (function.out != kAbsent) {
      return static_cast<int>(result.first) == 0
                 ? *static_cast<void**>(Pointer(arguments[function.out]))
                 : nullptr;
    }
    if (function.resizes_in_place)
      return result.first >= Bytes() ? Pointer(arguments[function.block]) : nullptr;
    return Pointer(result.first);
  }
};

// No call within this one is sampled, however large. The real function must not throw.
Result CallAlone(const Call& call) {
  constexpr uint64_t kLoanForAnySize = uint64_t{1} << 62;
  return counting::ForwardUnsampled(0, call, kLoanForAnySize);
}

// The size is known only afterwards.
[[gnu::noinline]] Result CopyText(const Call& call) {
  const Result result = CallAlone(call);
  const int8_t buffer = call.function.buffer;
  if (auto* text = static_cast<char*>(Pointer(result.first));
      text != nullptr && (buffer == kAbsent || call.arguments[buffer] == 0)) {
    counting::Count(call.function.entry_point, text, std::strlen(text) + 1);
  }
  return result;
}

// An allocator's functions call each other, and the outermost has the program's size and line.
[[gnu::noinline]] Result Sample(const Call& call, void* old) {
  const auto block_of = [&call](Result result) { return call.BlockOf(result); };
  const uint32_t entry_point = call.function.entry_point;
  const auto real = [&call] { return call.function.may_throw ? call() : CallAlone(call); };
  return call.function.block == kAbsent
             ? counting::AllocateSampled(entry_point, call.Bytes(), real, block_of)
             : counting::ResizeSampled(entry_point, call.Bytes(), old, real, block_of);
}

Result Allocate(Word a, Word b, Word c, Word d, Word e, const InterceptedFunction& function) {
  const Call call{function, {a, b, c, d, e}};
  if (function.size == kAbsent) return CopyText(call);
  const size_t bytes = call.Bytes();
  void* old = function.block == kAbsent ? nullptr : Pointer(call.arguments[function.block]);
  if (bytes >= thread_sampler.countdown || (old != nullptr && counting::MayBeSampled(old)))
      [[unlikely]] {
    return Sample(call, old);
  }
  return counting::ForwardUnsampled(
      bytes, [&] { return reinterpret_cast<Original>(function.original)(a, b, c, d, e); });
}

Result Release(Word a, Word b, Word c, Word d, Word e, const InterceptedFunction& function) {
  slow_paths::Free(Pointer(a));
  return reinterpret_cast<Original>(function.original)(a, b, c, d, e);
}

}  // namespace

InterceptedFunction::InterceptedFunction(uintptr_t address, const AllocatorFunction& description,
                                         bool is_other_heap)
    : address(address),
      entry_point(static_cast<uint32_t>(description.label) |
                  (is_other_heap ? HeapSource::kOtherHeap : 0)),
      resizes_in_place(description.label == Hook::kXallocx),
      may_throw(IsOperator(description.label)) {
  const std::string_view letters = static_cast<const char*>(description.arguments);
  const auto position_of = [letters](char letter) {
    return static_cast<int8_t>(letters.find(letter));
  };
  arguments = static_cast<int8_t>(letters.size());
  size = position_of('n');
  count = position_of('k');
  block = position_of('p');
  out = position_of('o');
  buffer = position_of('b');
}

DetourRequest InterceptedFunction::Request(CodeRange code, bool is_leaf) const {
  DetourRequest request{.function = code, .arguments = arguments, .context = this};
  const bool releases = block != kAbsent && size == kAbsent;
  request.handler = reinterpret_cast<const void*>(releases ? &Release : &Allocate);
  if (releases) {
    request.shortcut = {Shortcut::Kind::kFilter, live_blocks.filter(), LiveBlocks::kGranuleBits,
                        LiveBlocks::kFilterBits};
  } else if (is_leaf) {
    request.shortcut = {Shortcut::Kind::kCountdown, &thread_sampler.countdown};
  }
  return request;
}

}  // namespace seep
