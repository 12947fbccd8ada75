#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>
#include <utility>

#include "report/commands/commands.h"
#include "report/commands/exit_status.h"
#include "report/commands/held_recordings.h"
#include "report/commands/holder_watch.h"
#include "report/commands/leak_gate.h"
#include "report/commands/outside_recording.h"
#include "report/commands/run_verdict.h"
#include "report/console/messages.h"
#include "report/load/related_recordings.h"
#include "report/model/command_line.h"
#include "report/model/error.h"
#include "report/os/child_process.h"
#include "report/os/executable.h"
#include "report/process/attach/available_events.h"
#include "report/process/attach/idle_watch.h"
#include "report/process/attach/live_recording.h"
#include "report/process/launch/launch.h"
#include "report/process/launch/preload_check.h"
#include "report/process/target/descendants.h"
#include "report/read/recording/chunk_file.h"
#include "report/save/tool_chunks.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

int CannotRun(const std::string& name, int error) {
  const bool searched = error == ENOENT && name.find('/') == std::string::npos;
  PrintMessage(fmt::format("cannot run {}: {}", name,
                           searched ? "command not found" : std::strerror(error)));
  return error == ENOENT ? exit_status::kNotFound : exit_status::kNotExecutable;
}

// Finds the recording of the command's own process. The command may have executed another program,
// and so have recorded under another name.
std::optional<fs::path> FindOwnRecording(const Launch& launch, const fs::path& expected, int pid) {
  std::vector<fs::path> candidates{expected};
  if (!launch.NamesOneFile()) {
    const std::vector<fs::path> others =
        RecordingIndex().RelatedTo(expected.parent_path() / "", launch.run_id());
    candidates.insert(candidates.end(), others.begin(), others.end());
  }
  std::erase_if(candidates, [&](const fs::path& path) {
    const auto header = PeekHeader(path);
    // The pid in a file of its own name may be from another pid namespace.
    return !header || header->run_id != launch.run_id() ||
           (path != expected && std::cmp_not_equal(header->pid, pid));
  });
  if (candidates.empty()) return std::nullopt;
  return *std::ranges::max_element(candidates, {},
                                   [](const fs::path& path) { return fs::last_write_time(path); });
}

void WritePlaceholder(const fs::path& path, const RunOptions& options, const Launch& launch,
                      int pid, const std::string& reason) {
  const auto now =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch());
  WriteBlindRecording({.path = path,
                       .process = {.pid = pid,
                                   .run_id = launch.run_id(),
                                   .start_unix_seconds = now.count(),
                                   .program = FileName(options.command[0]),
                                   .command_line = SafeCommandLine(options.command)},
                       .blind_spots = {reason}});
}

// What `seep run` does beside the command.
class Watch {
 public:
  Watch(int pid, const Launch& launch, const RunOptions& options, const Criteria& criteria)
      : idle(Target(pid)),
        holders(Target(pid), options.analysis, criteria),
        recordings(launch.RecordingOf(FileName(options.command[0]), pid), launch.run_id()),
        descendants(Target(pid), true) {}

  void Poll() {
    recordings.Poll();
    NoteRecorded();
    descendants.Poll(std::chrono::seconds(5));
    idle.Poll();
    holders.Poll();
  }

  UnrecordedChildren FinalChildren() {
    NoteRecorded();
    descendants.Update();
    return descendants.Unrecorded();
  }

  IdleWatch idle;
  HolderWatch holders;
  HeldRecordings recordings;
  Descendants descendants;

 private:
  void NoteRecorded() {
    for (auto& [pid, member] : descendants.members())
      member.is_recorded |= recordings.HasRecording(member.inner_pid);
  }
};

// Symbolizes the recording, and saves the names in it if the process has gone.
Profile Complete(Recording recording, Symbolizer& symbolizer) {
  symbolizer.Symbolize(recording.profile);
  try {
    if (recording.profile.process.ending != Process::Ending::kStillRunning)
      AppendTrailer(recording);
  } catch (const Error& error) {
    recording.profile.warnings.push_back(
        {"names_not_saved", fmt::format("The function names could not be saved in the recording, "
                                        "so later reports need the same binaries: {}.",
                                        error.what())});
  }
  return std::move(recording.profile);
}

// Puts the recording of the program that a launcher started in place of the launcher's, since the
// user asked about that program.
void PreferLaunched(const Launch& launch, fs::path& recording) {
  if (!IsLauncher(ReadRecording(recording).profile.process)) return;
  const auto launched = FindLaunched(RecordingIndex().RelatedTo(recording, launch.run_id()));
  if (!launched) return;
  if (launch.NamesOneFile()) {
    fs::rename(*launched, recording);
  } else {
    fs::remove(std::exchange(recording, *launched));
  }
}

// Asks the child for a scan before a signal is passed on to it. A process that a signal kills
// cannot scan on its way out.
void ScanBeforeSignal(int pid) {
  try {
    const Target target(pid);
    if (auto recording = LiveRecording::Find(target)) recording->ScanReferences();
  } catch (const Error& error) {
    PrintMessage(error.what());
  }
}

