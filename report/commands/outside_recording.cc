#include "report/commands/outside_recording.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstring>

#include "report/model/command_line.h"
#include "report/model/error.h"
#include "report/save/recording_file.h"
#include "report/save/snapshot_encoder.h"

namespace seep {

EventSet OutsideEvents(const std::string& events) {
  return format::ParseEvents(events).value_or(EventSet{}) &
         EventsWhere([](const EventInfo& info) { return info.counter.has_value(); });
}

OutsideRecording::OutsideRecording(const Target& target, const std::string& events,
                                   const std::string& frequency)
    : process_{.pid = target.pid(),
               .start_unix_seconds = std::chrono::duration<double>(
                                         std::chrono::system_clock::now().time_since_epoch())
                                         .count(),
               .program = target.ProgramName(),
               .command_line = SafeCommandLine(target.CommandLine())},
      missing_(format::ParseEvents(events).value_or(EventSet{}) - OutsideEvents(events)),
      sampler_(target, OutsideEvents(events),
               format::ParseFrequency(frequency).value_or(format::kDefaultFrequency)) {}

void OutsideRecording::Save(const std::filesystem::path& path, uint64_t run_id,
                            Process::Ending ending, const std::string& obstacle) {
  Profile profile = sampler_.Finish();
  profile.process = process_;
  profile.process.run_id = run_id;
  profile.process.ending = ending;
  if (missing_ != EventSet{}) {
    profile.warnings.push_back({"event_missing", fmt::format("{} could not be recorded. {}",
                                                             EventsText(missing_), obstacle)});
  }
  const std::string bytes = EncodeSnapshot(profile);
  errno = ENOSPC;  // a short write sets none
  if (write(CreateRecording(path).get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw Error("cannot write the recording {}: {}", path.string(), std::strerror(errno));
}

}  // namespace seep
