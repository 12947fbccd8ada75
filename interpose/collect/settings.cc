#include "interpose/collect/settings.h"

#include <new>

#include "interpose/base/environment.h"
#include "interpose/format/environment.h"
#include "interpose/format/signal_names.h"

namespace seep {
namespace {

using namespace format;

// An empty text is valid, and leaves no value.
template <typename Value, typename Parse>
bool ParseOrRefuse(std::string_view text, Parse parse, std::optional<Value>& value,
                   const char* variable, std::string_view expected) {
  if (text.empty()) return true;
  value = parse(text);
  if (!value)
    PrintError({"not recording: ", variable, " is \"", text, "\", which is not ", expected});
  return value.has_value();
}

OutputSettings::Snapshots ReadSnapshotSettings() {
  const double period =
      ReadSetting(kSnapshotEveryVariable, ParseDuration, "a duration, such as 10m");
  return {.period_nanos = static_cast<uint64_t>(period * kSecond),
          .growth_bytes = ReadSetting(kSnapshotGrowthVariable, ParseSize, "a size, such as 100M"),
          .keep = ReadSetting(kSnapshotKeepVariable, ParseCount, "a whole number of at least 1"),
          .signal = ReadSetting(kSnapshotSignalVariable, ParseSignal,
                                "a free signal, such as USR1 or RTMIN+1")};
}

}  // namespace

SamplingSettings::Typed SamplingSettings::Typed::FromEnvironment() {
  return {GetVariable(kIntervalVariable), GetVariable(kMaxMemoryVariable),
          GetVariable(kEventVariable), GetVariable(kFrequencyVariable), GetVariable(kSeedVariable)};
}

std::optional<SamplingSettings> SamplingSettings::Parse(const Typed& typed) {
  SamplingSettings settings;
  std::optional<EventSet> events;
  std::optional<uint64_t> frequency;
  const bool is_valid =
      ParseOrRefuse(typed.interval, ParseInterval, settings.interval, kIntervalVariable,
                    kExpectedInterval) &&
      ParseOrRefuse(typed.max_memory, ParseMaxMemory, settings.max_memory, kMaxMemoryVariable,
                    kExpectedMaxMemory) &&
      ParseOrRefuse(typed.events, ParseEvents, events, kEventVariable, kExpectedEvents) &&
      ParseOrRefuse(typed.frequency, ParseFrequency, frequency, kFrequencyVariable,
                    kExpectedFrequency) &&
      ParseOrRefuse(typed.seed, ParseCount, settings.seed, kSeedVariable,
                    "a number from 1 to 4294967296");
  settings.events = events.value_or(kDefaultEvents);
  settings.period_nanos = kSecond / frequency.value_or(kDefaultFrequency);
  return is_valid ? std::optional(settings) : std::nullopt;
}

void OutputSettings::Read(Destination new_destination, std::string_view new_output) {
  new (this) OutputSettings;
  destination = new_destination;
  output.Append(new_output.empty() ? kDefaultOutput : new_output);
  if (destination == Destination::kFile && new_output.ends_with(kJfrExtension)) {
    output.Truncate(new_output.size() - kJfrExtension.size()).Append(kExtension);
    PrintError({"recording into ", output.view(), ", from which seep report -o ", new_output,
                " makes the JFR file"});
  }
  const std::string_view root = IsAttached() ? "" : GetVariable(kCgroupRootVariable);
  cgroup_root.Append(root.empty() ? "/sys/fs/cgroup" : root);
  if (IsAttached()) return;

  max_file_bytes = ReadSetting(kMaxFileSizeVariable, ParseMaxFileSize, kExpectedMaxFileSize);
  max_folder_bytes =
      ReadSetting(kMaxFolderSizeVariable, ParseMaxFolderSize, kExpectedMaxFolderSize);
  keeps_short = ReadSetting(kKeepShortVariable, ParseSwitch, kExpectedSwitch);
  scans_at_end = ReadSetting(kReferencesVariable, ParseSwitch, kExpectedSwitch);
  forbids_automatic_scans = ParseSwitch(GetVariable(kReferencesVariable)) == false;
  forces_collections = ReadSetting(kCollectVariable, ParseSwitch, kExpectedSwitch);
  if (HasFile()) snapshots = ReadSnapshotSettings();
  const auto is_pool = [](std::string_view text) {
    return ParsePool(text) ? std::optional(true) : std::nullopt;
  };
  if (ReadSetting(kPoolVariable, is_pool, kExpectedPool)) pool.Append(GetVariable(kPoolVariable));
}

}  // namespace seep
