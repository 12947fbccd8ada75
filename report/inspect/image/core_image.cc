#include "report/inspect/image/core_image.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/procfs.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <memory>

#include "interpose/format/command_line.h"
#include "report/model/error.h"

namespace seep {
namespace {

constexpr uint32_t kFileNote = 0x46494c45;  // NT_FILE, which the headers of glibc 2.12 lack

template <typename Value>
bool Take(std::string_view& bytes, Value& value) {
  if (bytes.size() < sizeof value) return false;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

bool IsValid(const AddressRange& range) {
  return range.size() > 0 && range.end < kAddressLimit &&
         (range.start | range.end) % kSmallestPageBytes == 0;
}

// Sorts the ranges, and drops those that overlap an earlier one.
template <typename Range>
void KeepApart(std::vector<Range>& ranges) {
  std::ranges::stable_sort(ranges, {}, &Range::start);
  std::vector<Range> kept;
  for (Range& range : ranges) {
    if (kept.empty() || kept.back().end <= range.start) kept.push_back(std::move(range));
  }
  ranges = std::move(kept);
}

}  // namespace

bool IsCoreFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Elf64_Ehdr header{};
  return pread(file.get(), &header, sizeof header, 0) > 0 &&
         std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_CORE;
}

CoreImage::CoreImage(std::string path, std::string sysroot)
    : path_(std::move(path)),
      sysroot_(std::move(sysroot)),
      file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0)
    throw Error("cannot read {}: {}", path_, std::strerror(errno));
  file_bytes_ = status.st_size;
  written_unix_seconds_ = static_cast<double>(status.st_mtime);
  ReadHeaders();
  JoinFilesToRegions();
  FindResident();
  if (ResidentBytes({0, kAddressLimit}) == 0)
    throw Error("{} holds no memory: it is damaged, or was cut off, as by ulimit -c", path_);
  OpenModules();
}

void CoreImage::ReadHeaders() {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file_.get(), ELF_C_READ, nullptr),
                                                elf_end);
  GElf_Ehdr header;
  if (elf == nullptr || gelf_getehdr(elf.get(), &header) == nullptr)
    throw Error(
        "{} is not a core file. If it is compressed, unpack it first, as coredumpctl dump does",
        path_);
  if (header.e_type != ET_CORE) {
    throw Error("{} is a program or a library, not a core file: give the pid of a process", path_);
  }
  const auto* machine = std::ranges::find(kMachines, header.e_machine, &Machine::elf_machine);
  if (machine == kMachines.end() || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error("{} is not of a 64-bit process on x86-64 or AArch64, so seep cannot read it",
                path_);
  }
  machine_ = *machine;

  // Each byte of the file serves once, which bounds the work by its size.
  uint64_t unspent = file_bytes_;
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
    const uint64_t stored =
        std::min(segment.p_filesz, file_bytes_ - std::min(file_bytes_, segment.p_offset));
    if (stored > unspent) throw Error("{} is damaged: its segments overlap", path_);
    unspent -= stored;
    const AddressRange range{segment.p_vaddr, segment.p_vaddr + segment.p_memsz};
    if (segment.p_type == PT_LOAD && IsValid(range) && segment.p_offset < kAddressLimit) {
      regions_.push_back({range, (segment.p_flags & PF_R) != 0, (segment.p_flags & PF_W) != 0,
                          (segment.p_flags & PF_X) != 0});
      const uint64_t dumped = std::min(segment.p_filesz, range.size());
      if (dumped > 0) segments_.push_back({{range.start, range.start + dumped}, segment.p_offset});
      if (regions_.back().is_writable) missing_bytes_ += dumped - std::min(dumped, stored);
    }
    Elf_Data* notes = segment.p_type != PT_NOTE
                          ? nullptr
                          : elf_getdata_rawchunk(elf.get(), static_cast<int64_t>(segment.p_offset),
                                                 stored, ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, name = 0, content = 0;
         notes != nullptr && (at = gelf_getnote(notes, at, &note, &name, &content)) != 0;) {
      ReadNote(note.n_type, {static_cast<const char*>(notes->d_buf) + content, note.n_descsz});
    }
  }
  KeepApart(regions_);
  KeepApart(segments_);
}