void PrintVerdict(const RunOptions& options, const Launch& launch, fs::path path,
                  const ChildResult& child, Watch* watch, const Criteria& criteria,
                  LeakGate& gate) {
  const auto own_pid = PeekHeader(path).value().pid;
  RemoveShortLived(RecordingIndex().RelatedTo(path, launch.run_id()));
  PreferLaunched(launch, path);
  const bool is_own = PeekHeader(path).value().pid == own_pid;
  Recording recording = ReadRecording(path);
  recording.profile.process.leads_run = !is_own;
  if (is_own) recording.profile.process.termination = child.termination;
  if (watch != nullptr) {
    if (is_own) watch->holders.AddTo(recording.profile);
    recording.profile.children = watch->FinalChildren();
  }
  Symbolizer symbolizer(SearchPathsOf(options.analysis));
  Profile profile = Complete(std::move(recording), symbolizer);
  if (options.scans && !profile.HasRequestedScan() &&
      profile.process.ending == Process::Ending::kUnknown) {
    profile.warnings.push_back(
        {"scan_failed",
         "The process was killed before its memory could be scanned for references. While it "
         "runs, use seep snapshot --references."});
  }
  const auto complete = [&](const Profile& outline) -> std::optional<Profile> {
    if (!fs::exists(outline.path)) return std::nullopt;
    return Complete(ReadRecording(outline.path), symbolizer);
  };
  PrintRunVerdict(std::move(profile), criteria, complete, gate, std::cerr);
  if (options.report) ReportOnRecording(path, *options.report, options.analysis);
}

}  // namespace

int RunCommand(const RunOptions& options) {
  const Executable executable = FindExecutable(options.command[0]);
  if (executable.error != 0) return CannotRun(options.command[0], executable.error);
  const Criteria criteria = ReadCriteria(options.analysis);
  const std::string& events = options.variables.at(format::kEventVariable);
  RequireEvents(std::nullopt, OutsideEvents(events));
  if (options.report) CheckOutput(*options.report);
  const Launch launch({.program = FileName(options.command[0]),
                       .output = options.output,
                       .variables = options.variables,
                       .allocator = options.allocator,
                       .scans = options.scans,
                       .collects = options.scans || options.failing_bytes});
  const std::optional<std::string> obstacle = WhyNotPreloadable(executable.path);
  const bool samples_outside = obstacle && OutsideEvents(events) != EventSet{};
  if (obstacle && !samples_outside) PrintMessage("warning: " + *obstacle);

  if (!launch.earlier().empty())
    PrintMessage(fmt::format("the earlier recording is now {}.", launch.earlier().string()));

  std::optional<Watch> watch;
  std::optional<OutsideRecording> outside;
  const auto poll = [&](int pid) {
    if (!watch && samples_outside) {
      try {
        outside.emplace(Target(pid), events, options.variables.at(format::kFrequencyVariable));
      } catch (const Error& error) {
        PrintMessage(error.what());
      }
    }
    if (!watch) watch.emplace(pid, launch, options, criteria);
    watch->Poll();
  };
  const auto before_ending = [&](int pid) {
    if (!options.scans) return;
    ScanBeforeSignal(pid);
    if (watch) watch->holders.LookNow();
  };
  const ChildResult child = RunChild(
      executable.path, options.command, [&] { launch.Prepare(!obstacle); }, before_ending, poll);
  if (child.exec_error != 0) return CannotRun(executable.path, child.exec_error);

  // From here on, only the gate may change the exit status.
  std::signal(SIGPIPE, SIG_IGN);
  LeakGate gate(options.failing_bytes);
  try {
    const fs::path expected = launch.RecordingOf(FileName(options.command[0]), child.pid);
    if (watch && watch->recordings.Restore())
      PrintMessage("the recording was deleted during the run, and has been written again.");
    if (expected.has_parent_path()) fs::create_directories(expected.parent_path());
    if (outside && obstacle)
      outside->Save(expected, launch.run_id(), Process::Ending::kExited, *obstacle);
    const std::optional<fs::path> found = FindOwnRecording(launch, expected, child.pid);
    if (!found) {
      WritePlaceholder(
          expected, options, launch, child.pid,
          obstacle.value_or(
              "The command left no recording. It ended before libseep.so started, or that was "
              "not loaded into it, or the file was deleted."));
    }
    PrintVerdict(options, launch, found.value_or(expected), child, watch ? &*watch : nullptr,
                 criteria, gate);
  } catch (const std::exception& error) {
    PrintMessage(error.what());
    gate.NoteNoVerdict();
  }
  if (child.termination.signal == SIGSYS) {
    PrintMessage(
        "SIGSYS comes from a seccomp filter. If the command runs well without seep, the filter "
        "must allow seep's system calls, which docs/limits.md lists.");
  }
  const int gate_status = gate.Conclude();
  if (child.termination.signal != 0) return exit_status::kFirstSignal + child.termination.signal;
  return child.termination.exit_status != 0 ? child.termination.exit_status : gate_status;
}

}  // namespace seep
