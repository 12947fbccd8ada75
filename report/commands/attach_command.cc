#include <fcntl.h>
#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>

#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "report/commands/commands.h"
#include "report/commands/process_inspection.h"
#include "report/console/messages.h"
#include "report/console/status_line.h"
#include "report/model/error.h"
#include "report/model/escaping.h"
#include "report/model/units.h"
#include "report/os/wait.h"
#include "report/process/attach/attach.h"
#include "report/process/attach/available_events.h"
#include "report/process/attach/idle_watch.h"
#include "report/process/attach/recording_copier.h"
#include "report/process/attach/reference_scan.h"
#include "report/save/recording_file.h"
#include "report/write/text/text.h"

namespace seep {
namespace {

using namespace std::chrono_literals;

constexpr auto kCopyPeriod = 20ms;

volatile std::sig_atomic_t is_interrupted = 0;

void CatchInterrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = [](int) { is_interrupted = 1; };
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

// Shows how the recording goes. On a terminal it redraws one line, and in a log it adds a line each
// time the wait has doubled.
class Progress {
 public:
  Progress(const Target& target, std::optional<double> duration)
      : target_(target), duration_(duration), first_(Resident()) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_terminal_) std::cerr << kWipeLine;
  }

  void Show(double seconds) {
    if (seconds < next_) return;
    next_ = is_terminal_ ? seconds + 0.25 : 2 * seconds;
    const double resident = Resident();
    std::cerr << fmt::format(
        "{}seep: recorded {}{}; resident {} ({}){}", is_terminal_ ? kWipeLine : "",
        FormatDuration(seconds), duration_ ? " of " + FormatDuration(*duration_) : "",
        FormatBytes(resident), FormatChange(resident - first_), is_terminal_ ? "" : "\n");
  }

 private:
  double Resident() const { return static_cast<double>(target_.ReadStatus().resident_kib) * 1024; }

  const Target& target_;
  std::optional<double> duration_;
  double first_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  double next_ = is_terminal_ ? 0 : 1;
};

// Forks, and returns in a child that no terminal can end. The parent exits, so the caller's shell
// goes on.
void GoIntoBackground() {
  const pid_t child = fork();
  if (child < 0) throw Error("cannot go into the background: {}", std::strerror(errno));
  if (child > 0) _exit(0);
  setsid();
  const Descriptor nothing(open("/dev/null", O_RDWR));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
}

void KeepEarlier(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return;
  const auto kept = std::filesystem::path(path).replace_extension(format::kPreviousExtension);
  std::filesystem::rename(path, kept);
  PrintMessage(fmt::format("the earlier recording is now {}.", kept.string()));
}

void Follow(const Target& target, LiveRecording& recording, RecordingCopier& copier,
            std::optional<double> duration) {
  const auto start = std::chrono::steady_clock::now();
  IdleWatch watch(target);
  for (Progress progress(target, duration); is_interrupted == 0 && recording.IsBeingWritten();
       copier.CatchUp()) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (duration && elapsed.count() >= *duration) return;
    progress.Show(elapsed.count());
    watch.Poll();
    std::this_thread::sleep_for(kCopyPeriod);
  }
}

void Detach(const Target& target, LiveRecording& recording) {
  if (!recording.Detach()) {
    PrintMessage(
        fmt::format("warning: {} does not respond. seep will leave it as soon as it runs again.",
                    target.Describe()));
  }
}

