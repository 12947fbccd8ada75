#include "report/inspect/image/memory_image.h"

#include <elf.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <set>

namespace seep {

const Region* MemoryImage::RegionAt(uint64_t address) const {
  const auto region = std::ranges::upper_bound(regions_, address, {}, &Region::end);
  return region != regions_.end() && region->Contains(address) ? &*region : nullptr;
}

void MemoryImage::AddResident(const AddressRange& run) {
  if (!runs_.empty() && runs_.back().end == run.start) {
    runs_.back().end = run.end;
  } else {
    runs_.push_back({run, runs_.empty() ? 0 : runs_.back().bytes_before + runs_.back().size()});
  }
}

std::vector<AddressRange> MemoryImage::ResidentRuns(const AddressRange& range) const {
  std::vector<AddressRange> found;
  for (auto run = std::ranges::upper_bound(runs_, range.start, {}, &Run::end);
       run != runs_.end() && run->start < range.end && range.size() > 0; ++run) {
    found.push_back(run->Within(range));
  }
  return found;
}

uint64_t MemoryImage::ResidentBelow(uint64_t address) const {
  auto run = std::ranges::upper_bound(runs_, address, {}, &Run::start);
  if (run == runs_.begin()) return 0;
  --run;
  return run->bytes_before + std::min(address, run->end) - run->start;
}

uint64_t MemoryImage::ResidentBytes(const AddressRange& range) const {
  return range.size() == 0 ? 0 : ResidentBelow(range.end) - ResidentBelow(range.start);
}

bool MemoryImage::Read(uint64_t address, std::span<std::byte> into) const {
  std::ranges::fill(into, std::byte{});
  if (address >= kAddressLimit) return false;
  const AddressRange wanted{address, address + into.size()};
  const auto bytes_of = [&](const AddressRange& part) {
    return into.subspan(part.start - address, part.size());
  };
  uint64_t found = 0;
  uint64_t at = address;
  for (auto region = std::ranges::upper_bound(regions_, address, {}, &Region::end);
       region != regions_.end() && region->start < wanted.end; ++region) {
    if (!region->is_readable && region->path.empty()) continue;
    const AddressRange part = region->Within(wanted);
    if (at < part.start) ReadNewer(at, bytes_of({at, part.start}));
    if (region->is_readable && ReadRegion(*region, part.start, bytes_of(part)))
      found += part.size();
    at = part.end;
  }
  if (at < wanted.end) ReadNewer(at, bytes_of({at, wanted.end}));
  return found == into.size();
}

const Descriptor* MemoryImage::FileOf(const std::string& path) const {
  const auto file = files_.find(path);
  return file != files_.end() && file->second ? &file->second : nullptr;
}

bool MemoryImage::ReadFromFile(const Region& region, uint64_t address,
                               std::span<std::byte> into) const {
  const Descriptor* file = FileOf(region.path);
  return file != nullptr && pread(file->get(), into.data(), into.size(),
                                  static_cast<off_t>(region.offset + address - region.start)) > 0;
}

// The first page of a module has its headers and its build id, and so tells one build from another.
void MemoryImage::OpenModules() {
  std::set<std::string_view> with_code;
  for (const Region& region : regions_) {
    if (region.is_executable && region.HasFile()) with_code.insert(region.path);
  }
  for (const Region& region : regions_) {
    if (region.offset != 0 || !region.HasFile() || files_.contains(region.path)) continue;
    std::array<std::byte, kSmallestPageBytes / 4> mapped{};
    std::array<std::byte, kSmallestPageBytes / 4> stored{};
    const bool has_first_page = Read(region.start, mapped);
    // gcore leaves out the mappings of code, but has the first page.
    if (has_first_page ? std::memcmp(mapped.data(), ELFMAG, SELFMAG) != 0
                       : !with_code.contains(region.path)) {
      continue;
    }
    Descriptor file = OpenFile(region);
    const bool is_same = pread(file.get(), stored.data(), stored.size(), 0) > 0 &&
                         (!has_first_page || mapped == stored);
    files_[region.path] = is_same ? std::move(file) : Descriptor();
  }
}

}  // namespace seep
