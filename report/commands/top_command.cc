#include <cstdlib>
#include <iostream>
#include <thread>

#include "report/analyze/combined_report.h"
#include "report/commands/commands.h"
#include "report/commands/recording_source.h"
#include "report/console/terminal.h"
#include "report/load/profile_loader.h"
#include "report/model/error.h"
#include "report/process/target/descendants.h"
#include "report/read/recording/recording_reader.h"
#include "report/write/text/top_screen.h"

namespace seep {
namespace {

using Seconds = std::chrono::duration<double>;
using Time = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

constexpr size_t kMostPoints = 1'000'000;
// A long recording is read less often, so that watching it takes no more of a core than this.
constexpr double kBusiestShare = 0.2;

class TopView {
 public:
  explicit TopView(const TopOptions& options)
      : options_(options),
        source_(options.source, options.analysis, options.is_of_tree),
        criteria_(ReadCriteria(options.analysis)) {
    if (source_.is_process()) descendants_.emplace(source_.target());
    Refresh();
  }

  void Refresh() {
    const Time start = std::chrono::steady_clock::now();
    source_.KeepCurrent();
    std::vector<Profile> profiles = Read();
    if (profiles[0].snapshot_reason)
      throw Error("{} is a snapshot, and does not change: use seep report", profiles[0].path);
    if (!profiles[0].ticks.empty()) RequireMemory(profiles[0]);
    const auto complete = [this](Profile profile) {
      std::optional<Profile> whole = FillOutline(std::move(profile));
      if (whole) source_.Symbolize(*whole);
      return whole;
    };
    report_.emplace(std::move(profiles), criteria_,
                    CombinedReport::Request{
                        .contents = {.history_points = kMostPoints, .has_event_views = false},
                        .complete = complete});
    due_ = start + std::max<Seconds>(Seconds(options_.delay),
                                     (std::chrono::steady_clock::now() - start) / kBusiestShare);
    ++frames_;
  }

  const Report& report() const { return report_.value().report(); }
  bool IsRunning() const {
    const auto runs = [](const Profile* profile) {
      return profile->process.ending == Process::Ending::kStillRunning;
    };
    return runs(&report().profile) ||
           std::ranges::any_of(report().replicas, runs, &Replica::profile);
  }
  bool HasShownEnough() const { return frames_ == options_.frames; }
  Seconds TimeLeft() const {
    return std::max<Seconds>(Seconds(0), due_ - std::chrono::steady_clock::now());
  }

 private:
  // Returns the profiles with the named one first.
  std::vector<Profile> Read() {
    std::vector<Profile> profiles;
    if (!descendants_ && options_.is_of_tree) {
      profiles.push_back(ReadRecording(options_.source).profile);
      GatherRuns(profiles, Scope::kTree);
      return profiles;
    }
    profiles.push_back(source_.Read());
    if (!descendants_) return profiles;
    descendants_->Update();
    std::erase_if(children_, [this](const auto& entry) {
      return !descendants_->members().contains(entry.first);
    });
    for (auto& [pid, member] : descendants_->members()) {
      std::optional<Profile> child = options_.is_of_tree ? ReadChild(member) : std::nullopt;
      member.is_recorded = child.has_value();
      if (!child) continue;
      // Only the files of attached processes say that they are of one run.
      child->process.run_id = profiles[0].process.run_id;
      child->process.origin =
          member.stat.is_fork ? Process::Origin::kForked : Process::Origin::kExecuted;
      profiles.push_back(std::move(*child));
    }
    profiles[0].process.leads_run = true;
    profiles[0].children = descendants_->Unrecorded();
    return profiles;
  }

  std::optional<Profile> ReadChild(const Descendants::Member& member) {
    const int pid = member.target.pid();
    try {
      if (!children_.contains(pid) && !LiveRecording::Find(member.target)) return std::nullopt;
      RecordingSource& source =
          children_.try_emplace(pid, std::to_string(pid), options_.analysis).first->second;
      source.KeepCurrent();
      return source.Read();
    } catch (const Error&) {
      return std::nullopt;  // it is then among those that the warning says are unrecorded
    }
  }

  const TopOptions& options_;
  RecordingSource source_;
  Criteria criteria_;
  std::optional<Descendants> descendants_;
  std::map<int, RecordingSource> children_;
  std::optional<CombinedReport> report_;
  Time due_;
  size_t frames_ = 0;
};

void PrintFrame(const TopView& view) {
  constexpr size_t kRows = 40;
  for (const std::string& line : DrawScreen(view.report(), {SIZE_MAX, kRows}))
    std::cout << line << '\n';
  std::cout << std::flush;
}

void Interact(TopView& view) {
  const char* no_colour = std::getenv("NO_COLOR");
  Screen screen{.has_colour = no_colour == nullptr || no_colour[0] == '\0'};
  FullScreen terminal;
  for (bool is_paused = false; view.IsRunning() && !view.HasShownEnough();) {
    const TerminalSize size = SizeOf(STDOUT_FILENO);
    screen.columns = size.columns;
    screen.rows = size.rows;
    screen.footer =
        fmt::format("q quit   s sort by {}   space {}", screen.by_size ? "growth" : "size",
                    is_paused ? "go on (paused)" : "pause");
    FullScreen::Show(DrawScreen(view.report(), screen));
    const std::optional<char> key =
        terminal.Wait(is_paused ? std::chrono::hours(1) : view.TimeLeft());
    if (key == FullScreen::kQuit) return;
    if (key == 's') screen.by_size = !screen.by_size;
    if (key == ' ') is_paused = !is_paused;
    if (!key && !is_paused) view.Refresh();
  }
}

}  // namespace

int TopCommand(const TopOptions& options) {
  TopView view(options);
  if (IsTerminal(STDOUT_FILENO)) {
    Interact(view);
  } else {
    for (; options.frames > 0 && std::cout && view.IsRunning() && !view.HasShownEnough();
         view.Refresh()) {
      PrintFrame(view);
      std::cout << '\n';
      std::this_thread::sleep_for(view.TimeLeft());
    }
  }
  // The last frame stays on the screen.
  PrintFrame(view);
  return 0;
}

}  // namespace seep
