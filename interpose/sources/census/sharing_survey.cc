#include "interpose/sources/census/sharing_survey.h"

#include <algorithm>
#include <bit>
#include <span>

#include "interpose/base/hash.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

constexpr uint32_t kTopLevel = (1 << format::kLevelBits) - 1;
constexpr uint32_t kHashBits = 23;

}  // namespace

// Every 2^level-th page is taken, from a start that depends on the file.
void SharingSurvey::Sample::Add(uint64_t file, uint64_t first, uint64_t end) {
  bytes += (end - first) * PageBytes();
  for (uint64_t page = first;;) {
    page += -(file + page) & ((uint64_t{1} << level) - 1);
    if (page >= end || level == kTopLevel) return;
    if (count < marks.size()) {
      const uint32_t own_level = std::min<uint32_t>(std::countr_zero(file + page), kTopLevel);
      marks[count++] = (Mix(file, page++) >> (64 - kHashBits)) << format::kLevelBits | own_level;
      continue;
    }
    ++level;
    count = std::remove_if(marks.begin(), marks.end(),
                           [this](uint32_t mark) { return (mark & kTopLevel) < level; }) -
            marks.begin();
  }
}

void SharingSurvey::Add(PageMap& pages, const Area& area, uintptr_t start, uintptr_t end,
                        format::Part part, uint64_t resident) {
  const bool is_of_file = area.is_shared || (!area.IsAnonymous() && !area.is_writable);
  if (is_of_file && (part == format::Part::kFiles || part == format::Part::kSharedMemory)) {
    Sample& sample = part == format::Part::kFiles ? files_ : shared_memory_;
    const auto page_of = [&](uintptr_t at) {
      return (area.offset + at - area.start) / PageBytes();
    };
    pages.ForEachResident(start, end, [&](uintptr_t first, uintptr_t last) {
      sample.Add(Mix(area.device, area.inode), page_of(first), page_of(last));
    });
  } else if (is_fork_) {
    // The zero page looks shared, but is not resident.
    inherited_[static_cast<size_t>(part)] += std::min(resident, pages.CountShared(start, end));
  }
}

void SharingSurvey::Encode(ChunkBuffer& out) const {
  using enum format::SharingField;
  const auto encode = [&](format::SharingField field, const Sample& sample) {
    out.Nested(field, [&] {
      out.Varint(sample.bytes);
      out.Varint(sample.level);
      for (const uint32_t mark : std::span(sample.marks).first(sample.count)) out.Varint(mark);
    });
  };
  out.Nested(format::Record::kSharing, [&] {
    out.Nested(kInherited, [&] {
      for (size_t part = 0; part < inherited_.size(); ++part) {
        out.Varint(part);
        out.Varint(inherited_[part]);
      }
    });
    encode(kFilePages, files_);
    encode(kSharedMemoryPages, shared_memory_);
  });
}

}  // namespace seep
