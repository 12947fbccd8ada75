// Each kind of timeline is generated many times, with random parameters, run lengths and sampling
// intervals, beside a busy site that does not grow.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "report/verdict/parameters.h"
#include "report/verdict/verdict_builder.h"
#include "tests/support/synthetic_profile.h"

namespace seep::test {
namespace {

constexpr int kRuns = 200;

struct Kind {
  std::string name;
  int fewest_alarms;  // out of kRuns
  int most_alarms;
  // The course is in units of the site's size, which is 10 to 100 MiB.
  std::function<Course(SyntheticProfile&)> make;
  double turnover = 0;
};

std::ostream& operator<<(std::ostream& out, const Kind& kind) { return out << kind.name; }

double Tooth(double t, double teeth, double phase) { return std::fmod(t * teeth + phase, 1.0); }

Course Noise(SyntheticProfile& p, double deviation) {
  return [&p, deviation](double) { return std::normal_distribution(0.0, deviation)(p.random()); };
}

// Returns a course that wanders about its mean, and forgets where it was within `memory` of the
// run.
Course Wander(SyntheticProfile& p, double deviation, double memory) {
  return [=, normal = Noise(p, deviation), value = Noise(p, deviation)(0),
          last = 0.0](double t) mutable {
    const double kept = std::exp((last - t) / memory);
    last = t;
    return value = kept * value + std::sqrt(1 - kept * kept) * normal(t);
  };
}

using P = SyntheticProfile;

std::vector<Kind> Leaks() {
  return {
      {"Steady", 200, 200, [](P&) { return [](double t) { return t; }; }},
      {"SteadyOnLargeBase", 200, 200,
       [](P& p) { return [base = p.Uniform(2, 20)](double t) { return base + t; }; }},
      {"SteadyAmidTurnover", 198, 200, [](P&) { return [](double t) { return 0.5 + t; }; }, 10},
      {"RegularSteps", 198, 200,
       [](P& p) {
         return [steps = p.Uniform(4, 30), phase = p.Uniform(0, 1)](double t) {
           return std::floor(t * steps + phase) / steps;
         };
       }},
      {"IrregularSteps", 190, 200,
       [](P& p) {
         std::vector<double> times;
         const double gap = p.Uniform(0.04, 0.12);
         for (double t = 0; t < 1; t += gap * p.Uniform(0.3, 1.7)) times.push_back(t);
         return [=](double t) {
           return gap * static_cast<double>(
                            std::ranges::count_if(times, [t](double at) { return at <= t; }));
         };
       }},
      {"Late", 199, 200,
       [](P& p) {
         return [from = p.Uniform(0.3, 0.8)](double t) { return (t - from) / (1 - from); };
       }},
      {"LateOnLevelCache", 194, 200,
       [](P& p) {
         return [from = p.Uniform(0.4, 0.75)](double t) {
           return std::min(5 * t, 1.0) + std::max(0.0, (t - from) / (1 - from));
         };
       },
       3},
      {"AfterCacheFills", 190, 200,
       [](P& p) {
         return
             [full = p.Uniform(0.05, 0.45)](double t) { return 3 * std::min(t / full, 1.0) + t; };
       }},
      {"Accelerating", 200, 200,
       [](P& p) { return [power = p.Uniform(1.5, 3)](double t) { return std::pow(t, power); }; }},
      {"SquareRoot", 198, 200, [](P&) { return [](double t) { return std::sqrt(t); }; }},
      {"Noisy", 194, 200,
       [](P& p) {
         return [noise = Noise(p, p.Uniform(0.02, 0.12))](double t) { return 0.5 + t + noise(t); };
       }},
      {"UnderFastTeeth", 190, 200,
       [](P& p) {
         return [teeth = p.Uniform(10, 60), height = p.Uniform(0.1, 1)](double t) {
           return t + height * Tooth(t, teeth, 0);
         };
       }},
      {"UnderSlowTeeth", 180, 200,
       [](P& p) {
         return [teeth = p.Uniform(5, 10), height = p.Uniform(0.1, 1),
                 phase = p.Uniform(0, 1)](double t) { return t + height * Tooth(t, teeth, phase); };
       }},
      {"WithOneBurst", 194, 200,
       [](P& p) {
         return
             [at = p.Uniform(0.1, 0.6)](double t) { return t + (t > at && t < at + 0.08 ? 3 : 0); };
       }},
      {"WithSpikes", 196, 200,
       [](P& p) { return [&p](double t) { return t + (p.Uniform(0, 1) < 0.05 ? 2 : 0); }; }},
  };
}

std::vector<Kind> Innocents() {
  return {
      {"Constant", 0, 0, [](P&) { return [](double) { return 1; }; }},
      {"ConstantAmidTurnover", 0, 0, [](P&) { return [](double) { return 1; }; }, 20},
      {"SlowStartUp", 0, 0,
       [](P& p) {
         return [full = p.Uniform(0.02, 0.3)](double t) { return std::min(t / full, 1.0); };
       }},
      {"LevellingCache", 0, 0,
       [](P& p) {
         return [full = p.Uniform(0.2, 0.8)](double t) { return std::min(t / full, 1.0); };
       }},
      {"EvictingCache", 0, 0,
       [](P& p) {
         return [full = p.Uniform(0.2, 0.75)](double t) { return std::min(t / full, 1.0); };
       },
       4},
      {"SaturatingCache", 0, 2,
       [](P& p) {
         return [time = p.Uniform(0.03, 0.35)](double t) { return 1 - std::exp(-t / time); };
       },
       2},
      {"LateCache", 0, 0,
       [](P& p) {
         return [from = p.Uniform(0.3, 0.6)](double t) {
           return std::clamp((t - from) / 0.2, 0.0, 1.0);
         };
       }},
      {"OneStep", 0, 0,
       [](P& p) { return [at = p.Uniform(0, 1)](double t) { return t > at ? 1 : 0; }; }},
      {"TwoSteps", 0, 0,
       [](P& p) {
         return [a = p.Uniform(0, 1), b = p.Uniform(0, 1)](double t) {
           return (t > a ? 0.5 : 0) + (t > b ? 0.5 : 0);
         };
       }},
      {"SawTooth", 0, 0,
       [](P& p) { return [teeth = p.Uniform(1.9, 40)](double t) { return Tooth(t, teeth, 0); }; }},
      {"SawToothOnPlateau", 0, 1,
       [](P& p) {
         return [teeth = p.Uniform(2, 100), phase = p.Uniform(0, 1)](double t) {
           return std::min(5 * t, 1.0) + Tooth(t, teeth, phase);
         };
       }},
      {"UnevenTeeth", 0, 2,
       [](P& p) {
         return [&p, start = 0.0, end = p.Uniform(0.1, 0.25)](double t) mutable {
           if (t > end) end = (start = end) + p.Uniform(0.1, 0.25);
           return 4 * (t - start);
         };
       }},
      {"DailyCycle", 0, 0,
       [](P& p) {
         return [days = p.Uniform(1.6, 10), phase = p.Uniform(0, 7)](double t) {
           return 1 + std::sin(t * days * 2 * M_PI + phase) / 2;
         };
       }},
      {"Noise", 0, 0,
       [](P& p) { return [noise = Noise(p, 0.2)](double t) { return 1 + noise(t); }; }},
      {"WanderingLoad", 0, 6,
       [](P& p) {
         return
             [wander = Wander(p, 0.25, p.Uniform(0.01, 0.15))](double t) { return 1 + wander(t); };
       }},
      {"Draining", 0, 0, [](P&) { return [](double t) { return 1 - t; }; }},
  };
}

Verdict JudgeOnce(SyntheticProfile& synthetic, std::unique_ptr<AttributedProfile>& attributed) {
  attributed = std::make_unique<AttributedProfile>(synthetic.profile(), std::vector<std::string>{});
  return BuildVerdict(*attributed);
}

class Timelines : public testing::TestWithParam<Kind> {};

TEST_P(Timelines, RaiseTheExpectedNumberOfAlarms) {
  const Kind& kind = GetParam();
  constexpr std::array kSeconds = {4.0, 12.0, 600.0, 30 * 86400.0};
  constexpr std::array kIntervals = {0.0, 16384.0, 65536.0};
  int alarms = 0;
  int undecided = 0;
  std::string seeds;
  for (unsigned seed = 0; seed < kRuns; ++seed) {
    SyntheticProfile synthetic(seed, kSeconds[seed % 4], kIntervals[seed % 3]);
    const double size = synthetic.Uniform(10, 100) * kMiB;
    const Course course = kind.make(synthetic);
    synthetic.Add(
        {"subject", "main"}, [&](double t) { return size * course(t); }, size * kind.turnover);
    synthetic.Add(
        {"busy", "main"}, [](double) { return kMiB; }, 200 * kMiB);
    std::unique_ptr<AttributedProfile> attributed;
    const Verdict verdict = JudgeOnce(synthetic, attributed);
    ASSERT_LE(verdict.suspects.size(), 1) << "seed " << seed;
    alarms += static_cast<int>(verdict.suspects.size());
    undecided += verdict.undecided.empty() ? 0 : 1;
    ASSERT_NE(verdict.conclusion, Verdict::Conclusion::kLeak) << "a curve alone shows no leak";
    if (verdict.suspects.empty() == (kind.fewest_alarms > 0)) seeds += " " + std::to_string(seed);
  }
  std::cout << kind.name << ": " << alarms << " alarms and " << undecided << " undecided in "
            << kRuns << " runs\n";
  if (kind.fewest_alarms > 0) {
    EXPECT_GE(alarms + undecided, kRuns - 4) << "a missed leak is undecided, not cleared";
  }
  EXPECT_GE(alarms, kind.fewest_alarms) << "seeds" << seeds;
  EXPECT_LE(alarms, kind.most_alarms) << "seeds" << seeds;
}

INSTANTIATE_TEST_SUITE_P(Leak, Timelines, testing::ValuesIn(Leaks()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Innocent, Timelines, testing::ValuesIn(Innocents()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace seep::test
