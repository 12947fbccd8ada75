#include <fcntl.h>
#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>

#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "report/commands/attached_tree.h"
#include "report/commands/commands.h"
#include "report/commands/outside_recording.h"
#include "report/commands/process_inspection.h"
#include "report/commands/run_verdict.h"
#include "report/console/messages.h"
#include "report/console/status_line.h"
#include "report/load/analysis_options.h"
#include "report/load/profile_loader.h"
#include "report/model/error.h"
#include "report/model/escaping.h"
#include "report/model/units.h"
#include "report/os/wait.h"
#include "report/process/attach/available_events.h"
#include "report/process/attach/reference_scan.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"
#include "report/save/recording_file.h"
#include "report/save/retention.h"
#include "report/save/tool_chunks.h"
#include "report/write/text/text.h"

namespace seep {
namespace {

using namespace std::chrono_literals;

constexpr auto kCopyPeriod = 20ms;
constexpr auto kTreeCopyPeriod = 50ms;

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

void Follow(AttachedProcess& root, Descendants& descendants, AttachedTree* tree,
            std::optional<double> duration) {
  const auto start = std::chrono::steady_clock::now();
  for (Progress progress(root.target(), duration); root.Poll() && is_interrupted == 0;) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (duration && elapsed.count() >= *duration) return;
    progress.Show(elapsed.count());
    descendants.Poll(tree != nullptr ? 500ms : 5s);
    if (tree != nullptr) tree->Poll();
    std::this_thread::sleep_for(tree != nullptr ? kTreeCopyPeriod : kCopyPeriod);
  }
}

// Reads the memory from before the recording. The recording is whole without it, so a failure or
// another Ctrl-C only leaves it out.
void InspectAfterwards(const Target& target, const LiveProcess& process,
                       const AnalysisOptions& options, bool follows_all_references,
                       Profile& profile) {
  if (!profile.events.Has(Event::kMemory) || !target.HasLibrary(format::kLibraryName) ||
      is_interrupted != 0) {
    return;
  }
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
    PrintMessage(
        fmt::format("the memory from before attaching could not be inspected: {}", error.what()));
  }
}

// Completes the file of a recording that has ended.
Profile FinishAttached(AttachedProcess& attached, const AttachOptions& options,
                       Symbolizer& symbolizer, const UnrecordedChildren& children = {}) {
  Profile profile = attached.End(symbolizer, options.analysis.debug_folders);
  profile.children = children;
  attached.copier().AddTrailer(profile);
  InspectAfterwards(attached.target(), attached.process(), options.analysis, options.scans,
                    profile);
  if (profile.inspection) attached.copier().Add(*profile.inspection);
  if (options.scans && !profile.HasRequestedScan())
    profile.warnings.push_back(
        {"scan_failed", "The process did not scan its memory for references."});
  return profile;
}

// The recordings of the descendants have their names already.
void PrintAttachedVerdict(Profile root, const Criteria& criteria, std::ostream& out = std::cout) {
  LeakGate no_gate(std::nullopt);
  PrintRunVerdict(std::move(root), criteria, FillOutline, no_gate, out);
}

// The verdict gives way to a report that goes to standard output.
void ConcludeAttach(Profile root, const std::string& path, const AttachOptions& options,
                    const Criteria& criteria) {
  const bool is_output_taken = options.report && options.report->path.empty();
  PrintAttachedVerdict(std::move(root), criteria, is_output_taken ? std::cerr : std::cout);
  if (options.report)
    ReportOnRecording(path, *options.report, options.analysis, options.is_by_thread);
}

std::filesystem::path ChooseRecordingPath(const AttachOptions& options, const std::string& program,
                                          int pid) {
  std::filesystem::path path = ExpandName(
      options.output.empty() ? std::string(format::kDefaultOutput) : options.output, program, pid);
  CheckRecordingPath(path, path);
  return path;
}

int SampleFromOutside(const Target& target, const AttachOptions& options,
                      const Criteria& criteria) {
  if (options.in_background || options.is_of_tree)
    throw Error("{} cannot load seep, so --background and --tree do not work on it",
                target.Describe());
  RequireEvents(std::nullopt, OutsideEvents(options.events));
  const std::filesystem::path path =
      ChooseRecordingPath(options, target.ProgramName(), target.pid());
  if (MayBeEvidence(path))
    PrintMessage(fmt::format("the earlier recording is now {}.", KeepAsPrevious(path).string()));
  CatchInterrupts();
  OutsideRecording outside(target, options.events, options.frequency);
  PrintMessage(fmt::format("sampling {} from outside, into {}.", target.Describe(), path.string()));
  const auto start = std::chrono::steady_clock::now();
  for (Progress progress(target, options.duration); target.IsAlive() && is_interrupted == 0;
       std::this_thread::sleep_for(kCopyPeriod)) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (options.duration && elapsed.count() >= *options.duration) break;
    progress.Show(elapsed.count());
  }
  outside.Save(path, 0, target.IsAlive() ? Process::Ending::kStopped : Process::Ending::kExited,
               "The program is statically linked, or uses neither glibc nor musl.");
  Recording recording = ReadRecording(path);
  Symbolizer(SearchPathsOf(options.analysis)).Symbolize(recording.profile);
  AppendTrailer(recording);
  ConcludeAttach(std::move(recording.profile), path, options, criteria);
  return 0;
}

