// Tests the verdict on buffers that grow in ever larger steps.
#include "tests/support/verdict_fixture.h"

namespace seep::test {
namespace {

using BufferVerdict = VerdictTest;

// Returns a course that reaches 64 MiB at `last`.
Course Doubling(double last) {
  return [=](double t) {
    return 64 * kMiB * std::exp2(std::floor(std::log2(std::max(t, 1e-3) / last)));
  };
}

TEST_P(BufferVerdict, ADoublingBufferLeaksWhileItsPagesFill) {
  const double last = run_.Uniform(0.53, 0.95);
  const Course capacity = Doubling(last);
  run_.Add({"append", "main"}, capacity);
  StayBusy();
  for (Tick& tick : run_.profile().ticks) {
    tick.resident_bytes = static_cast<uint64_t>(4 * kMiB * tick.seconds / last);
  }
  EXPECT_THAT(Suspects(), ElementsAre("append"));
}

TEST_P(BufferVerdict, ABufferThatDoublesByCopyingLeaksAtItsLastSize) {
  for (const double last : {0.505, 0.52, 0.6, 0.78, 0.85, 0.93}) {
    for (const double freed : {0.99, 2.0}) {
      Restart(8, 0);
      run_.profile().process.ending = seep::Process::Ending::kExited;
      const Course capacity = Doubling(last);
      const auto old_copy = [&](double t) { return capacity(t) - capacity(0.95 * t); };
      run_.Add({"append", "main"},
               [&](double t) { return t < freed ? capacity(t) + old_copy(t) : 0; });
      for (Tick& tick : run_.profile().ticks) {
        tick.resident_bytes =
            static_cast<uint64_t>(4 * kMiB * tick.seconds / last + old_copy(tick.seconds / 8));
      }
      ASSERT_THAT(Suspects(), ElementsAre("append")) << last << " " << freed;
      EXPECT_NEAR(MebibytesOf(0), 64, 1) << last << " " << freed;
    }
  }
}

TEST_P(BufferVerdict, ABufferThatSeveralFunctionsGrowIsNamedByTheLast) {
  for (const double last : {0.4, 0.8}) {
    Restart(8, 0);
    std::vector<unsigned> holders(8);  // by how many doublings are still to come
    for (unsigned& holder : holders) holder = run_.random()() % 4;
    for (unsigned function = 0; function < 4; ++function) {
      run_.Add({Numbered("on_event", static_cast<int>(function)), "main"}, [&](double t) {
        const double to_come = std::clamp(std::ceil(std::log2(last / t)), 0.0, 7.0);
        return holders[static_cast<size_t>(to_come)] == function ? 64 * kMiB / std::exp2(to_come)
                                                                 : 0;
      });
      for (Series::Point& point : run_.profile().series.back().points)
        point.live.count = point.live.value > 0 ? 1 : 0;
    }
    StayBusy();
    if (last < 0.5) {
      EXPECT_THAT(Suspects(), IsEmpty());
    } else {
      ASSERT_THAT(Suspects(), ElementsAre(Numbered("on_event", static_cast<int>(holders[0]))));
      EXPECT_NEAR(MebibytesOf(0), 64, 1);
    }
  }
}

TEST_P(BufferVerdict, TheFirstCopyAfterAnAttachCountsWhole) {
  run_.Add({"append", "main"}, [](double t) {
    return kMiB * (t < 0.11 ? 0 : t < 0.32 ? 16 : t < 0.74 ? 32 : 64);
  });
  for (Tick& tick : run_.profile().ticks)
    tick.resident_bytes = static_cast<uint64_t>(5 * kMiB * tick.seconds);
  StayBusy();
  EXPECT_THAT(Suspects(), ElementsAre("append"));
}

TEST_P(BufferVerdict, ABufferThatStoppedDoublingIsNoLeak) {
  run_.Add({"append", "main"}, [](double t) {
    return 64 * kMiB * std::exp2(std::floor(std::log2(std::clamp(t, 1e-3, 0.55) / 0.55)));
  });
  StayBusy();
  EXPECT_THAT(Suspects(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, BufferVerdict, testing::Range(0U, 10U));

}  // namespace
}  // namespace seep::test
