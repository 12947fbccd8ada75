// Walks the heap of gperftools' tcmalloc, without symbols. It keeps a record of each span of pages.
// A span is one large block, or a slab of small ones with a list of the free ones.
#include <set>

#include "report/inspect/walk/heap_walk.h"

namespace seep {
namespace {

constexpr int kSpanPageShift = 13;

// src/span.h: the first page, the number of pages, two links, the list, and a word of small fields.
struct Span : AddressRange {
  static constexpr size_t kWords = 6;

  uint64_t record = 0;
  uint64_t free_list = 0;
  uint64_t taken = 0;  // by the program and the threads' caches
  uint64_t size_class = 0;
  bool is_in_use = false;
};

// Returns the size of each class, from the table that begins so in every release, or none.
std::vector<uint64_t> FindClassSizes(const WalkContext& context) {
  constexpr std::array<uint32_t, 6> kFirstSizes = {0, 8, 16, 32, 48, 64};
  constexpr uint32_t kLargestSmall = 256 << 10;
  constexpr size_t kMostClasses = 256;
  std::vector<uint64_t> sizes;
  const auto read_table = [&](uint64_t table) {
    RandomReader& memory = context.at_random;
    if (!sizes.empty() || memory.Get<std::array<uint32_t, 6>>(table) != kFirstSizes) return;
    for (sizes = {0}; sizes.size() < kMostClasses;) {
      const auto size = memory.Get<uint32_t>(table + sizes.size() * sizeof(uint32_t));
      if (size <= sizes.back() || size > kLargestSmall) break;
      sizes.push_back(size);
    }
    if (sizes.back() != kLargestSmall) sizes.clear();
  };
  for (const LoadedModule& module : context.modules.all()) {
    for (const AddressRange& data : module.data) {
      context.in_order.ForEachWord(data, [&](uint64_t address, uint64_t word) {
        if (word == (uint64_t{16} << 32 | 8)) read_table(address - sizeof(uint32_t));
        if (word == uint64_t{8} << 32) read_table(address);
      });
    }
  }
  return sizes;
}

std::optional<Span> DecodeSpan(const WalkContext& context, uint64_t record,
                               const std::vector<uint64_t>& sizes) {
  constexpr uint64_t kPageLimit = kAddressLimit >> kSpanPageShift;
  constexpr uint64_t kInUse = 0;
  constexpr uint64_t kReturned = 2;
  const auto words = context.at_random.Get<std::array<uint64_t, Span::kWords>>(record);
  const uint64_t location = words[5] >> 24 & 3;
  if (words[1] == 0 || words[1] >= kPageLimit || location > kReturned) return std::nullopt;
  const Span span{{words[0] << kSpanPageShift, (words[0] + words[1]) << kSpanPageShift},
                  record,
                  words[4],
                  words[5] & 0xffff,
                  words[5] >> 16 & 0xff,
                  location == kInUse};
  if (span.size_class >= sizes.size() || context.image.RegionAt(span.end - 1) == nullptr)
    return std::nullopt;
  if (!span.is_in_use) return span;
  constexpr uint64_t kMostSlabBytes = 4 << 20;
  const bool fits = span.size_class == 0
                        ? span.taken == 0 && words[2] == 0 && words[3] == 0
                        : span.size() <= kMostSlabBytes &&
                              span.taken * sizes[span.size_class] <= span.size() &&
                              (span.free_list == 0 || span.Contains(span.free_list));
  return fits ? std::optional(span) : std::nullopt;
}

// Other data may look like a record, but only a real one is pointed to by the map of pages.
std::vector<Span> FindSpans(const WalkContext& context, const std::vector<uint64_t>& sizes) {
  const std::vector<AddressRange> pieces = context.areas.UnclaimedAnonymous();
  if (pieces.empty()) return {};
  const AddressRange pages{pieces.front().start >> kSpanPageShift,
                           pieces.back().end >> kSpanPageShift};
  std::vector<Span> spans;
  for (const AddressRange& piece : pieces) {
    context.in_order.ForEachWord(piece, [&](uint64_t address, uint64_t word) {
      if (!pages.Contains(word)) return;
      const uint64_t start = word << kSpanPageShift;
      const auto home = std::ranges::upper_bound(pieces, start, {}, &AddressRange::end);
      if (home == pieces.end() || !home->Contains(start)) return;
      if (const auto span = DecodeSpan(context, address, sizes)) spans.push_back(*span);
    });
  }
  if (spans.empty()) return {};
  std::vector<bool> is_mapped(spans.size());
  const AddressRange records{spans.front().record, spans.back().record + 1};
  for (const AddressRange& piece : pieces) {
    context.in_order.ForEachWord(piece, [&](uint64_t, uint64_t word) {
      if (!records.Contains(word)) return;
      const auto span = std::ranges::lower_bound(spans, word, {}, &Span::record);
      if (span->record == word) is_mapped[span - spans.begin()] = true;
    });
  }
  std::vector<Span> real;
  for (size_t index = 0; index < spans.size(); ++index) {
    if (is_mapped[index]) real.push_back(spans[index]);
  }
  return real;
}

}  // namespace

void WalkTcmalloc(const WalkContext& context, Heaps& heaps) {
  const std::vector<uint64_t> sizes = FindClassSizes(context);
  std::vector<Span> spans = sizes.empty() ? std::vector<Span>() : FindSpans(context, sizes);
  if (spans.empty()) return;
  heaps.allocators.emplace_back("tcmalloc");
  std::ranges::sort(spans, {}, &Span::start);
  for (uint64_t reach = 0; const Span& span : spans) {
    if (span.start < reach) continue;
    reach = span.end;
    context.areas.Claim(span, kAllocatorsPart);
    if (!span.is_in_use) continue;
    const uint64_t size = span.size_class == 0 ? span.size() : sizes[span.size_class];
    std::vector<bool> is_free(span.size() / size);
    if (span.size_class != 0)
      MarkFreeList(context.at_random, span.free_list, span.start, size, is_free);
    heaps.AddSlab(span.start, size, is_free.size(), is_free);
  }
}

}  // namespace seep
