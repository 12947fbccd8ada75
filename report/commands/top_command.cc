#include <cstdlib>
#include <iostream>
#include <thread>

#include "report/commands/commands.h"
#include "report/commands/recording_source.h"
#include "report/console/terminal.h"
#include "report/model/error.h"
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
        source_(options.source, options.analysis),
        criteria_(ReadCriteria(options.analysis)) {
    Refresh();
  }

  void Refresh() {
    const Time start = std::chrono::steady_clock::now();
    source_.KeepCurrent();
    Profile profile = source_.Read();
    if (profile.snapshot_reason)
      throw Error("{} is a snapshot, and does not change: use seep report", profile.path);
    if (!profile.ticks.empty()) RequireMemory(profile);
    source_.Symbolize(profile);
    report_.reset();
    report_.emplace(analysis_.emplace(std::move(profile), criteria_)
                        .MakeReport({.history_points = kMostPoints, .has_event_views = false}));
    due_ = start + std::max<Seconds>(Seconds(options_.delay),
                                     (std::chrono::steady_clock::now() - start) / kBusiestShare);
    ++frames_;
  }

  const Report& report() const { return report_.value(); }
  bool IsRunning() const {
    return report().profile.process.ending == Process::Ending::kStillRunning;
  }
  bool HasShownEnough() const { return frames_ == options_.frames; }
  Seconds TimeLeft() const {
    return std::max<Seconds>(Seconds(0), due_ - std::chrono::steady_clock::now());
  }

 private:
  const TopOptions& options_;
  RecordingSource source_;
  Criteria criteria_;
  std::optional<Analysis> analysis_;
  std::optional<Report> report_;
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
