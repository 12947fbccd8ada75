#include "report/write/jfr_file/jfr_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/write/jfr_file/jfr_encoder.h"

namespace seep {
namespace {

using jfr::TypeId;

// Beyond this many samples or waits, each event stands for several.
constexpr double kMostJfrEvents = 2e6;

uint64_t Rounded(double value) { return std::llround(std::clamp(value, 0.0, 1e18)); }

class JfrWriter {
 public:
  explicit JfrWriter(const Report& report) : report_(report), history_(report.history) {
    for (const History::Track& track : history_.tracks) {
      if (const EventInfo* event = EventOfKind(KindOfTrack(track));
          event != nullptr && !track.points.empty())
        totals_[event->event] += {track.points.back().value, track.points.back().count};
    }
  }

  void Run(std::ostream& out) {
    AddSettings();
    for (const History::Track& track : history_.tracks) {
      stack_ = track.stack;
      trace_ = encoder_.StackTrace(*track.stack);
      thread_ = encoder_.Thread(track.thread);
      if (const EventInfo* event = EventOfKind(KindOfTrack(track))) {
        AddCumulative(track, *event);
      } else {
        KindOfTrack(track) == Kind::kJavaObject ? AddObjects(track) : AddBlocks(track);
      }
    }
    const double start = report_.profile.process.start_unix_seconds + report_.verdict.clock.origin;
    encoder_.Write(std::llround(std::clamp(start, 0.0, 9e9) * 1e9), End(), out);
  }

 private:
  Kind KindOfTrack(const History::Track& track) const { return history_.sites[track.site].kind; }
  uint64_t TimeAt(size_t index) const { return Rounded(history_.times[index].seconds * 1e9); }
  uint64_t End() const { return history_.times.empty() ? 0 : TimeAt(history_.times.size() - 1); }
  std::string_view Leaf() const {
    return stack_->at(0)->kind == FrameKind::kClass ? std::string_view(stack_->at(0)->function)
                                                    : "";
  }

  // Returns the nanoseconds that one of the event's samples stands for.
  double PeriodOf(Event event) {
    const Amount& total = totals_[event];
    return total.count > 0
               ? std::max(1.0, std::round(total.value / std::min(total.count, kMostJfrEvents)))
               : 10e6;
  }

  void AddSettings() {
    const auto add = [this](TypeId type, std::string_view name, const std::string& value) {
      encoder_.AddEvent(TypeId::kActiveSetting,
                        {0U, 0U, 0U, 0U, static_cast<uint64_t>(type), name, value});
    };
    add(TypeId::kActiveRecording, "engine", "seep");
    add(TypeId::kExecutionSample, "period", fmt::format("{:.0f} ns", PeriodOf(Event::kCpu)));
    add(TypeId::kExecutionSample, "interval", fmt::format("{:.0f}", PeriodOf(Event::kCpu)));
    add(TypeId::kExecutionSample, "wall", fmt::format("{:.0f}", PeriodOf(Event::kWall)));
    const auto& import = report_.profile.import;
    add(TypeId::kFree, "enabled", !import || import->has_live ? "true" : "false");
  }

  // Spreads the events evenly over the time before a point.
  template <typename Add>
  void Spread(const History::Point& point, uint64_t count, Add add) const {
    const uint64_t end = TimeAt(point.time_index);
    const uint64_t start = point.time_index == 0 ? 0 : TimeAt(point.time_index - 1);
    for (uint64_t index = 0; index < count; ++index) add(start + (end - start) / count * index);
  }

  void AddWait(uint64_t time, uint64_t nanos) {
    const std::string_view lock = Leaf();
    if (stack_->size() > 1 &&
        (stack_->at(1)->function.starts_with("pthread_") || lock.starts_with("a lock"))) {
      encoder_.AddEvent(TypeId::kNativeLock, {time, nanos, thread_, trace_, 0U});
    } else if (stack_->size() > 1 && stack_->at(1)->function.ends_with("Unsafe.park")) {
      encoder_.AddEvent(TypeId::kThreadPark,
                        {time, nanos, thread_, trace_, encoder_.Class(lock), 0U, 0U, 0U});
    } else {
      encoder_.AddEvent(TypeId::kMonitorEnter, {time, nanos, thread_, trace_,
                                                lock.empty() ? 0 : encoder_.Class(lock), 0U, 0U});
    }
  }

