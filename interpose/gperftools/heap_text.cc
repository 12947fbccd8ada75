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

// Returns one row for each series, in arena memory.
std::span<Row> TakeRows(SharedTables& shared, const Baseline& baseline) {
  const auto tables = shared.LockToRead();
  const uint32_t count = shared.unlocked().stacks.series().size();
  auto* rows = static_cast<Row*>(
      tables ? arena::Map(count * sizeof(Row), arena::Priority::kEssential) : nullptr);
  if (rows == nullptr) return {};
  tables->blocks.VisitSlots(0, SIZE_MAX, [rows](uintptr_t, const Block& block) {
    const Weight weight = Weigh(block.size, block.interval);
    if (block.is_earlier == 0) Add(rows[block.series].live, weight.amount, weight.count);
  });
  for (uint32_t series = 0; series < count; ++series) {
    if (tables->stacks.series()[series].resource != format::Resource::kMalloc) continue;
    rows[series].allocated = baseline.Since(*tables, series);
  }
  return {rows, count};
}

void AppendCounts(const Row& row, ChunkBuffer& out) {
  FixedString<128> text;
  text.AppendNumber(row.live.WholeBlocks()).Append(": ").AppendNumber(row.live.bytes).Append(" [");
  text.AppendNumber(row.allocated.WholeBlocks()).Append(": ").AppendNumber(row.allocated.bytes);
  out.Append(text.Append("] @").view());
}

void AppendRows(const StackTable& stacks, std::span<const Row> rows, const Addresses& addresses,
                ChunkBuffer& out) {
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
    addresses.ForEach(stacks, stacks.series()[series], [&out](uint64_t address) {
      out.Append(FixedString<24>(" 0x").AppendHex(address).view());
    });
    out.Append("\n");
  }
  out.Append("\nMAPPED_LIBRARIES:\n");
  addresses.AppendMap(out);
}

}  // namespace

bool EncodeHeapProfile(SharedTables& tables, const Baseline& baseline, ChunkBuffer& out) {
  const std::span rows = TakeRows(tables, baseline);
  const Addresses addresses;
  const bool has_room = !rows.empty() && !addresses.failed();
  if (has_room) AppendRows(tables.unlocked().stacks, rows, addresses, out);
  arena::Unmap(rows.data(), rows.size_bytes());
  return has_room && !out.failed();
}

}  // namespace seep::gperftools
