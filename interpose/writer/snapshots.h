// The snapshots that a process takes of itself: when they are due, what they are called, and which
// are kept. Only the worker uses this.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/collect/process_info.h"
#include "interpose/collect/settings.h"

namespace seep {

class Snapshots {
 public:
  Snapshots(const ProcessInfo& process, const OutputSettings::Snapshots& settings)
      : process_(process), settings_(settings) {}

  // Returns the reason for taking one now, or nothing.
  std::string_view Due(uint64_t heap_bytes, uint64_t resident_bytes);

  // Writes the file whole or not at all. Without `path` it is the next numbered one beside the
  // recording. Returns 0 or an errno.
  int Save(std::string_view path, std::string_view recording, std::string_view chunks);

  void RestartAfterFork() { last_number_ = periods_ = 0; }

 private:
  Path& NumberedStem(std::string_view recording);
  const char* NumberedPath(std::string_view recording, uint64_t number);
  uint64_t HighestNumber(std::string_view recording);
  int WriteWhole(std::string_view chunks);

  const ProcessInfo& process_;
  const OutputSettings::Snapshots& settings_;
  uint64_t last_number_ = 0;
  uint64_t periods_ = 0;
  uint64_t heap_peak_ = 0;
  uint64_t resident_peak_ = 0;
  Path target_;
  Path temporary_;
};

}  // namespace seep
