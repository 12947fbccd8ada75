#include "report/verdict/growth.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "report/verdict/floor.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

constexpr double kShortestRunSeconds = 1;
constexpr size_t kFewestMoments = 16;

// A part of a whole is minor below a tenth of it, and sizeable from a quarter on.
constexpr double kMinorRatio = 10;
constexpr double kSizeableRatio = 4;
// A trend or a fall that is shown by its standard errors alone needs this many of them.
constexpr double kStrongSigmas = 1.5 * kSigmas;
// A rise of kDoubtSigmas standard errors keeps a site from being cleared. The turnover of samples
// can move a level curve by kTurnoverSigmas.
constexpr double kDoubtSigmas = 2;
constexpr double kTurnoverSigmas = 3;
// Slow teeth are a trend if the troughs of this many parts of the run climb.
constexpr size_t kTrendParts = 5;
// They keep a site from being cleared if those of this many parts climb, or of one more.
constexpr size_t kUnevenParts = 3;
// A step takes at most this many windows, and its pages become resident within twice as many.
constexpr size_t kStepWindows = 2;
// These are shares of the run. A trend that is not in all of it is sought from the late starts on.
// Growth that began early is a trend if it still has its pace from kLatePaceStart on.
constexpr std::array kLateStarts = {3. / 4, 7. / 8};
constexpr double kEarlyOnset = 1. / 3;
constexpr double kLatePaceStart = 5. / 8;
// With fewer windows than this, a burst is measured from one window earlier.
constexpr size_t kFewWindows = 16;
// The rate leaves out the first window of a rise that has more windows than this.
constexpr size_t kFewestForRate = 4;

double AsDouble(size_t count) { return static_cast<double>(count); }

// How the floor rises from one window to the end of the run.
struct Rise {
  size_t from = 0;
  double bytes = 0;
  size_t onset = 0;         // the last window before it began
  size_t finish = 0;        // the first from which it gained no more
  double largest_gain = 0;  // of one window
  double second_gain = 0;
};

class GrowthEstimator {
 public:
  GrowthEstimator(const Timeline& timeline, const Curve& curve, size_t end)
      : timeline_(timeline),
        curve_(curve),
        end_(end - 1),
        floor_(ComputeFloor(timeline, curve, end)),
        last_(floor_.last()),
        middle_(floor_.size() / 2) {}

  Growth Run() const {
    Growth growth = FindTrend().value_or(Growth{});
    if (!Grows(growth.trend)) growth = FindUnfinishedGrowth().value_or(Growth{SteadyTrend()});
    growth.resolution = kSigmas * std::max(floor_.noise, Error(floor_.after_start_up, last_));
    return growth;
  }

 private:
  double Gain(size_t from, size_t to) const { return floor_.level[to] - floor_.level[from]; }
  double Error(size_t from, size_t to) const {
    return curve_.ChangeError(floor_.moments[from], floor_.moments[to]);
  }
  double SecondsAt(size_t window) const { return timeline_.seconds[floor_.moments[window]]; }
  size_t WindowAt(double share) const {
    return std::min(static_cast<size_t>(share * AsDouble(floor_.size())), last_);
  }

  // Returns the slope of the lows from one window to another, in bytes per second.
  double SlopeOfLows(size_t from, size_t to) const {
    std::vector<double> times;
    for (size_t window = from; window <= to; ++window) times.push_back(SecondsAt(window));
    return Slope(times, std::span(floor_.lows).subspan(from));
  }

  Rise RiseFrom(size_t from) const {
    Rise rise{from, Gain(from, last_), from, from};
    double counted = floor_.level[from];
    for (size_t window = from + 1; window <= last_; ++window) {
      const double gain = Gain(window - 1, window);
      rise.second_gain = std::clamp(gain, rise.second_gain, rise.largest_gain);
      rise.largest_gain = std::max(rise.largest_gain, gain);
      if (floor_.level[window] - counted <=
          std::max(kNegligibleShare * rise.bytes, std::min(floor_.noise, rise.bytes / kMinorRatio)))
        continue;
      if (rise.finish == from) rise.onset = window - 1;
      rise.finish = window;
      counted = floor_.level[window];
    }
    return rise;
  }

