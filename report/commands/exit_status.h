// The statuses that seep exits with, which scripts rely on.
#pragma once

#include <array>
#include <string_view>

namespace seep::exit_status {

inline constexpr int kFailure = 1;
inline constexpr int kUsageError = 2;
inline constexpr int kLeak = 23;  // as LeakSanitizer's
inline constexpr int kNoVerdict = 24;
// These three are the statuses that a shell uses.
inline constexpr int kNotExecutable = 126;
inline constexpr int kNotFound = 127;
inline constexpr int kFirstSignal = 128;

struct Meaning {
  std::string_view status;
  std::string_view text;
};

inline constexpr auto kMeanings = std::to_array<Meaning>({
    {"0", "Success, whatever the verdict"},
    {"1", "A file could not be read or written, or a process not be found or entered"},
    {"2", "The command line is wrong"},
    {"23, 24", "With --fail-on-leak: there is a leak, or no verdict"},
    {"126, 127", "run could not execute the command, or did not find it"},
    {"any", "run: the command's own status, or 128 plus the signal that killed it"},
});

}  // namespace seep::exit_status
