#include "interpose/sources/census/proc_files.h"

#include <fcntl.h>

#include <algorithm>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep {

int ProcFiles::Descriptor(File file) {
  constexpr std::array kNames = {"statm", "status", "maps", "pagemap", "mem"};
  // "self" is the main thread, and reads as empty once that has ended.
  for (const char* folder : {"/proc/thread-self/", "/proc/self/"}) {
    if (const int descriptor = files_[file].Descriptor(); descriptor >= 0) return descriptor;
    const auto path = FixedString<32>(folder).Append(kNames[file]);
    files_[file].Adopt(OpenFile(path.c_str(), O_RDONLY), in_host_table_);
  }
  return files_[file].Descriptor();
}

void ProcFiles::OpenAll() {
  for (int file = 0; file < kCount; ++file) Descriptor(static_cast<File>(file));
}

bool ProcFiles::WasAnyTaken() { return std::ranges::any_of(files_, &HeldFile::WasTaken); }

void ProcFiles::Close() {
  for (HeldFile& file : files_) file.Close();
}

void ProcFiles::DropAfterFork() {
  for (HeldFile& file : files_) file.DropAfterFork();
}

ProcFiles::Resident ProcFiles::ReadResident() {
  std::array<char, 128> buffer{};
  std::string_view pages = ReadStart(Descriptor(kStatm), buffer);
  TakeNumber(pages);  // the size of the address space
  const uint64_t resident = TakeNumber(pages);
  return {resident * PageBytes(), TakeNumber(pages) * PageBytes()};
}

bool ProcFiles::HasPagesInSwap() {
  std::array<char, 4096> buffer{};
  return NumberAfter(ReadStart(Descriptor(kStatus), buffer), "VmSwap:") != 0;
}

uint64_t NumberAfter(std::string_view text, std::string_view label) {
  while (!text.empty()) {
    const std::string_view line = TakeUntil(text, '\n');
    if (!line.starts_with(label)) continue;
    std::string_view value = From(line, line.find_first_not_of(" \t", label.size()));
    return TakeNumber(value);
  }
  return 0;
}

}  // namespace seep
