#include "report/inspect/image/live_image.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <cstring>
#include <sstream>

#include "interpose/platform/syscall.h"
#include "report/model/error.h"
#include "report/model/profile.h"
#include "report/process/target/blocked_call.h"
#include "report/process/target/target_files.h"

namespace seep {
namespace {

// The bits of an entry of /proc/PID/pagemap.
constexpr uint64_t kPresent = uint64_t{1} << 63;
constexpr uint64_t kSwapped = uint64_t{1} << 62;
constexpr uint64_t kExclusive = uint64_t{1} << 56;

// Reading a device's memory may do anything.
bool IsDevice(const Region& region) {
  const std::string& path = region.path;
  return path.starts_with("anon_inode:") || path.starts_with("/sys/") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/zero") &&
          !path.starts_with("/dev/shm/"));
}

Region ParseRegion(const std::string& line) {
  Region region;
  std::istringstream fields(line);
  std::string permissions;
  std::string skipped;
  char dash = 0;
  fields >> std::hex >> region.start >> dash >> region.end >> permissions >> region.offset >>
      skipped >> skipped >> std::ws;
  std::getline(fields, region.path);
  permissions.resize(4);
  region.is_readable = permissions[0] == 'r' && !IsDevice(region);
  region.is_writable = permissions[1] == 'w';
  region.is_executable = permissions[2] == 'x';
  region.is_shared = permissions[3] == 's';
  return region;
}

}  // namespace

Descriptor LiveImage::OpenMemory(const Target& target) {
  target.CheckAccess();
  Descriptor memory(open(target.Path("mem").c_str(), O_RDONLY | O_CLOEXEC));
  if (memory) return memory;
  const bool is_refused = errno == EACCES || errno == EPERM;
  throw Error("cannot read the memory of {}: {}{}", target.Describe(), std::strerror(errno),
              is_refused ? ". That needs the right to ptrace it: run seep as root, with "
                           "CAP_SYS_PTRACE, or set kernel.yama.ptrace_scope to 0"
                         : "");
}

LiveImage::LiveImage(const Target& target, Descriptor memory)
    : target_(target),
      memory_(std::move(memory)),
      page_map_(open(target.Path("pagemap").c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!page_map_)
    throw Error("cannot read the page map of {}: {}", target.Describe(), std::strerror(errno));
  LiveImage::Refresh();
}

// The open file reaches nothing once the process has ended or executed another program.
void LiveImage::CheckStillThere() const {
  if (regions_.empty() || PageEntries({0, PageBytes()}).empty())
    throw Error("{} has ended, or has no memory of its own", target_.Describe());
}

void LiveImage::Refresh() {
  ReadRegions();
  LiveImage::CheckStillThere();
  ClearResident();
  for (const Region& region : regions_) FindResident(region);
  ReadThreads();
  OpenModules();
}

void LiveImage::ReadRegions() {
  regions_.clear();
  missing_bytes_ = 0;
  std::istringstream lines(target_.Read("smaps"));
  Region* region = nullptr;
  for (std::string line; std::getline(lines, line);) {
    const auto bytes = [&] { return 1024 * std::stoull(line.substr(line.find(':') + 1)); };
    if (line.find('-') < line.find(' ')) {
      Region next = ParseRegion(line);
      // The kernel may list a range again if it changes between two reads.
      if (!regions_.empty()) next.start = std::max(next.start, regions_.back().end);
      const bool is_valid = next.size() > 0 && next.end < kAddressLimit;
      region = is_valid ? &regions_.emplace_back(std::move(next)) : nullptr;
    } else if (region != nullptr &&
               (line.starts_with("Rss:") || line.starts_with("Private_Huge"))) {
      region->resident += bytes();
    } else if (region != nullptr && line.starts_with("Swap:") && !region->is_shared) {
      missing_bytes_ += bytes();
    }
  }
}

std::vector<AddressRange> LiveImage::PresentRuns(const AddressRange& range,
                                                 uint64_t without) const {
  const uint64_t step = 8192 * PageBytes();
  std::vector<AddressRange> runs;
  for (uint64_t start = AlignDown(range.start, PageBytes()); start < range.end; start += step) {
    uint64_t page = start;
    for (const uint64_t entry : PageEntries({start, std::min(start + step, range.end)})) {
      const AddressRange part = range.Within({page, page + PageBytes()});
      page += PageBytes();
      if ((entry & (kPresent | without)) != kPresent) continue;
      if (runs.empty() || runs.back().end != part.start) runs.push_back(part);
      runs.back().end = part.end;
    }
  }
  return runs;
}

