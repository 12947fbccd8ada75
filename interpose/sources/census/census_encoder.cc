#include "interpose/sources/census/census_encoder.h"

namespace seep {
namespace {

// Every process has a little in each part, which is not worth the space.
constexpr uint64_t kSmallestListed = 1 << 20;

void EncodeRanges(size_t part, const UnhookedRanges& ranges, ChunkBuffer& out) {
  using enum format::RangeField;
  for (const UnhookedRanges::Span& span : ranges.heaviest()) {
    if (ranges.total() < kSmallestListed || span.resident == 0) continue;
    out.Nested(format::CensusField::kUnhookedRange, [&] {
      out.Number(kPart, part);
      out.Number(kStart, span.start);
      out.Number(kEnd, span.end);
      out.Number(kResident, span.resident);
      out.Bytes(kName, span.name.view());
    });
  }
}

}  // namespace

void EncodeCensus(Census& census, const Limits& limits, uint64_t micros, bool may_miss_blocks,
                  std::string_view title, bool stands_alone, ChunkBuffer& out) {
  using enum format::CensusField;
  const Census::Totals& totals = census.totals();
  out.Nested(format::Record::kCensus, [&] {
    out.Number(kMicros, micros);
    out.Number(kResident, totals.resident);
    out.Nested(kParts, [&] {
      for (size_t part = 0; part < format::kPartCount; ++part) {
        out.Varint(part);
        out.Varint(totals.parts[part]);
        out.Varint(totals.unhooked[part].total());
      }
    });
    out.Nested(kUsage, [&] {
      const auto encode = [&](const Usage& usage) {
        for (const uint64_t value : usage) out.Varint(value);
      };
      stands_alone ? census.usage().ForEachInUse(encode) : census.usage().ForEachChanged(encode);
    });
    for (size_t part = 0; part < format::kPartCount; ++part) {
      EncodeRanges(part, totals.unhooked[part], out);
    }
    out.Number(kSwapped, totals.swapped);
    out.Number(kHugetlb, totals.hugetlb);
    out.Number(kTransparentHuge, totals.transparent_huge ? *totals.transparent_huge + 1 : 0);
    out.Number(kAreas, totals.areas);
    out.Number(kMaxAreas, limits.areas);
    out.Number(kMachineMemory, limits.machine_memory);
    out.Number(kMemoryLimit, limits.memory.limit);
    out.Number(kLimitThrottles, limits.memory.throttles ? 1 : 0);
    out.Number(kChargedToLimit, limits.memory.charged);
    out.Number(kChargedAnonymous, limits.memory.anonymous);
    out.Number(kChargedShared, limits.memory.shared);
    out.Number(kChargedSockets, limits.memory.sockets);
    if (const auto chunks = census.pools().chunk_series(); !chunks.empty()) {
      out.Nested(kChunkSeries, [&] {
        for (const uint32_t series : chunks) out.Varint(series);
      });
    }
    out.Number(kHeapSampled, totals.heap_sampled);
    out.Number(kHeapCounted, totals.heap_counted);
    out.Number(kCountIsCarried, totals.count_is_carried ? 1 : 0);
    out.Number(kHeapSpare, totals.heap_spare);
    out.Number(kHeapAbsent, totals.heap_absent);
    out.Number(kFirstPool, census.first().pool);
    out.Number(kFirstCounted, census.first().counted);
    out.Number(kMayMissBlocks, may_miss_blocks ? 1 : 0);
    if (!title.empty()) out.Bytes(kTitle, title);
  });
}

}  // namespace seep
