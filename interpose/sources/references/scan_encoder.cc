#include "interpose/sources/references/scan_encoder.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/system.h"
#include "interpose/format/frame.h"
#include "unwinder/modules.h"

namespace seep {
namespace {

using format::Referrer;
using Node = BlockGraph::Node;

// A global array holds its blocks from as many addresses. Neighbours then share a row.
constexpr uint64_t kMostRowsPerSeries = 64;

// The loader's lock keeps the module from being unloaded. The empty frame if there is none.
format::Frame GlobalAt(uintptr_t address) {
  format::Frame frame;
  const fork_gate::Guard no_fork(kSecond);
  if (!no_fork) return frame;
  ForEachModule([&](const dl_phdr_info&) {
    if (PlacedModule module; modules::Find(address, module)) {
      frame = {format::Frame::Kind::kNative, module.id, address - module.bias};
    }
    return true;
  });
  return frame;
}

// The blocks have one series and one referrer.
void EncodeRows(std::span<const Node> blocks, ChunkBuffer& out) {
  const bool is_global = blocks[0].referrer() == Referrer::kGlobal;
  uint64_t total = 0;
  for (const Node& block : blocks) total += block.bytes;
  uint64_t bytes = 0;
  for (const Node& block : blocks) {
    bytes += block.bytes;
    if (&block != &blocks.back() &&
        (!is_global || bytes <= total / kMostRowsPerSeries || (&block)[1].root == block.root)) {
      continue;
    }
    const format::Frame global = is_global ? GlobalAt(block.root) : format::Frame();
    out.Varint(block.series);
    out.Varint(static_cast<uint64_t>(is_global && global.word() == 0 ? Referrer::kMapping
                                                                     : block.referrer()));
    out.Varint(global.word());
    out.Varint(std::exchange(bytes, 0));
  }
}

}  // namespace

void EncodeScan(Scan& scan, uint64_t micros, uint64_t duration_micros, bool is_automatic,
                ChunkBuffer& out) {
  using enum format::ScanField;
  std::span<Node> blocks = scan.blocks();
  const auto is_freed = [](const Node& block) { return block.is_freed; };
  blocks = {blocks.begin(), std::remove_if(blocks.begin(), blocks.end(), is_freed)};
  std::ranges::sort(blocks, {}, [](const Node& block) {
    return std::tuple(block.series, block.referrer(), block.root);
  });

  out.Nested(format::Record::kScan, [&] {
    out.Number(kMicros, micros);
    out.Number(kDurationMicros, duration_micros);
    out.Number(kIsAutomatic, is_automatic ? 1 : 0);
    out.Number(kScanned, scan.scanned_bytes());
    out.Number(kSwapped, scan.swapped_bytes());
    out.Nested(kHoldings, [&] {
      while (!blocks.empty()) {
        const auto others = std::ranges::find_if(blocks, [&](const Node& block) {
          return block.series != blocks[0].series || block.referrer() != blocks[0].referrer();
        });
        EncodeRows({blocks.begin(), others}, out);
        blocks = {others, blocks.end()};
      }
    });
  });
}

}  // namespace seep