  double RateOf(const Rise& rise) const { return rise.bytes / AsDouble(last_ - rise.onset); }

  // Returns whether the rise is large enough to matter. No rise includes start-up or the last
  // window, so a part of the smallest leak is enough.
  bool IsLarge(const Rise& rise) const {
    return rise.bytes >= (1 - 2 * kStartUpShare) * timeline_.smallest_leak &&
           curve_.bytes(end_) >= timeline_.smallest_leak;
  }

  // Returns whether each of so many parts of the rise has a trough well above that of the part
  // before.
  bool TroughsClimb(const Rise& rise, size_t parts) const {
    const size_t length = floor_.size() - rise.from;
    if (length < 2 * parts) return false;
    std::vector<double> troughs(parts, HUGE_VAL);
    for (size_t at = 0; at < length; ++at) {
      double& trough = troughs[at * parts / length];
      trough = std::min(trough, floor_.lows[rise.from + at]);
    }
    const double due = (troughs.back() - troughs[0]) / AsDouble(parts - 1);
    return due * AsDouble(parts) > floor_.noise / 2 &&
           std::ranges::adjacent_find(troughs, [due](double one, double next) {
             return next - one < kOngoingShare * due;
           }) == troughs.end();
  }

  // Returns whether the rise stands out from the noise. It does if it is far beyond the curve's own
  // falls, if the lows follow a line through fast noise, or if the troughs of slow teeth climb
  // steadily.
  bool IsSignificant(const Rise& rise) const {
    if (!IsLarge(rise) || rise.bytes < kSigmas * Error(rise.from, last_)) return false;

    return rise.bytes >= kSigmas * floor_.noise ||
           (rise.from <= middle_ &&
            TrendScore(std::span(floor_.lows).subspan(rise.from)) >= kStrongSigmas) ||
           (rise.from == floor_.after_start_up && TroughsClimb(rise, kTrendParts) &&
            rise.bytes >= kSlowingShare * floor_.noise);
  }

  // Returns whether the rise is more than two steps and lasts long enough. With only three dumps,
  // both gains must have a part in it.
  bool IsSustained(const Rise& rise) const {
    const double rest =
        rise.bytes - rise.largest_gain - (last_ < kFewestGains ? 0 : rise.second_gain);
    return rest >= rise.bytes / kMinorRatio &&
           (AsDouble(rise.finish - rise.onset) >= kStartUpShare * AsDouble(last_) ||
            SecondsAt(rise.finish) - SecondsAt(rise.onset) >= kLongSeconds);
  }

  // Returns whether the rise goes on up to the end. The test looks back far enough to see a step, a
  // few samples or past the noise, but not into the first half of the run.
  bool IsOngoing(const Rise& rise) const {
    const bool has_teeth = floor_.noise > kNegligibleShare * rise.bytes;
    const size_t end = has_teeth ? std::max(floor_.confirmed, rise.finish) : last_;
    const double rate = rise.bytes / AsDouble(end - rise.onset);
    const double samples = kSigmas * std::pow(Error(rise.from, last_), 2) / rise.bytes;
    const double turnover = kTurnoverSigmas * Error(WindowAt(1 - kStartUpShare), last_);
    const double hidden =
        std::max({rise.largest_gain, samples, turnover, floor_.noise}) / rise.bytes;
    const double wanted = std::max(kStartUpShare * AsDouble(last_),
                                   kPatience * hidden * AsDouble(rise.finish - rise.onset));
    const size_t earliest = std::max(rise.onset + (end - rise.onset + 1) / 3, middle_ - 1);
    const auto back = static_cast<size_t>(std::min(std::ceil(wanted), AsDouble(end)));
    // The open tooth proves nothing, but the floor cannot lie above it.
    for (const auto& [to, top] : {std::pair(end, floor_.level[end]), {last_, floor_.lows[last_]}}) {
      const size_t from = std::max(earliest, to - back);
      if (from >= to || top - floor_.level[from] < kOngoingShare * rate * AsDouble(to - from))
        return false;
    }
    const size_t half = std::max(rise.onset, middle_ - 1);
    if (Gain(half, end) < kSigmas * Error(half, end) &&
        (floor_.noise == 0 || TrendScore(std::span(floor_.lows).subspan(half)) < kSigmas))
      return false;
    // A buffer that doubles waits twice as long each time, but its pages become resident meanwhile.
    const size_t pause = end - rise.finish;
    const auto resident = [&](size_t window) {
      return timeline_.resident_bytes[floor_.moments[std::min(window, end)]];
    };
    return kSizeableRatio * AsDouble(pause) <= AsDouble(last_) ||
           (kSizeableRatio * rise.second_gain >= rise.largest_gain &&
            resident(end) -
                    std::min(resident(rise.finish), resident(rise.finish + 2 * kStepWindows)) >=
                kStartUpShare * rate * AsDouble(pause));
  }

