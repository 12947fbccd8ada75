// Finds the groups of musl's malloc through their records. Those fill pages that are linked in a
// list, and that all begin with the same random word.
#include <set>

#include "interpose/platform/malloc_musl.h"
#include "report/inspect/walk/heap_walk.h"

namespace seep {
namespace musl {
namespace {

struct RecordPage {
  uint64_t secret;
  uint64_t next;
  uint32_t count;
  uint32_t padding;
};
constexpr uint32_t kRecordsPerPage = (kRecordPageBytes - sizeof(RecordPage)) / sizeof(GroupRecord);

// malloc's variables hold the secret, and a few words later the first page.
uint64_t FindFirstPage(const WalkContext& context) {
  uint64_t first = 0;
  const auto visit = [&](uint64_t address, uint64_t word) {
    if (first != 0 || word == 0 || word % kRecordPageBytes != 0) return;
    const auto page = context.at_random.Get<RecordPage>(word);
    if (page.count != kRecordsPerPage || page.secret == 0) return;
    // Where the size of a page is not fixed, that lies between them too.
    for (const uint64_t words : {7, 8}) {
      if (context.at_random.Word(address - words * kWordBytes) == page.secret) first = word;
    }
  };
  const LoadedModule* library = context.modules.Named("ld-musl");
  if (library == nullptr) library = context.modules.Named("libc.");
  for (const LoadedModule& module : context.modules.all()) {
    // A static program has malloc in itself.
    if (library != nullptr && library != &module) continue;
    for (const AddressRange& data : module.data) context.in_order.ForEachWord(data, visit);
  }
  return first;
}

std::vector<GroupRecord> ReadGroups(const WalkContext& context, uint64_t first_page, Heaps& heaps) {
  RandomReader& memory = context.at_random;
  const uint64_t secret = memory.Word(first_page);
  std::vector<GroupRecord> groups;
  std::set<uint64_t> seen;
  for (uint64_t page = first_page; page < kAddressLimit && page % kRecordPageBytes == 0 &&
                                   memory.Word(page) == secret && seen.insert(page).second;
       page = memory.Get<RecordPage>(page).next) {
    heaps.bookkeeping.push_back({page, page + kRecordPageBytes});
    context.areas.Claim(heaps.bookkeeping.back(), kAllocatorsPart);
    for (uint64_t index = 0; index < kRecordsPerPage; ++index) {
      const uint64_t address = page + sizeof(RecordPage) + index * sizeof(GroupRecord);
      const auto record = memory.Get<GroupRecord>(address);
      if (record.group != 0 && record.group < kAddressLimit && record.slot_bytes() != 0 &&
          record.mapped_bytes() < kAddressLimit && memory.Word(record.group) == address)
        groups.push_back(record);
    }
  }
  std::ranges::sort(groups, {}, &GroupRecord::group);
  return groups;
}

// The top three bits of a header's second byte say how many bytes of the slot are unused at the
// end. They may say instead that this count is there, or that the block begins further on.
AddressRange BlockIn(RandomReader& memory, AddressRange slot) {
  constexpr int kCountIsAtEnd = 5;
  constexpr int kIsFurtherOn = 7;
  const auto code = [&] { return memory.Get<uint8_t>(slot.start - 3) >> 5; };
  if (code() == kIsFurtherOn) slot.start += kUnit * memory.Get<uint16_t>(slot.start - 2);
  const uint64_t unused = code() < kCountIsAtEnd ? code() : memory.Get<uint32_t>(slot.end - 4);
  if (unused < slot.size()) slot.end -= unused;
  return slot;
}

void AddBlocks(RandomReader& memory, const GroupRecord& record, std::span<const GroupRecord> groups,
               Heaps& heaps) {
  const uint64_t size = record.slot_bytes();
  for (uint64_t index = 0; index < record.slots(); ++index) {
    if (((record.available | record.freed) >> index & 1) != 0) continue;
    const uint64_t slot = record.group + kUnit + index * size;
    const AddressRange block = BlockIn(memory, {slot, slot + size - kSlotHeaderBytes});
    // A slot that holds a smaller group is no block itself.
    if (block.size() == 0 ||
        std::ranges::binary_search(groups, block.start, {}, &GroupRecord::group))
      continue;
    heaps.blocks.push_back(block);
    heaps.header_bytes += size - block.size();
  }
}

}  // namespace
}  // namespace musl

void WalkMusl(const WalkContext& context, Heaps& heaps) {
  const uint64_t first_page = musl::FindFirstPage(context);
  if (first_page == 0) return;
  heaps.allocators.emplace_back("musl");
  const std::vector<musl::GroupRecord> groups = musl::ReadGroups(context, first_page, heaps);
  for (const musl::GroupRecord& record : groups) {
    context.areas.Claim({record.group, record.group + record.mapped_bytes()}, kAllocatorsPart);
    musl::AddBlocks(context.at_random, record, groups, heaps);
  }
}

}  // namespace seep
