// Following code to its return must give what the compiler's own unwind tables say.
#include "interpose/platform/epilogue.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "unwinder/frame_layout.h"

namespace seep {
namespace {

struct Tally {
  int calls = 0;
  int found = 0;
  int wrong = 0;
};

void Compare(const Epilogue& epilogue, const FrameLayout& layout, Tally& tally) {
  const auto offset = [](FrameRow::Place place) {
    return place.kind == FrameRow::Kind::kAtCfaPlus ? place.operand : 0;
  };
  const FrameRow& row = layout.row;
  ++tally.calls;
  if (epilogue.outcome != Epilogue::kFound) return;
  ++tally.found;
  // A frame with a frame pointer may be described from either register.
  const bool has_same_base = static_cast<unsigned>(row.cfa.operand) == epilogue.cfa_register;
  tally.wrong += (has_same_base && row.cfa_offset != epilogue.cfa_offset) ||
                 offset(layout.return_address()) != epilogue.return_address_offset ||
                 offset(row.registers[kFramePointerRegister]) != epilogue.fp_offset;
}

TEST(Epilogues, AgreeWithTheUnwindTablesAtTheCallsOfLibc) {
  modules::Start();
  PlacedModule libc;
  ASSERT_TRUE(modules::Find(reinterpret_cast<uintptr_t>(&qsort), libc));
  const Module::Code text = modules::Get(libc.id).code;
  const uintptr_t start = libc.bias + text.start;
  const std::span code(reinterpret_cast<const uint8_t*>(start), text.end - text.start);
  const UnwindIndex index = ReadUnwindIndex(libc);

  Tally tally;
  for (const UnwindIndex::Entry& entry : std::span(index.entries, index.count)) {
    const auto function = FindFrameDescription(libc, libc.unwind_index + entry.function);
    for (size_t at = function ? function->function_start - start : 0;
         function && at != 0 && start + at < function->function_end;) {
      const StackEffect effect = EffectAt(code, at);
      at = effect.next;
      FrameLayout layout;
      if (effect.flow == StackEffect::kCalls &&
          FindFrameLayout(libc, start + at - 1, false, layout) == LayoutKind::kCalled)
        Compare(FollowToReturn(code, at, true), layout, tally);
    }
  }
  // The others mostly never return. A few of those fall into other code of the same function.
  EXPECT_GT(tally.calls, 5000);
  EXPECT_GT(tally.found, tally.calls * 3 / 4);
  EXPECT_LT(tally.wrong, tally.found / 200);
}

}  // namespace
}  // namespace seep
