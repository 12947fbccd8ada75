#include "report/analyze/replacements.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "report/analyze/floor.h"
#include "report/analyze/thresholds.h"
#include "report/analyze/trend.h"

namespace seep {
namespace {

using Indices = std::vector<size_t>;

// How far gain and loss may differ, as a share of the gain. Among many choices of groups one may
// match by chance, so a choice must match more closely than all of them together.
constexpr double kSlackOfAll = 0.25;
constexpr double kSlackOfChoice = 0.1;
constexpr size_t kLargestGroupsTried = 8;

struct Match {
  Indices groups;
  double excess = 0;  // of the gain over the loss
  double error = 0;
};

class Matcher {
 public:
  Matcher(const Curves& curves, std::span<const Members> growing)
      : curves_(curves), timeline_(curves.timeline()), end_(timeline_.shutdown), growing_(growing) {
    for (const Members& members : growing) {
      const Curve& curve = sums_.emplace_back(curves_.Sum(members));
      onsets_.push_back(std::min(Classify(timeline_, curve).onset, end_));
    }
  }

  // Without those that swing or stay level, whose noise would hide the loss.
  Members Shrinking(std::span<const Members> others) const {
    Members shrinking;
    for (const Members& members : others) {
      if (curves_.Bound(members) >= timeline_.smallest_leak &&
          StartOfSteadyFall(curves_.Sum(members), std::ranges::min(onsets_))) {
        Append(shrinking, members);
      }
    }
    return shrinking;
  }

  Indices Replacing(const Members& losing) const {
    const Curve rest = curves_.Sum(losing);
    const Indices later = GrownWithLoss(rest, 1. / 8);
    Indices replacing =
        BestOf(later, rest, later.size() == growing_.size() ? kSlackOfAll : kSlackOfChoice);
    // Or they helped to fill a cache, in which their share goes on rising.
    return replacing.empty() ? BestOf(GrownWithLoss(rest, 1. / 3), rest, kSlackOfChoice)
                             : replacing;
  }

 private:
  double GainUntil(size_t moment, size_t group) const {
    return sums_[group].bytes(moment) - sums_[group].bytes(onsets_[group]);
  }

  Indices BestOf(const Indices& all, const Curve& rest, double slack) const {
    if (all.empty()) return {};
    std::optional<Match> best = Compare(all, rest, slack);
    if (best && best->excess <= 3 * best->error) return all;
    // A leak may be among them.
    for (const Indices& choice : Choices(all)) {
      const std::optional<Match> match = Compare(choice, rest, kSlackOfChoice);
      if (!match) continue;
      const double to_beat = !best                 ? INFINITY
                             : best->groups == all ? 3 * match->error
                                                   : std::abs(best->excess);
      if (std::abs(match->excess) <= to_beat) best = match;
    }
    return best ? best->groups : Indices{};
  }

  // The top, for loading may go on after the replacing has begun.
  std::optional<size_t> StartOfSteadyFall(const Curve& curve, size_t from) const {
    std::vector<double> bytes;
    for (size_t moment = from; moment <= end_; ++moment) bytes.push_back(curve.bytes(moment));
    const auto highest = std::ranges::max_element(bytes);
    const size_t top = from + (highest - bytes.begin());
    const double loss = *highest - bytes.back();
    if (loss <= kSigmas * curve.ChangeError(top, end_)) return std::nullopt;
    // A saw-tooth has a top as well. Read backwards, what follows the top must not fall either.
    const std::vector<double> backwards(bytes.rbegin(), std::reverse_iterator(highest));
    if (std::max(DeepestFall({bytes.begin(), highest + 1}, 0), DeepestFall(backwards, 0)) >
        loss / 2)
      return std::nullopt;
    return top;
  }

  // What a group gained while the rest was still loading and freed nothing, it did not replace.
  // That may be `early_share` of its growth.
  Indices GrownWithLoss(const Curve& rest, double early_share) const {
    const auto freed = [&](size_t moment) {
      return rest.allocated[moment].bytes - rest.bytes(moment);
    };
    Indices groups;
    for (size_t group = 0; group < growing_.size(); ++group) {
      const size_t onset = onsets_[group];
      const std::optional<size_t> top = StartOfSteadyFall(rest, onset);
      if (!top) continue;
      const double early = GainUntil(*top, group);
      const bool was_freed = freed(*top) - freed(onset) >= early / 2;
      if (early <= GainUntil(end_, group) * (was_freed ? 2. / 3 : early_share))
        groups.push_back(group);
    }
    return groups;
  }

  std::vector<Indices> Choices(const Indices& all) const {
    Indices largest = all;
    std::ranges::stable_sort(largest, std::greater(),
                             [&](size_t group) { return GainUntil(end_, group); });
    largest.resize(all.size() > 1 ? std::min(all.size(), kLargestGroupsTried) : 0);
    std::vector<Indices> choices;
    for (const size_t group : largest) {
      choices.push_back({group});
      if (all.size() > 2) std::erase(choices.emplace_back(all), group);
    }
    return choices;
  }

  std::optional<Match> Compare(const Indices& groups, const Curve& rest, double slack) const {
    Members members;
    size_t onset = end_;
    for (const size_t group : groups) {
      Append(members, growing_[group]);
      onset = std::min(onset, onsets_[group]);
    }
    const std::optional<size_t> start = StartOfSteadyFall(rest, onset);
    if (!start) return std::nullopt;
    const Curve gaining = curves_.Sum(members);
    const auto error = [&](size_t from, size_t to) {
      return std::hypot(gaining.ChangeError(from, to), rest.ChangeError(from, to));
    };
    const auto gain = [&](size_t from, size_t to) {
      return gaining.bytes(to) - gaining.bytes(from);
    };
    const auto loss = [&](size_t from, size_t to) { return rest.bytes(from) - rest.bytes(to); };
    // Had it lost as much as was gained, it would have lost more samples.
    const auto chance = [&](size_t from, size_t to) {
      return 2.5 * error(from, to) * std::sqrt(std::max(1.0, gain(from, to) / loss(from, to)));
    };
    const size_t middle = Midway(timeline_.seconds, *start, end_);
    for (const auto& [from, to] : {std::pair(*start, middle), std::pair(middle, end_)}) {
      const double gained = gain(from, to);
      const double lost = loss(from, to);
      if (lost <= 0 || lost < gained / 3 ||
          std::abs(gained - lost) > slack * gained + chance(from, to))
        return std::nullopt;
    }
    const double excess = gain(*start, end_) - loss(*start, end_);
    if (excess > std::hypot(slack * gain(*start, end_), chance(*start, end_))) return std::nullopt;
    return Match{groups, excess, error(*start, end_)};
  }

  const Curves& curves_;
  const Timeline& timeline_;
  const size_t end_;
  std::span<const Members> growing_;
  Indices onsets_;
  std::vector<Curve> sums_;
};

}  // namespace

std::vector<size_t> FindReplacements(const Curves& curves, std::span<const Members> growing,
                                     std::span<const Members> others) {
  Members rest;
  for (const Members& members : others) Append(rest, members);
  if (growing.empty() || rest.empty()) return {};
  const Matcher matcher(curves, growing);
  Indices replacing = matcher.Replacing(rest);
  if (!replacing.empty()) return replacing;
  const Members shrinking = matcher.Shrinking(others);
  return shrinking.empty() || shrinking == rest ? Indices{} : matcher.Replacing(shrinking);
}

}  // namespace seep
