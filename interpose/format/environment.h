// The variables through which the user and `seep run` configure the guest.
#pragma once

#include <string_view>

#include "interpose/format/quantity.h"

namespace seep::format {

inline constexpr const char* kOutputVariable = "SEEP_OUTPUT";
inline constexpr const char* kIntervalVariable = "SEEP_INTERVAL";
inline constexpr const char* kEventVariable = "SEEP_EVENT";
inline constexpr const char* kFrequencyVariable = "SEEP_FREQUENCY";
inline constexpr const char* kSeedVariable = "SEEP_SEED";
inline constexpr const char* kPoolVariable = "SEEP_POOL";
inline constexpr const char* kReferencesVariable = "SEEP_REFERENCES";
inline constexpr const char* kCollectVariable = "SEEP_COLLECT";
inline constexpr const char* kMaxMemoryVariable = "SEEP_MAX_MEMORY";
inline constexpr const char* kMaxFileSizeVariable = "SEEP_MAX_FILE_SIZE";
inline constexpr const char* kMaxFolderSizeVariable = "SEEP_MAX_FOLDER_SIZE";
inline constexpr const char* kKeepShortVariable = "SEEP_KEEP_SHORT";
inline constexpr const char* kCommandLineVariable = "SEEP_COMMAND_LINE";
inline constexpr const char* kCgroupRootVariable = "SEEP_CGROUP_ROOT";
inline constexpr const char* kSnapshotEveryVariable = "SEEP_SNAPSHOT_EVERY";
inline constexpr const char* kSnapshotGrowthVariable = "SEEP_SNAPSHOT_GROWTH";
inline constexpr const char* kSnapshotSignalVariable = "SEEP_SNAPSHOT_SIGNAL";
inline constexpr const char* kSnapshotKeepVariable = "SEEP_SNAPSHOT_KEEP";
inline constexpr unsigned kDefaultSnapshotsKept = 10;

// This is the default cap on seep's memory, and on a recording's file.
inline constexpr uint64_t kDefaultCap = 64 << 20;

inline constexpr uint64_t kMaxInterval = uint64_t{1} << 30;
inline constexpr const char* kExpectedInterval = "a size from 0 to 1G, such as 512k or 1MiB";
constexpr std::optional<uint64_t> ParseInterval(std::string_view text) {
  return ParseSize(text) <= kMaxInterval ? ParseSize(text) : std::nullopt;
}

inline constexpr const char* kExpectedMaxMemory = "a size of at least 16M, such as 256M";
constexpr std::optional<uint64_t> ParseMaxMemory(std::string_view text) {
  return ParseSize(text) >= 16U << 20 ? ParseSize(text) : std::nullopt;
}

inline constexpr const char* kExpectedMaxFileSize = "a size from 64k to 1G, such as 16M";
constexpr std::optional<uint64_t> ParseMaxFileSize(std::string_view text) {
  return ParseSize(text) >= 64U << 10 && ParseSize(text) <= 1U << 30 ? ParseSize(text)
                                                                     : std::nullopt;
}

inline constexpr uint64_t kDefaultFolderCap = 1 << 30;
inline constexpr const char* kExpectedMaxFolderSize = "a size of at least 64k, such as 10G";
constexpr std::optional<uint64_t> ParseMaxFolderSize(std::string_view text) {
  return ParseSize(text) >= 64U << 10 ? ParseSize(text) : std::nullopt;
}

inline constexpr const char* kExpectedSwitch = "1, true, yes or on, or 0, false, no or off";

constexpr std::optional<bool> ParseSwitch(std::string_view text) {
  constexpr std::array<std::string_view, 8> kWords = {"0", "false", "no",  "off",
                                                      "1", "true",  "yes", "on"};
  for (size_t at = 0; at < kWords.size(); ++at) {
    TypedText typed(text);
    typed.SkipBlanks();
    if (typed.Take(kWords[at]) && typed.AtEnd()) return at >= kWords.size() / 2;
  }
  return std::nullopt;
}

// Internal, and inherited by every process of a run: "RUN_ID:TOOL:PID:PROGRAM/FOLDER". TOOL is the
// pid of `seep run` or else 0, PID is the first process, PROGRAM what it last executed (empty at
// first), and /FOLDER where it started.
inline constexpr const char* kRunVariable = "SEEP_RUN";
// Internal too: the process that writes to CPUPROFILE and HEAPPROFILE without adding its pid.
inline constexpr const char* kProfileOwnerVariable = "SEEP_PROFILE_OWNER";

inline constexpr std::string_view kExtension = ".seep";
inline constexpr std::string_view kJfrExtension = ".jfr";
inline constexpr std::string_view kDefaultOutput = "%n.%p.seep";

// Passes the pieces of a recording's name to `append`. %p is the pid, %n the program, %% a percent
// sign. With `make_unique`, a pattern without %p gets the pid before its extension.
template <typename Append>
constexpr void ExpandOutput(std::string_view pattern, std::string_view program,
                            std::string_view pid, bool make_unique, Append append) {
  const bool has_extension = pattern.ends_with(kExtension);
  if (has_extension) pattern.remove_suffix(kExtension.size());
  while (!pattern.empty()) {
    const char code = pattern.size() > 1 && pattern[0] == '%' ? pattern[1] : '\0';
    const bool is_code = code == 'p' || code == 'n' || code == '%';
    append(code == 'p' ? pid : code == 'n' ? program : std::string_view(pattern.data(), 1));
    make_unique &= code != 'p';
    pattern.remove_prefix(is_code ? 2 : 1);
  }
  if (make_unique) {
    append(".");
    append(pid);
  }
  if (has_extension || make_unique) append(kExtension);
}

}  // namespace seep::format