  void AddCumulative(const History::Track& track, const EventInfo& info) {
    const double period = PeriodOf(info.event);
    const uint64_t state =
        encoder_.State(Leaf() == "running" ? "STATE_RUNNABLE" : "STATE_SLEEPING");
    History::Point earlier;
    for (const History::Point& point : track.points) {
      const double value = std::max(0.0, point.value - earlier.value);
      const double count = std::max(0.0, point.count - earlier.count);
      earlier = point;
      // What is less than a sample goes on to the next stack, so that the total stays right.
      double& rest = rests_[info.event];
      const uint64_t samples = Rounded((rest += value) / period);
      rest -= static_cast<double>(samples) * period;
      if (info.event == Event::kCpu) {
        Spread(point, std::min(samples, Rounded(kMostJfrEvents)), [&](uint64_t time) {
          encoder_.AddEvent(TypeId::kExecutionSample,
                            {time, thread_, trace_, encoder_.State("STATE_DEFAULT")});
        });
      } else if (info.event == Event::kWall) {
        Spread(point, samples > 0 ? 1 : 0, [&](uint64_t time) {
          encoder_.AddEvent(TypeId::kWallClockSample, {time, thread_, trace_, state, samples});
        });
      } else if (info.event == Event::kLock) {
        const double share = std::min(1.0, kMostJfrEvents / totals_[info.event].count);
        const uint64_t waits = std::max<uint64_t>(1, Rounded(count * share));
        Spread(point, waits, [&](uint64_t time) { AddWait(time, Rounded(value) / waits); });
      } else {
        Spread(point, 1, [&](uint64_t time) {
          encoder_.AddEvent(TypeId::kCounterSample,
                            {time, thread_, trace_, info.name, Rounded(value), Rounded(count)});
        });
      }
    }
  }

  void AddObjects(const History::Track& track) {
    encoder_.AddEvent(TypeId::kAllocationSample,
                      {End(), thread_, trace_, Leaf().empty() ? 0 : encoder_.Class(Leaf()),
                       Rounded(track.allocated.value)});
  }

  // What a stack gains between two moments is one block, and its newest blocks are freed first.
  void AddBlocks(const History::Track& track) {
    std::vector<std::pair<uint64_t, uint64_t>> blocks;  // addresses and sizes
    uint64_t live = 0;
    uint64_t allocated = 0;
    const auto allocate = [&](uint64_t time, uint64_t size) {
      constexpr uint64_t kAlignment = 16;
      blocks.emplace_back(last_address_ += kAlignment, size);
      encoder_.AddEvent(TypeId::kMalloc, {time, thread_, trace_, last_address_, size});
      live += size;
      allocated += size;
    };
    const auto release = [&](uint64_t time) {
      encoder_.AddEvent(TypeId::kFree, {time, thread_, 0U, blocks.back().first});
      live -= blocks.back().second;
      blocks.pop_back();
    };
    for (const History::Point& point : track.points) {
      const uint64_t time = TimeAt(point.time_index);
      while (live > Rounded(point.value)) release(time);
      if (live < Rounded(point.value)) allocate(time, Rounded(point.value) - live);
    }
    // One more block stands for all that came and went between the moments.
    if (Rounded(track.allocated.value) <= allocated) return;
    allocate(End(), Rounded(track.allocated.value) - allocated);
    if (!report_.profile.import || report_.profile.import->has_live) release(End());
  }

  const Report& report_;
  const History& history_;
  jfr::Encoder encoder_;
  std::map<Event, Amount> totals_;
  std::map<Event, double> rests_;
  uint64_t last_address_ = 0;
  // These are of the track that is being written.
  const Stack* stack_ = nullptr;
  uint64_t trace_ = 0;
  uint64_t thread_ = 0;
};

}  // namespace

void WriteJfr(const Report& report, std::ostream& out) { JfrWriter(report).Run(out); }

}  // namespace seep
