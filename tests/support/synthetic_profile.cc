#include "tests/support/synthetic_profile.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "interpose/format/ages.h"

namespace seep::test {

SyntheticProfile::SyntheticProfile(unsigned seed, double seconds, double interval)
    : random_(seed), interval_(interval) {
  profile_.process.program = "service";
  for (double now = 0; now < seconds; now += std::max(0.04, now / 256) * Uniform(0.75, 1.25)) {
    profile_.ticks.push_back({.seconds = now, .interval = static_cast<uint64_t>(interval)});
  }
}

uint32_t SyntheticProfile::AddStack(const std::vector<std::string>& functions) {
  uint32_t parent = StackNode::kNone;
  const auto add = [&](Location location) {
    profile_.locations.push_back(std::move(location));
    profile_.nodes.push_back({parent, static_cast<uint32_t>(profile_.locations.size() - 1)});
    parent = profile_.nodes.size() - 1;
  };
  for (auto entry = functions.rbegin(); entry != functions.rend(); ++entry) {
    const size_t bang = entry->find('!');
    const std::string name = entry->substr(bang + 1);
    const std::string path = bang == std::string::npos ? "/srv/service" : entry->substr(0, bang);
    const size_t module =
        std::ranges::find(profile_.modules, path, &ModuleFile::path) - profile_.modules.begin();
    if (module == profile_.modules.size()) profile_.modules.push_back({path});
    const bool is_java = name.find('.') != std::string::npos;
    add({is_java ? FrameKind::kJava : FrameKind::kNative, module, 0, {{name, "source", 1}}});
  }
  add({FrameKind::kEntryPoint, 0, 0, {{"malloc"}}});
  return parent;
}

void SyntheticProfile::Add(const std::vector<std::string>& functions, const Course& course,
                           double turnover, const std::string& thread) {
  Series series{AddStack(functions), thread};
  // Marks fall on the stream of allocated bytes. Those between `freed` and `allocated` are live.
  std::exponential_distribution<double> gap(1 / std::max(interval_, 1.0));
  std::deque<double> marks;
  double next_mark = gap(random_);
  double marked = 0;
  double allocated = 0;
  double held = 0;
  double previous_share = 0;
  for (uint32_t tick = 0; tick < profile_.ticks.size(); ++tick) {
    const double share = profile_.ticks[tick].seconds / profile_.ticks.back().seconds;
    const double wanted = std::max(0.0, course(share));
    allocated += std::max(0.0, wanted - held) + turnover * (share - previous_share);
    held = wanted;
    previous_share = share;
    profile_.ticks[tick].resident_bytes += static_cast<uint64_t>(held);
    if (interval_ == 0) {
      series.points.push_back({tick, {held, held / 64}, {allocated, allocated / 64}});
      continue;
    }
    for (; next_mark < allocated; next_mark += gap(random_), ++marked) marks.push_back(next_mark);
    while (!marks.empty() && marks.front() < allocated - held) marks.pop_front();
    const auto amount = [this](double count) {
      return Amount{count * interval_, count * interval_ / 64, count * interval_ * interval_};
    };
    series.points.push_back({tick, amount(static_cast<double>(marks.size())), amount(marked)});
  }
  profile_.series.push_back(std::move(series));
}

void SyntheticProfile::AddTraffic(const std::vector<std::string>& functions,
                                  const std::vector<Traffic>& kinds) {
  struct Event {
    double birth;
    Amount weight;
    bool is_death;
  };
  const double seconds = profile_.ticks.back().seconds;
  const auto steps = [](double time) {
    return static_cast<uint32_t>(time * 1e9 / format::kAgeStepNanos);
  };
  std::multimap<double, Event> events;
  for (const auto& [load, lifetime, block_bytes] : kinds) {
    constexpr int kSlices = 2000;
    const Amount weight{interval_, interval_ / block_bytes, interval_ * interval_};
    for (int slice = 0; slice < kSlices; ++slice) {
      const double mean = std::max(1e-9, load((slice + 0.5) / kSlices) / kSlices / interval_);
      for (int count = std::poisson_distribution(mean)(random_); count > 0; --count) {
        const double share = (slice + Uniform(0, 1)) / kSlices;
        events.insert({share * seconds, {share * seconds, weight, false}});
        events.insert({(share + lifetime(share)) * seconds, {share * seconds, weight, true}});
      }
    }
  }

  Series series{AddStack(functions), "main"};
  Series::Point point;
  std::map<uint32_t, Amount> slots;
  std::set<uint32_t> changed;
  profile_.age_records.clear();
  auto event = events.begin();
  for (uint32_t open = 0; point.tick < profile_.ticks.size(); ++point.tick) {
    Tick& tick = profile_.ticks[point.tick];
    for (; event != events.end() && event->first <= tick.seconds; ++event) {
      const auto& [birth, weight, is_death] = event->second;
      const Amount change =
          is_death ? Amount{-weight.value, -weight.count, -weight.variance} : weight;
      const uint32_t lifetime = format::LifetimeScale::BucketOf(steps(event->first) - steps(birth));
      point.live += change;
      if (!is_death) point.allocated += weight;
      slots[*changed.insert(format::CohortSlot(format::CohortScale::BucketOf(steps(birth))))
                 .first] += change;
      if (lifetime > 0) slots[*changed.insert(format::LifetimeSlot(lifetime)).first] += weight;
    }
    series.points.push_back(point);
    tick.resident_bytes += static_cast<uint64_t>(point.live.value);
    const uint32_t cohort = format::CohortScale::BucketOf(steps(tick.seconds));
    if (std::exchange(open, cohort) == cohort) continue;
    for (const uint32_t slot : std::exchange(changed, {})) {
      series.ages.push_back({static_cast<uint32_t>(profile_.age_records.size()), slot,
                             slots[slot].value, slots[slot].count});
    }
    profile_.age_records.push_back({tick.seconds, steps(tick.seconds)});
  }
  profile_.series.push_back(std::move(series));
}

void SyntheticProfile::LoseShareOfLast(double share, bool is_automatic) {
  const auto series = static_cast<uint32_t>(profile_.series.size() - 1);
  const double bytes = profile_.series.back().At(SIZE_MAX).live.value;
  if (profile_.scans.empty())
    profile_.scans.push_back(
        {.seconds = profile_.ticks.back().seconds, .is_automatic = is_automatic});
  profile_.scans[0].holdings.push_back({series, Referrer::kNothing, 0, share * bytes});
  profile_.scans[0].holdings.push_back({series, Referrer::kStack, 0, (1 - share) * bytes});
}

}  // namespace seep::test
