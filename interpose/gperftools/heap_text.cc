#include "interpose/gperftools/heap_text.h"

#include <span>

#include "interpose/base/fixed_string.h"
#include "interpose/gperftools/addresses.h"

namespace seep::gperftools {
namespace {

struct Row {
  Counts live;
  Counts allocated;
};

void Add(Counts& sum, uint64_t bytes, uint64_t blocks) {
  sum.bytes += bytes;
  sum.blocks += blocks;
}

// One for each series, in the arena.
std::span<Row> TakeRows(const Baseline& baseline) {
  const books::Access access(books::Access::kRead);
  const uint32_t count = books::stacks.series().size();
  auto* rows = static_cast<Row*>(access ? arena::Map(count * sizeof(Row), arena::Need::kEssential)
                                        : nullptr);
  if (rows == nullptr) return {};
  books::live_blocks.VisitSlots(0, SIZE_MAX, [rows](uintptr_t, const Block& block) {
    const Weight weight = Weigh(block.size, block.interval);
    if (block.is_earlier == 0) Add(rows[block.series].live, weight.bytes, weight.blocks);
  });
  for (uint32_t series = 0; series < count; ++series) {
    if (books::stacks.series()[series].resource != format::Resource::kMalloc) continue;
    rows[series].allocated = baseline.Since(series);
  }
  return {rows, count};
}

void AppendCounts(const Row& row, ChunkBuffer& out) {
  FixedString<128> text;
  text.AppendNumber(row.live.WholeBlocks()).Append(": ").AppendNumber(row.live.bytes).Append(" [");
  text.AppendNumber(row.allocated.WholeBlocks()).Append(": ").AppendNumber(row.allocated.bytes);
  out.Append(text.Append("] @").view());
}

void AppendRows(std::span<const Row> rows, const Addresses& addresses, ChunkBuffer& out) {
  Row total{};
  for (const Row& row : rows) {
    Add(total.live, row.live.bytes, row.live.blocks);
    Add(total.allocated, row.allocated.bytes, row.allocated.blocks);
  }
  out.Append("heap profile: ");
  AppendCounts(total, out);
  out.Append(" heapprofile\n");
  for (uint32_t series = 0; series < rows.size(); ++series) {
    if (rows[series].allocated.blocks == 0 && rows[series].live.blocks == 0) continue;
    AppendCounts(rows[series], out);
    addresses.ForEach(books::stacks.series()[series], [&out](uint64_t address) {
      out.Append(FixedString<24>(" 0x").AppendHex(address).view());
    });
    out.Append("\n");
  }
  out.Append("\nMAPPED_LIBRARIES:\n");
  addresses.AppendMap(out);
}

}  // namespace

bool EncodeHeapProfile(const Baseline& baseline, ChunkBuffer& out) {
  const std::span rows = TakeRows(baseline);
  const Addresses addresses;
  const bool has_room = !rows.empty() && !addresses.failed();
  if (has_room) AppendRows(rows, addresses, out);
  arena::Unmap(rows.data(), rows.size_bytes());
  return has_room && !out.failed();
}

}  // namespace seep::gperftools
