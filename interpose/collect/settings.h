// What the user has asked of a recording. Only the host's threads may read the environment into
// these, since an invalid value is reported on standard error.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/format/events.h"
#include "interpose/format/pools.h"

namespace seep {

// The settings that the first sample needs. They are read inside the process's first malloc.
struct SamplingSettings {
  // The values as the user typed them. An empty one stands for the default.
  struct Typed {
    std::string_view interval;
    std::string_view max_memory;
    std::string_view events;
    std::string_view frequency;
    std::string_view seed;

    static Typed FromEnvironment();
  };

  static constexpr uint32_t kFinestAdaptiveInterval = 16 << 10;
  static constexpr uint64_t kMemoryForDetail = uint64_t{8} << 30;

  // Returns nothing, and prints why, if a value is invalid.
  static std::optional<SamplingSettings> Parse(const Typed& typed);

  // An interval finer than the adaptive one is a request for detail, and gets the space for it.
  bool WantsDetail() const { return interval && *interval < kFinestAdaptiveInterval; }

  std::optional<uint64_t> interval;
  std::optional<uint64_t> max_memory;
  std::optional<uint64_t> seed;
  format::EventSet events;
  uint64_t period_nanos = 0;
};

enum class Destination : uint8_t {
  kFile,
  kMemory,   // a file in memory, which the tool that has attached copies
  kNowhere,  // only the tables are kept, for the stand-ins of gperftools
};

// The settings that are needed from the first tick on. A number that is 0 stands for the default.
struct OutputSettings {
  struct Snapshots {
    uint64_t period_nanos = 0;
    uint64_t growth_bytes = 0;
    uint64_t keep = 0;
    int signal = 0;
  };

  // An attached recording takes the defaults, since its host may be changing the environment.
  void Read(Destination new_destination, std::string_view new_output);

  bool IsAttached() const { return destination == Destination::kMemory; }
  bool HasFile() const { return destination != Destination::kNowhere; }

  Destination destination = Destination::kFile;
  bool scans_at_end = false;
  bool forbids_automatic_scans = false;
  bool forces_collections = false;
  bool keeps_short = false;
  uint64_t max_file_bytes = 0;
  uint64_t max_folder_bytes = 0;
  Snapshots snapshots;
  FixedString<512> cgroup_root;
  FixedString<format::PoolFunctions::kLongestText + 1> pool;  // as ParsePool() takes it
  Path output;  // a pattern for the file's name; if attached, where the tool copies to
};

}  // namespace seep