std::vector<AddressRange> LiveImage::SharedRuns() const {
  std::vector<AddressRange> shared;
  for (const Region& region : regions_) {
    if (!region.IsAnonymous()) continue;
    for (const AddressRange& run : ResidentRuns(region))
      std::ranges::copy(PresentRuns(run, kExclusive), std::back_inserter(shared));
  }
  return shared;
}

void LiveImage::FindResident(const Region& region) {
  // A sanitizer reserves terabytes, of which a few pages are resident.
  constexpr uint64_t kLargestSparse = uint64_t{1} << 40;
  if (region.resident == 0 || region.size() > kLargestSparse + 64 * region.resident) return;
  for (const AddressRange& run : PresentRuns(region)) AddResident(run);
}

std::vector<AddressRange> LiveImage::CurrentRuns(const AddressRange& range) const {
  constexpr uint64_t kLargestToAskAgain = uint64_t{16} << 30;
  return ResidentBytes(range) == range.size() || range.size() > kLargestToAskAgain
             ? ResidentRuns(range)
             : PresentRuns(range);
}

// For a thread that waits, the file has the number of the call and its arguments, if it is in one,
// and then the stack pointer and the program counter.
void LiveImage::ReadThreads() {
  threads_.clear();
  for (const int id : target_.Threads()) {
    ThreadState& thread = threads_.emplace_back();
    thread.name = target_.ThreadName(id);
    if (const std::optional<BlockedCall> call = ReadBlockedCall(id)) {
      thread.registers.assign(call->arguments.begin(), call->arguments.end());
      thread.stack_pointer = call->sp;
    }
  }
}

std::vector<uint64_t> LiveImage::PageEntries(const AddressRange& range) const {
  const uint64_t first = range.start / PageBytes();
  std::vector<uint64_t> entries(AlignUp(range.end, PageBytes()) / PageBytes() - first);
  const ssize_t bytes = pread(page_map_.get(), entries.data(), entries.size() * kWordBytes,
                              static_cast<off_t>(first * kWordBytes));
  entries.resize(std::max<ssize_t>(bytes, 0) / kWordBytes);
  return entries;
}

// process_vm_readv is the faster, but it pins the pages, and pinning one that is shared with a
// forked process makes a copy of it. /proc/PID/mem does not.
bool LiveImage::Copy(uint64_t address, std::span<std::byte> into, bool is_exclusive) const {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  return (is_exclusive &&
          syscall(kProcessVmReadv, target_.pid(), &local, 1, &remote, 1, 0) == std::ssize(into)) ||
         pread(memory_.get(), into.data(), into.size(), static_cast<off_t>(address)) ==
             std::ssize(into);
}

bool LiveImage::ReadRegion(const Region& region, uint64_t address,
                           std::span<std::byte> into) const {
  constexpr uint64_t kState = kPresent | kSwapped | kExclusive;
  const AddressRange wanted{address, address + into.size()};
  const uint64_t base = AlignDown(address, PageBytes());
  const std::vector<uint64_t> entries = PageEntries(wanted);
  bool is_whole = !entries.empty();
  for (size_t first = 0, end = 0; first < entries.size(); first = end) {
    const uint64_t state = entries[first] & kState;
    while (end < entries.size() && (entries[end] & kState) == state) ++end;
    const AddressRange run = wanted.Within({base + first * PageBytes(), base + end * PageBytes()});
    const std::span part = into.subspan(run.start - address, run.size());
    if ((state & kPresent) != 0) {
      is_whole &= Copy(run.start, part, (state & kExclusive) != 0);
    } else if ((state & kSwapped) != 0) {
      is_whole = false;
    } else if (region.HasFile()) {
      is_whole &= ReadFromFile(region, run.start, part);
    }
  }
  return is_whole;
}

Descriptor LiveImage::OpenFile(const Region& region) const {
  if (region.path.ends_with(kDeletedSuffix)) {
    // Only root may open a library that has been replaced.
    const std::string link = fmt::format("map_files/{:x}-{:x}", region.start, region.end);
    Descriptor file(open(target_.Path(link).c_str(), O_RDONLY | O_CLOEXEC));
    return file ? std::move(file) : Descriptor(open(target_.Path("exe").c_str(), O_RDONLY));
  }
  const Descriptor root = target_.OpenRoot();
  const ActingAs acting(target_);
  return OpenInRoot(root, region.path);
}

}  // namespace seep
