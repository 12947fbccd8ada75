#include "report/inspect/java_heap/memory_tracking.h"

namespace seep {
namespace {

// The categories differ by release, so their names are read from the JVM's own table. It begins
// with these two. Each name may follow that of its enumerator.
std::vector<std::string> CategoryNames(const LoadedModule& library, const MemoryImage& image,
                                       RandomReader& memory) {
  constexpr size_t kLongest = 40;
  const auto text_at = [&](uint64_t slot) {
    const uint64_t text = memory.Word(slot);
    return library.Contains(text) ? memory.Text(text, kLongest) : "";
  };
  std::vector<std::string> names;
  SequentialReader in_order(image);
  for (const AddressRange& data : library.data) {
    in_order.ForEachWord(data, [&](uint64_t slot, uint64_t word) {
      if (!names.empty() || !library.Contains(word) || memory.Text(word, 10) != "Java Heap") return;
      for (const uint64_t stride : {kWordBytes, 2 * kWordBytes}) {
        if (text_at(slot + stride) != "Class") continue;
        for (uint64_t at = slot; names.size() < 64 && (names.empty() || names.back() != "Unknown");
             at += stride) {
          names.push_back(text_at(at));
        }
      }
    });
  }
  return names;
}

}  // namespace

std::vector<Inspection::Tracked> ReadMemoryTracking(const VmTables& tables,
                                                    const LoadedModule& library,
                                                    const MemoryImage& image, RandomReader& memory,
                                                    std::span<const AddressRange> blocks) {
  const std::string level = memory.Text(memory.Word(tables.Flag("NativeMemoryTracking")), 10);
  if (level != "summary" && level != "detail") return {};
  std::vector<Inspection::Tracked> categories;
  for (const std::string& name : CategoryNames(library, image, memory))
    categories.push_back({name});

  // A header has the size that was asked for, and then the category. Since 17.0.7 it ends in a
  // mark.
  constexpr uint64_t kHeaderBytes = 16;
  constexpr uint64_t kMark = 0xe99e;
  SequentialReader in_order(image);
  std::vector<Inspection::Tracked> unmarked = categories;
  bool has_marks = false;
  for (const AddressRange& block : blocks) {
    const std::span header = in_order.Words(block.start, 2);
    const uint64_t spare = block.size() - kHeaderBytes - header[0];
    if (header[0] >= block.size() || spare > kSmallestPageBytes + block.size() / 4) continue;
    const bool is_marked = header[1] >> 48 == kMark;
    if (!is_marked &&
        spare > (block.size() < 32 * kSmallestPageBytes ? 2 * kHeaderBytes : kSmallestPageBytes))
      continue;
    has_marks |= is_marked;
    const size_t category = header[1] >> (is_marked ? 32 : 0) & 0xff;
    if (category < categories.size())
      (is_marked ? categories : unmarked)[category].bytes += static_cast<double>(header[0]);
  }
  if (!has_marks) categories = std::move(unmarked);
  std::erase_if(categories, [](const Inspection::Tracked& each) { return each.bytes == 0; });
  std::ranges::stable_sort(categories, std::greater{}, &Inspection::Tracked::bytes);
  return categories;
}

}  // namespace seep
