#include "interpose/sources/census/heap_survey.h"

#include <algorithm>
#include <array>

#include "interpose/base/arena.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

constexpr size_t kMostLargeBlocks = 1 << 15;
constexpr size_t kSlotsPerLock = 512;

uint64_t Footprint(uint64_t size, bool has_headers) {
  constexpr uint64_t kAlignment = 16;
  const uint64_t padded = has_headers ? SizeWithLibcHeader(size) : size;
  return padded < kAlignment ? padded : (padded + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

void HeapSurvey::NoteLarge(const LargeBlock& block) {
  const auto is_small = [this](const LargeBlock& each) {
    return each.end - each.start < smallest_large_;
  };
  if (large_ == nullptr || is_small(block)) return;
  large_[large_count_++] = block;
  while (large_count_ == kMostLargeBlocks) {
    smallest_large_ *= 2;
    large_count_ = std::remove_if(large_, large_ + large_count_, is_small) - large_;
  }
}

void HeapSurvey::Take(SharedTables& shared, bool has_headers) {
  if (large_ == nullptr) {
    large_ = static_cast<LargeBlock*>(
        arena::Map(kMostLargeBlocks * sizeof(LargeBlock), arena::Priority::kEssential));
  }
  large_count_ = 0;
  smallest_large_ = 4 * PageBytes();
  std::array<double, 2> bytes{};  // of malloc, and of the other heap
  for (size_t first = 0, more = 1; more != 0; first += kSlotsPerLock) {
    const auto tables = shared.LockToRead();
    more = static_cast<size_t>(
        tables &&
        tables->blocks.VisitSlots(first, kSlotsPerLock, [&](uintptr_t address, const Block& block) {
          const double weight =
              static_cast<double>(Weigh(block.size, block.interval).count) / format::kBlockScale;
          bytes[block.is_in_other_heap] +=
              weight * static_cast<double>(
                           Footprint(block.size, has_headers && block.is_in_other_heap == 0));
          NoteLarge({address, address + block.size, static_cast<float>(weight),
                     static_cast<uint32_t>(block.series), block.birth});
        }));
  }
  bytes_in_other_heap_ = static_cast<uint64_t>(bytes[1]);
  bytes_in_use_ = static_cast<uint64_t>(bytes[0]) + bytes_in_other_heap_;
  std::ranges::sort(large_, large_ + large_count_, {}, &LargeBlock::start);
}

uint64_t HeapSurvey::AbsentBytes(PageMap& pages, UsageTable* usage) const {
  double absent = 0;
  for (const LargeBlock& block : large_blocks()) {
    // The pages at its ends are shared with its neighbours, so each counts by the block's part.
    const uintptr_t first = PageAtOrAfter(block.start);
    const uintptr_t last = PageOf(block.end);
    const auto if_resident = [&](uintptr_t page, uint64_t bytes) {
      return bytes != 0 && pages.Count(page, page + PageBytes()).resident != 0 ? bytes : 0;
    };
    uint64_t resident = if_resident(PageOf(block.start), first - block.start);
    resident += pages.Count(first, last).resident;
    resident += if_resident(last, block.end - last);
    const auto weighed = [&](uint64_t bytes) { return block.weight * static_cast<double>(bytes); };
    absent += weighed(block.end - block.start - resident);
    if (Usage* row = usage != nullptr ? usage->Row(block.series, "") : nullptr) {
      (*row)[format::kUsageAccessible] += static_cast<uint64_t>(weighed(block.end - block.start));
      (*row)[format::kUsageResident] += static_cast<uint64_t>(weighed(resident));
    }
  }
  return static_cast<uint64_t>(absent);
}

}  // namespace seep
