#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>
#include <utility>

#include "report/commands/commands.h"
#include "report/commands/exit_status.h"
#include "report/commands/holder_watch.h"
#include "report/commands/leak_gate.h"
#include "report/console/messages.h"
#include "report/load/related_recordings.h"
#include "report/model/error.h"
#include "report/os/child_process.h"
#include "report/os/executable.h"
#include "report/process/attach/idle_watch.h"
#include "report/process/attach/live_recording.h"
#include "report/process/launch/launch.h"
#include "report/process/launch/preload_check.h"
#include "report/read/recording/chunk_file.h"
#include "report/save/tool_chunks.h"
#include "report/write/text/text.h"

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
        FindRelatedRecordings(expected.parent_path() / "", launch.run_id());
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
                                   .command_line = options.command},
                       .blind_spots = {reason}});
}

// Reads and symbolizes the recording, and saves the names in it if the process has gone.
Profile Complete(const fs::path& path, const std::optional<Termination>& termination,
                 HolderWatch* holders, Symbolizer& symbolizer) {
  Recording recording = ReadRecording(path);
  if (holders != nullptr) holders->AddTo(recording.profile);
  recording.profile.process.termination = termination;
  symbolizer.Symbolize(recording.profile);
  try {
    if (recording.profile.process.ending != Process::Ending::kStillRunning)
      AppendTrailer(recording);
  } catch (const Error& error) {
    recording.profile.warnings.push_back(
        {"names_not_saved", fmt::format("The names were not saved: {}.", error.what())});
  }
  return std::move(recording.profile);
}

// Puts the recording of the program that a launcher started in place of the launcher's, since the
// user asked about that program.
void PreferLaunched(const Launch& launch, fs::path& recording) {
  if (!IsLauncher(ReadRecording(recording).profile.process)) return;
  const auto launched = FindLaunched(FindRelatedRecordings(recording, launch.run_id()));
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

void PrintVerdicts(const RunOptions& options, const Launch& launch, fs::path recording,
                   const ChildResult& child, HolderWatch* holders, const Criteria& criteria,
                   LeakGate& gate) {
  const auto own_pid = PeekHeader(recording).value().pid;
  RemoveShortLived(FindRelatedRecordings(recording, launch.run_id()));
  PreferLaunched(launch, recording);
  const bool is_own = PeekHeader(recording).value().pid == own_pid;
  const std::vector<fs::path> related = FindRelatedRecordings(recording, launch.run_id());
  const auto print = [&](Profile profile, bool only_if_leaking) {
    const Analysis analysis(std::move(profile), criteria);
    if (only_if_leaking && analysis.verdict().suspects.empty()) return;
    if (only_if_leaking) std::cerr << '\n';
    gate.Check(analysis);
    WriteText(analysis.MakeReport(), std::cerr);
  };

  Symbolizer symbolizer(SearchPathsOf(options.analysis));
  Profile profile = Complete(recording, is_own ? std::optional(child.termination) : std::nullopt,
                             is_own ? holders : nullptr, symbolizer);
  WarnOfRelatedRecordings(profile, related);
  if (options.scans && !profile.HasRequestedScan() &&
      profile.process.ending == Process::Ending::kUnknown) {
    profile.warnings.push_back(
        {"scan_failed",
         "The process was killed before its memory could be scanned for references. While it "
         "runs, use seep snapshot --references."});
  }
  print(std::move(profile), false);
  for (const fs::path& relative : related)
    print(Complete(relative, std::nullopt, nullptr, symbolizer), true);
}

}  // namespace

int RunCommand(const RunOptions& options) {
  const Executable executable = FindExecutable(options.command[0]);
  if (executable.error != 0) return CannotRun(options.command[0], executable.error);
  const Criteria criteria = ReadCriteria(options.analysis);
  const Launch launch({.program = FileName(options.command[0]),
                       .output = options.output,
                       .variables = options.variables,
                       .allocator = options.allocator,
                       .scans = options.scans,
                       .collects = options.scans || options.failing_bytes});
  const std::optional<std::string> obstacle = WhyNotPreloadable(executable.path);
  if (obstacle) PrintMessage("warning: " + *obstacle);

  std::optional<IdleWatch> watch;
  std::optional<HolderWatch> holders;
  const auto poll = [&](int pid) {
    if (!watch) {
      watch.emplace(Target(pid));
      holders.emplace(Target(pid), options.analysis, criteria);
    }
    watch->Poll();
    holders->Poll();
  };
  const auto before_ending = [&](int pid) {
    if (!options.scans) return;
    ScanBeforeSignal(pid);
    if (holders) holders->LookNow();
  };
  const ChildResult child = RunChild(
      executable.path, options.command, [&] { launch.Prepare(!obstacle); }, before_ending, poll);
  if (child.exec_error != 0) return CannotRun(executable.path, child.exec_error);

  // From here on, only the gate may change the exit status.
  std::signal(SIGPIPE, SIG_IGN);
  LeakGate gate(options.failing_bytes);
  try {
    const fs::path expected = launch.RecordingOf(FileName(options.command[0]), child.pid);
    const std::optional<fs::path> found = FindOwnRecording(launch, expected, child.pid);
    if (!found) {
      WritePlaceholder(
          expected, options, launch, child.pid,
          obstacle.value_or(
              "The command left no recording. It ended before libseep.so started, or that was "
              "not loaded into it, or the file was deleted."));
    }
    PrintVerdicts(options, launch, found.value_or(expected), child, holders ? &*holders : nullptr,
                  criteria, gate);
  } catch (const std::exception& error) {
    PrintMessage(error.what());
    gate.NoteNoVerdict();
  }
  if (child.termination.signal == SIGSYS) {
    PrintMessage(
        "SIGSYS comes from a seccomp filter. If the command runs well without seep, the filter "
        "must allow seep's system calls, which the manual lists under limits.");
  }
  const int gate_status = gate.Conclude();
  if (child.termination.signal != 0) return exit_status::kFirstSignal + child.termination.signal;
  return child.termination.exit_status != 0 ? child.termination.exit_status : gate_status;
}

}  // namespace seep