  // Returns the slope of the lows in the last three eighths of the run, divided by that in the
  // three eighths after start-up. Amid sampling noise this is surer than the floor, which may stall
  // or leap by chance. Without such noise it returns NaN, which passes no test.
  double Pace() const {
    const double error = std::sqrt(curve_.live[end_].variance);
    const double early = SlopeOfLows(floor_.after_start_up, middle_);
    const bool is_sampling_noise = floor_.noise > 0 && floor_.noise <= kSigmas * error;
    return is_sampling_noise && early > 0 ? SlopeOfLows(WindowAt(kLatePaceStart), last_) / early
                                          : NAN;
  }

  // Returns whether each quarter of the run gains clearly less than the one before. The end of a
  // long slow-down looks steady from close by, so this looks at three quarters.
  bool IsSlowing() const {
    const size_t end = floor_.confirmed;
    const size_t quarter = end / 4;
    const auto gain = [&](size_t ago) {
      const size_t to = end - ago * quarter;
      const double seconds = SecondsAt(to) - SecondsAt(to - quarter);
      // Dumps are not evenly spaced: the one at the exit may come right after another.
      const double usual = (SecondsAt(end) - SecondsAt(end - 3 * quarter)) / 3;
      return Gain(to - quarter, to) *
             (timeline_.may_be_sparse && seconds > 0 ? usual / seconds : 1);
    };
    const auto error = [&](size_t ago) {
      return Error(end - (ago + 1) * quarter, end - ago * quarter);
    };
    return quarter > 0 &&
           (Pace() < kOngoingShare ||
            gain(0) + floor_.noise / kSigmas < kSlowingShare * kSlowingShare * gain(2)) &&
           gain(1) < gain(2) + error(2) && gain(0) - error(0) - error(1) < kSlowingShare * gain(1);
  }

  std::optional<Growth> FindTrend() const {
    // The last three steps of a buffer that doubles reach back into start-up.
    const size_t start = floor_.after_start_up;
    for (const size_t from :
         {start, start / 2, middle_, WindowAt(kLateStarts[0]), WindowAt(kLateStarts[1])}) {
      const Rise rise = RiseFrom(from);
      if (!IsSignificant(rise) || !IsSustained(rise)) continue;
      if (from == start && rise.onset < WindowAt(kEarlyOnset) && Pace() >= 1 - kOngoingShare)
        return Describe(Trend::kRising, rise);
      if (!IsOngoing(rise)) continue;
      if (InSteps(rise) || !IsSlowing()) return Describe(Trend::kRising, rise);
      if (Gain(middle_, last_) < kNegligibleShare * floor_.level[last_]) break;
      return Describe(Trend::kSlowing, RiseFrom(start));
    }
    return std::nullopt;
  }