// Reads the memory from before the recording. The recording is whole without it, so a failure or
// another Ctrl-C only leaves it out.
void InspectAfterwards(const Target& target, const LiveProcess& process,
                       const AnalysisOptions& options, bool follows_all_references,
                       Profile& profile) {
  if (!profile.events.Has(Event::kMemory) || !target.HasLibrary(format::kLibraryName)) return;
  is_interrupted = 0;
  try {
    StatusLine status;
    profile.inspection =
        InspectProcess(target, {.paths = process.PathsFor(options.debug_folders),
                                .samples = profile.live_samples,
                                .follows_all_references = follows_all_references,
                                .show_progress = [&](const std::string& step) {
                                  if (is_interrupted != 0) throw Error("it was interrupted");
                                  status.Show("inspecting the memory from before: " + step);
                                }});
    // The recording has warnings of its own about these.
    std::erase_if(profile.inspection->warnings, [](const Warning& warning) {
      return warning.key == "unknown_heap" || warning.key == "missing_module";
    });
  } catch (const Error& error) {
    PrintMessage(fmt::format("the memory from before is not explained: {}", error.what()));
  }
}

}  // namespace

int AttachCommand(const AttachOptions& options) {
  const Criteria criteria = ReadCriteria(options.analysis);
  const Target target = FindTarget(options.process);
  CheckAttachable(target);
  const EventSet events = format::ParseEvents(options.events).value_or(format::kDefaultEvents);
  RequireEvents(target, events);
  const LiveProcess process(target);
  const std::filesystem::path path =
      ExpandName(options.output.empty() ? std::string(format::kDefaultOutput) : options.output,
                 process.process().program, target.pid());
  CheckRecordingPath(path, path);
  CatchInterrupts();

  auto [recording, method] =
      Attach(target, {options.interval, options.events, options.frequency, options.pool,
                      std::filesystem::absolute(path).native()});
  if (options.output.empty()) KeepEarlier(path);
  RecordingCopier copier(recording, process, path);
  PrintMessage(fmt::format("attached to {} {}.", target.Describe(), method));
  PrintMessage(fmt::format(
      "recording into {}{}. {} {}.", path.string(),
      options.duration ? " for " + FormatDuration(*options.duration) : "",
      options.duration ? "To end it sooner," : "For the verdict,",
      options.in_background ? fmt::format("run: seep detach {}", target.pid()) : "press Ctrl-C"));
  if (options.in_background) GoIntoBackground();
  if (events != format::kDefaultEvents || process.Read(recording).blind_spots.empty())
    Follow(target, recording, copier, options.duration);
  if (options.scans && recording.IsBeingWritten()) CollectAndScan(target, recording);
  Detach(target, recording);
  Profile profile = copier.Complete(options.analysis.debug_folders);
  InspectAfterwards(target, process, options.analysis, options.scans, profile);
  if (profile.inspection) copier.Add(*profile.inspection);
  if (options.scans && !profile.HasRequestedScan())
    profile.warnings.push_back(
        {"scan_failed", "The process did not scan its memory for references."});
  if (!target.MappedFiles().empty() && !target.HasLibrary(format::kLibraryName)) {
    profile.warnings.push_back(
        {"detached", "The recording ended because the process executed another program."});
  }
  WriteText(Analysis(std::move(profile), criteria).MakeReport(), std::cout);
  return 0;
}

int DetachCommand(const DetachOptions& options) {
  const Criteria criteria = ReadCriteria(options.analysis);
  const Target target = FindTarget(options.process);
  target.CheckAccess();
  std::optional<LiveRecording> recording = LiveRecording::Find(target);
  if (!recording) throw Error("seep is not attached to {}", target.Describe());
  if (!recording->is_attached()) {
    throw Error("{} records itself, and was not attached to: use seep report {}", target.Describe(),
                ShellQuoted(recording->name()));
  }
  const LiveProcess process(target);
  Detach(target, *recording);
  Profile profile = process.Read(*recording);
  process.MakeSymbolizer(options.analysis.debug_folders).Symbolize(profile);
  // The tool that attached completes the file meanwhile.
  WaitFor(30s, [&] { return !recording->IsKeptAlive(); });
  InspectAfterwards(target, process, options.analysis, false, profile);
  WriteText(Analysis(std::move(profile), criteria).MakeReport(), std::cout);
  return 0;
}

}  // namespace seep