void CoreImage::ReadNote(uint32_t type, std::string_view content) {
  // The two notes differ between CPUs only in the registers.
  constexpr size_t kFirstRegister = offsetof(elf_prstatus, pr_reg);
  if (type == NT_PRSTATUS &&
      content.size() >= kFirstRegister + machine_.register_count * kWordBytes) {
    std::vector<uint64_t> registers(machine_.register_count);
    std::memcpy(registers.data(), &content[kFirstRegister], registers.size() * kWordBytes);
    threads_.push_back(
        {.stack_pointer = registers[machine_.stack_pointer], .registers = registers});
  }
  if (elf_prpsinfo info{}; type == NT_PRPSINFO && Take(content, info)) {
    process_.pid = info.pr_pid;
    process_.program =
        format::SafeThreadName({info.pr_fname, strnlen(info.pr_fname, sizeof info.pr_fname)}, true);
  }
  if (type == kFileNote) ReadFileNote(content);
}

// The note has a count, the size of a page, each mapping's range and first page, and their paths.
void CoreImage::ReadFileNote(std::string_view content) {
  std::array<uint64_t, 2> head{};
  std::array<uint64_t, 3> row{};
  if (!Take(content, head) || head[0] > content.size() / sizeof row) return;
  std::string_view paths = content.substr(head[0] * sizeof row);
  for (uint64_t index = 0; index < head[0] && Take(content, row); ++index) {
    const std::string_view path = paths.substr(0, paths.find('\0'));
    paths.remove_prefix(std::min(paths.size(), path.size() + 1));
    Region region{{row[0], row[1]}, true};
    region.path = path;
    region.offset = row[2] * head[1] % kAddressLimit;
    if (IsValid(region) && region.HasFile()) mapped_files_.push_back(std::move(region));
  }
}

// gcore has no segment for a mapping that it leaves out.
void CoreImage::JoinFilesToRegions() {
  KeepApart(mapped_files_);
  for (Region& region : regions_) {
    const auto file = std::ranges::upper_bound(mapped_files_, region.start, {}, &Region::end);
    if (file == mapped_files_.end() || !file->Contains(region.start)) continue;
    region.path = file->path;
    region.offset = file->offset + region.start - file->start;
    // A core file does not say what is shared, but these are how the kernel names such memory.
    for (const char* start : {"/dev/zero", "/SYSV", "/dev/shm/", "/memfd:"})
      region.is_shared |= region.path.starts_with(start);
  }
  std::ranges::move(mapped_files_, std::back_inserter(regions_));
  KeepApart(regions_);
}

// A core file does not say which pages were resident. One that was never touched is all zeroes.
void CoreImage::FindResident() {
  constexpr std::array<std::byte, kSmallestPageBytes> kZeroes{};
  std::vector<std::byte> pages(64 * kSmallestPageBytes);
  for (const Segment& segment : segments_) {
    for (uint64_t at = 0; at < segment.size(); at += pages.size()) {
      const ssize_t count =
          pread(file_.get(), pages.data(), std::min<uint64_t>(pages.size(), segment.size() - at),
                static_cast<off_t>(segment.offset + at));
      if (count <= 0) break;
      for (uint64_t page = 0; std::cmp_less_equal(page + kSmallestPageBytes, count);
           page += kSmallestPageBytes) {
        if (std::memcmp(&pages[page], kZeroes.data(), kSmallestPageBytes) != 0)
          AddResident({segment.start + at + page, segment.start + at + page + kSmallestPageBytes});
      }
    }
  }
  for (Region& region : regions_) region.resident = ResidentBytes(region);
}

bool CoreImage::ReadRegion(const Region& region, uint64_t address,
                           std::span<std::byte> into) const {
  const auto segment = std::ranges::upper_bound(segments_, address, {}, &Segment::end);
  if (segment != segments_.end() && segment->Contains(address)) {
    const size_t stored = std::min<uint64_t>(into.size(), segment->end - address);
    const auto offset = static_cast<off_t>(segment->offset + address - segment->start);
    if (std::cmp_not_equal(pread(file_.get(), into.data(), stored, offset), stored)) return false;
    address += stored;
    into = into.subspan(stored);
  }
  return into.empty() || !region.HasFile() || ReadFromFile(region, address, into);
}

// The core file chooses the path, so only a regular file is opened.
Descriptor CoreImage::OpenFile(const Region& region) const {
  std::string recorded = region.path;
  if (recorded.ends_with(kDeletedSuffix)) recorded.resize(recorded.size() - kDeletedSuffix.size());
  for (const std::string& path : {sysroot_ + recorded, recorded}) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
  return {};
}

}  // namespace seep