  // Returns whether the troughs of a saw-tooth with few teeth climb. Only a trough that is no
  // higher than the one before clears it. A single tooth is compared with the start, unless it
  // stands on a base that is taller than itself.
  bool FewTroughsClimb() const {
    const double trough = floor_.level[last_];
    std::vector<size_t> troughs;
    for (const Fall& fall : FindFalls(floor_.lows, floor_.after_start_up, floor_.noise / 2)) {
      if (fall.trough <= middle_) troughs.clear();
      troughs.push_back(fall.trough);
    }
    const bool is_one_tooth =
        troughs.size() == 1 && floor_.noise > trough &&
        (floor_.lows.back() - trough > kStartUpShare * floor_.noise ||
         floor_.lows[troughs[0] - std::min<size_t>(troughs[0], kStepWindows)] - trough >
             floor_.noise / 2);
    if (is_one_tooth) troughs.insert(troughs.begin(), 1);
    return floor_.noise > 0 && troughs.size() >= 2 &&
           std::ranges::adjacent_find(troughs, [&](size_t one, size_t next) {
             return floor_.lows[next] - floor_.lows[one] <
                    std::max({timeline_.smallest_leak, kStartUpShare * floor_.noise,
                              kTurnoverSigmas * Error(one, next)});
           }) == troughs.end();
  }

  // Finds growth that is not a trend, but does not clear the process either.
  std::optional<Growth> FindUnfinishedGrowth() const {
    const Rise whole = RiseFrom(floor_.after_start_up);
    const Rise recent = RiseFrom(middle_);
    if (IsSignificant(recent) && recent.bytes >= kNegligibleShare * floor_.level[last_]) {
      // One step is something that was set up once, unless earlier ones may have gone unseen.
      const bool is_one_step = whole.finish - whole.onset <= kStepWindows;
      const double pause = AsDouble(last_ - recent.finish);
      if (pause < kStartUpShare * AsDouble(last_) && !is_one_step)
        return Describe(Trend::kGrewLately, whole);
      if (is_one_step ? timeline_.began_late
                      : pause < kPatience * AsDouble(whole.finish - whole.onset))
        return Describe(Trend::kPaused, whole);
    }
    if (std::optional<Growth> burst = FindBurst()) return burst;
    const double allocated =
        curve_.allocated[end_].value - curve_.allocated[floor_.moments[whole.from]].value;
    const bool has_few_samples = recent.bytes < kSigmas * Error(middle_, last_) &&
                                 whole.bytes > allocated / 2 && IsSustained(whole);
    const bool climbs =
        whole.bytes >= kDoubtSigmas * Error(whole.from, last_) && whole.bytes >= floor_.noise / 2 &&
        (TroughsClimb(whole, kUnevenParts) || TroughsClimb(whole, kUnevenParts + 1));
    if (IsLarge(whole) && recent.bytes >= whole.bytes / kSizeableRatio &&
        (has_few_samples || climbs))
      return Describe(Trend::kUneven, whole);
    if (FewTroughsClimb()) return Describe(Trend::kUneven, RiseFrom(1));
    return std::nullopt;
  }

  // Finds growth that is too recent for the floor to show, such as the burst that brought the OOM
  // killer.
  std::optional<Growth> FindBurst() const {
    const size_t before =
        floor_.moments[WindowAt(1 - kStartUpShare / 2) - (last_ < kFewWindows ? 1 : 0)];
    const double highest =
        std::ranges::max(std::span(curve_.live).first(before + 1), {}, &Amount::value).value;
    const double bytes = curve_.bytes(end_) - highest;
    if (bytes < std::max({kSmallestBurst, highest, kSigmas * curve_.ChangeError(before, end_)}))
      return std::nullopt;
    size_t onset = end_;
    while (curve_.bytes(onset) > highest + kNegligibleShare * bytes) --onset;
    const double seconds = timeline_.seconds[end_] - timeline_.seconds[onset];
    Growth burst{
        Trend::kGrewLately, 0, bytes, bytes, seconds > 0 ? bytes / seconds : 0, onset, true};
    burst.bytes_at_recent_pace = bytes;
    return burst;
  }

  bool InSteps(const Rise& rise) const {
    return rise.largest_gain > RateOf(rise) * std::max(2.0, kStartUpShare * AsDouble(last_));
  }