// The tool that attached has seen the children, and has inspected the process. The path is the
// process's word, so the file counts only if it is of this very recording.
std::optional<Profile> ReadCompletedCopy(const Profile& recorded) {
  if (!PeekHeader(recorded.path)) return std::nullopt;
  try {
    Profile copy = ReadRecording(recorded.path).profile;
    if (IsSameRun(copy, recorded) && copy.process.ending == recorded.process.ending &&
        (copy.inspection || !copy.events.Has(Event::kMemory)))
      return copy;
  } catch (const Error&) {
    return std::nullopt;  // the process has all of it too
  }
  return std::nullopt;
}

}  // namespace

int AttachCommand(const AttachOptions& options) {
  const Criteria criteria = ReadCriteria(options.analysis);
  const Target target = FindTarget(options.process, options.is_of_tree);
  if (options.report) CheckOutput(*options.report);
  if (OutsideEvents(options.events) != EventSet{} && !CanLoadLibraries(target))
    return SampleFromOutside(target, options, criteria);
  CheckAttachable(target);
  const EventSet events = format::ParseEvents(options.events).value_or(format::kDefaultEvents);
  RequireEvents(target, events);
  LiveProcess process(target);
  const std::filesystem::path path =
      ChooseRecordingPath(options, process.process().program, target.pid());
  CatchInterrupts();

  AttachedProcess root(
      target, std::move(process),
      {.settings = {options.interval, options.events, options.frequency, options.pool},
       .path = path,
       .replaces_earlier = !options.output.empty()});
  if (!root.earlier().empty())
    PrintMessage(fmt::format("the earlier recording is now {}.", root.earlier().string()));
  PrintMessage(fmt::format("attached to {} {}.", target.Describe(), root.method()));
  Descendants descendants(target);
  Symbolizer symbolizer({});
  std::optional<AttachedTree> tree;
  if (options.is_of_tree) {
    tree.emplace(
        options, descendants, PeekHeader(path).value().run_id,
        [&](AttachedProcess& child) { return FinishAttached(child, options, symbolizer); });
    // One that cannot be stopped takes seconds. Those that are left are tried during the recording.
    const size_t count =
        tree->AttachAll([&] { return is_interrupted == 0 && descendants.seconds() < 3; });
    PrintMessage(fmt::format("attached to {} of its {} descendants. Any others will follow.", count,
                             descendants.members().size()));
  }
  PrintMessage(fmt::format(
      "recording into {}{}. {} {}.", path.string(),
      options.duration ? " for " + FormatDuration(*options.duration) : "",
      options.duration ? "To end it sooner," : "For the verdict,",
      options.in_background ? fmt::format("run: seep detach {}", target.pid()) : "press Ctrl-C"));
  if (options.in_background) GoIntoBackground();
  if (tree || events != format::kDefaultEvents ||
      root.process().Read(root.recording()).blind_spots.empty())
    Follow(root, descendants, tree ? &*tree : nullptr, options.duration);

  descendants.Update();
  if (options.scans && root.recording().IsBeingWritten()) CollectAndScan(target, root.recording());
  if (tree) tree->AskToDetach();
  Detach(target, root.recording());
  is_interrupted = 0;
  if (tree) tree->FinishAll();
  Profile profile = FinishAttached(root, options, symbolizer, descendants.Unrecorded());
  if (const auto refusals = tree ? tree->Refusals() : std::nullopt)
    profile.warnings.push_back(*refusals);
  ConcludeAttach(std::move(profile), path, options, criteria);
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
  // The tool that attached completes the files meanwhile.
  const size_t children = Descendants(target).members().size();
  WaitFor(30s + 2s * children, [&] { return !recording->IsKeptAlive(); });
  std::optional<Profile> copy = ReadCompletedCopy(profile);
  process.MakeSymbolizer(options.analysis.debug_folders).Symbolize(copy ? *copy : profile);
  if (copy) {
    PrintAttachedVerdict(std::move(*copy), criteria);
    return 0;
  }
  profile.children = {.count = children, .were_watched = false};
  InspectAfterwards(target, process, options.analysis, false, profile);
  WriteText(Analysis(std::move(profile), criteria).MakeReport(), std::cout);
  return 0;
}

}  // namespace seep
