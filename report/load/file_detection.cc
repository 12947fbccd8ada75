#include "report/load/file_detection.h"

#include <elf.h>

#include <algorithm>
#include <filesystem>

#include "interpose/format/quantity.h"
#include "report/model/escaping.h"
#include "report/read/import/collapsed_reader.h"
#include "report/read/import/cpu_profile_reader.h"
#include "report/read/import/dump_series.h"
#include "report/read/import/heap_dump.h"
#include "report/read/import/java_heap_profile.h"
#include "report/read/import/pprof_reader.h"
#include "report/read/jfr/jfr_reader.h"
#include "report/read/limits.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

struct UnsupportedFormat {
  std::string_view start;
  std::string_view explanation;
};

// These are files that users are likely to try, and that seep cannot read.
constexpr auto kUnsupportedFormats = std::to_array<UnsupportedFormat>({
    {"\xFF\xFE", "is UTF-16 text: save it as UTF-8"},
    {"\xFE\xFF", "is UTF-16 text: save it as UTF-8"},
    {"\x28\xB5\x2F\xFD",
     "is compressed with zstd. If it is heaptrack's, convert it with heaptrack_print "
     "--flamegraph-cost-type leaked -F stacks.txt; otherwise unpack it"},
    {"PERFILE2",
     "is perf's data: turn it into collapsed stacks with perf script report stackcollapse"},
    {"--- contention", "is a contention profile as text: convert it with pprof -proto"},
    {"JAVA PROFILE",
     "is a dump of the Java heap (hprof), which seep does not read. Open it in a heap analyzer "
     "such as Eclipse MAT"},
});

std::string_view FromFirstWord(std::string_view start) {
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  return start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
}

// heaptrack begins with "v", its own version and that of its format.
bool IsOfHeaptrack(std::string_view start) {
  TextCursor line(start.substr(0, start.find('\n')));
  uint64_t number = 0;
  return start.starts_with("v ") && line.Skip("v") && line.Hexadecimal(number) &&
         line.Hexadecimal(number) && line.rest().empty();
}

// Throws Error if the file is a program, a library or a core file.
void RefuseElf(const std::string& path, std::string_view start) {
  Elf64_Ehdr header{};
  if (!start.starts_with(ELFMAG)) return;
  start.copy(reinterpret_cast<char*>(&header), sizeof(header));
  if (header.e_type == ET_CORE)
    throw Error("{} is a core file. To see what its memory holds, run: seep inspect {}", path,
                ShellQuoted(path));
  throw Error(
      "{} is a program or a library, not a recording. To record it, use seep run. To read heap "
      "dumps, give only the dumps: seep finds the program by itself",
      path);
}

// Returns whether the file starts with control bytes, as the tags and lengths of a pprof file are.
bool HasControlBytes(std::string_view start) {
  return std::ranges::any_of(start.substr(0, 32), [](unsigned char c) { return c < '\t'; });
}

}  // namespace

std::vector<Profile> ReadFiles(const std::vector<std::string>& paths,
                               const std::function<void(const std::string& path)>& on_next,
                               std::optional<EventSet> events) {
  std::vector<Profile> profiles;
  DumpSeries dumps;
  for (const std::string& path : paths) {
    if (on_next) on_next(path);
    if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
      throw Error("cannot read {0}: Is a directory. Give the files in it, as in {0}/*", path);
    }
    if (std::error_code absent;
        format::ParseCount(path) && !std::filesystem::exists(path, absent)) {
      throw Error(
          "there is no file {0}. If that is a pid, give its recording, which is named like "
          "PROGRAM.{0}.seep, or use seep top {0}",
          path);
    }
    InputFile file(path);
    const std::string_view start = file.Start();
    for (const UnsupportedFormat& unsupported : kUnsupportedFormats) {
      if (start.starts_with(unsupported.start)) throw Error("{} {}", path, unsupported.explanation);
    }
    RefuseElf(path, start);
    if (IsOfHeaptrack(start)) {
      throw Error(
          "{} is heaptrack's: convert it with heaptrack_print --flamegraph-cost-type leaked "
          "-F stacks.txt",
          path);
    }
    if (start.empty())
      throw Error("{} is empty, so it is not a seep recording or a dump{}", path,
                  paths.size() > 1 ? ": leave it out" : "");
    try {
      if (LooksLikeHeapDump(FromFirstWord(start))) {
        dumps.Add(file);
      } else if (LooksLikeJavaHeapProfile(FromFirstWord(start))) {
        profiles.push_back(ReadJavaHeapProfile(file));
      } else if (LooksLikeJfr(start)) {
        profiles.push_back(ReadJfr(file));
      } else if (LooksLikeCpuProfile(start)) {
        profiles.push_back(ReadCpuProfile(file));
      } else if (LooksLikeRecording(start)) {
        Profile profile = ReadRecording(file).profile;
        std::error_code absent;
        const bool is_read_again = paths.size() > 1 && !profile.snapshot_reason &&
                                   std::filesystem::is_regular_file(path, absent);
        profiles.push_back(is_read_again ? OutlineOf(profile) : std::move(profile));
      } else {
        profiles.push_back(HasControlBytes(start) ? ReadPprof(file) : ReadCollapsed(file, events));
      }
    } catch (const Limit& limit) {
      limit.Refuse(path);
    }
  }
  std::ranges::move(dumps.Finish(), std::back_inserter(profiles));
  return profiles;
}

}  // namespace seep