  Growth Describe(Trend trend, const Rise& rise) const {
    // The low of a level window is at its start, though growth began near its end.
    const size_t skipped = last_ + 1 - rise.onset > kFewestForRate && !InSteps(rise) ? 1 : 0;
    const double rate = std::max(0.0, SlopeOfLows(rise.onset + skipped, last_));
    const size_t start = floor_.after_start_up;
    const bool is_late = Gain(start, std::max(start, rise.onset)) < rise.bytes / kMinorRatio &&
                         kSizeableRatio * AsDouble(rise.onset) > AsDouble(floor_.size()) &&
                         !InSteps(rise);

    // What it held before the rise counts as far as the same rate explains it.
    const double begun =
        is_late ? SecondsAt(rise.onset) - SecondsAt(rise.onset - 1) : SecondsAt(rise.onset);
    const double earlier = std::min(floor_.level[rise.onset], rate * begun);
    const double lag = rate * (timeline_.seconds[end_] - SecondsAt(last_));
    const double top = std::min(
        curve_.bytes(end_), std::max(floor_.level[last_], floor_.lows[last_] - floor_.noise) + lag);
    return {.trend = trend,
            .bytes = std::max(rise.bytes, top - floor_.level[rise.onset] + earlier),
            .recent_bytes = Gain(middle_, last_),
            .bytes_per_second = trend == Trend::kPaused ? 0 : rate,
            .onset = floor_.moments[rise.onset],
            .is_late = is_late,
            .in_steps = InSteps(rise),
            .bytes_at_recent_pace = BytesAtRecentPace()};
  }

  // The lows of the second half's windows span less than half of the run, most of all in a short
  // one.
  double BytesAtRecentPace() const {
    const double span = SecondsAt(last_) - SecondsAt(middle_);
    const double run = timeline_.seconds[end_] - timeline_.seconds[0];
    return Gain(middle_, last_) * (span > 0 ? run / span : 2);
  }

  // Describes a curve that does not grow. The result only chooses the report's words, and decides
  // nothing.
  Trend SteadyTrend() const {
    const size_t start = floor_.moments[floor_.after_start_up];
    std::vector<double> bytes;
    for (size_t moment = start; moment <= end_; ++moment) bytes.push_back(curve_.bytes(moment));
    const double top = std::ranges::max(bytes);
    const double error = std::sqrt(std::ranges::max(curve_.live, {}, &Amount::variance).variance);
    const double much = std::max(top / kSizeableRatio, kStrongSigmas * error);
    if (const std::vector<Fall> falls = FindFalls(bytes, 0, much); !falls.empty()) {
      const bool recovered =
          falls.size() > 1 || bytes.back() > std::min(bytes[0], bytes[falls[0].trough]) + much;
      return recovered ? Trend::kCyclic : Trend::kShrinking;
    }
    if (timeline_.omits_start)
      return top - curve_.bytes(0) > top / kMinorRatio ? Trend::kLevelled : Trend::kLevel;
    const Rise rise = RiseFrom(0);
    if (rise.bytes > top / kSizeableRatio && IsSustained(rise)) return Trend::kLevelled;
    if (Gain(floor_.after_start_up, last_) > top / kSizeableRatio) return Trend::kStepped;
    const bool turns_over = curve_.allocated[end_].value - curve_.allocated[start].value > top / 2;
    return turns_over ? Trend::kLevelled : Trend::kStartUp;
  }

  const Timeline& timeline_;
  const Curve& curve_;
  size_t end_;  // the last moment
  Floor floor_;
  // These two are windows.
  size_t last_;
  size_t middle_;
};

}  // namespace

bool IsLongEnoughForVerdict(const Timeline& timeline) {
  if (timeline.may_be_sparse) return timeline.ticks.size() >= kFewestGains;
  return timeline.shutdown + 1 >= kFewestMoments &&
         timeline.seconds[timeline.shutdown] >= kShortestRunSeconds;
}

Growth EstimateGrowth(const Timeline& timeline, const Curve& curve) {
  if (!IsLongEnoughForVerdict(timeline)) return {};
  const Growth growth = GrowthEstimator(timeline, curve, curve.size()).Run();
  // A leak has not levelled off just because the load test has ended.
  const size_t busy = timeline.idle + 1;
  if (growth.trend == Trend::kRising || !Grows(growth.trend) || busy >= curve.size() ||
      busy < kFewestMoments || timeline.HasLongBeenIdle())
    return growth;
  const Growth at_work = GrowthEstimator(timeline, curve, busy).Run();
  return at_work.trend == Trend::kRising ? at_work : growth;
}

}  // namespace seep
