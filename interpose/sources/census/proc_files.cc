#include "interpose/sources/census/proc_files.h"

#include <fcntl.h>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep {

void ProcFiles::Open(bool in_host_table) {
  constexpr std::array kNames = {"statm", "status", "maps", "pagemap", "mem"};
  for (size_t file = 0; file < kCount; ++file) {
    // "self" is the main thread, and reads as empty once that has ended.
    for (const char* folder : {"/proc/thread-self/", "/proc/self/"}) {
      if (files_[file].Descriptor() >= 0) break;
      const auto path = FixedString<32>(folder).Append(kNames[file]);
      files_[file].Adopt(OpenFile(path.c_str(), O_RDONLY), in_host_table);
    }
  }
}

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
  return {resident * kPageBytes, TakeNumber(pages) * kPageBytes};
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
