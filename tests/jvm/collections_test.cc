// What a recording holds of a JVM's collections, and of its OutOfMemoryErrors.
#include "report/process/hotspot/hotspot_attach.h"
#include "report/read/recording/recording_reader.h"
#include "tests/jvm/jdks.h"
#include "tests/support/attaching.h"

namespace seep::test {
namespace {

class JvmCollections : public WithService<OnJdk> {
 protected:
  // Each collector that this JDK has, set so that it starts no whole-heap cycle by itself.
  static std::vector<Words> Configurations() {
    const int release = GetParam().release;
    const Words installed = Collectors();
    const auto has = [&](const char* flag) { return std::ranges::count(installed, flag) > 0; };
    const std::string concurrent = "-XX:+ExplicitGCInvokesConcurrent";
    std::vector<Words> all = {{"-XX:+UseSerialGC"},
                              {"-XX:+UseParallelGC"},
                              {"-XX:+UseG1GC"},
                              {"-XX:+UseG1GC", concurrent}};
    if (release == 8) all.push_back({"-XX:+UseConcMarkSweepGC", concurrent});
    if (release <= 11) all.push_back({"-XX:+UseConcMarkSweepGC"});
    if (has("-XX:+UseZGC")) all.push_back({"-XX:+UseZGC", "-XX:-ZProactive"});
    if (has("-XX:+UseZGC") && release == 21) {
      all.push_back({"-XX:+UseZGC", "-XX:-ZProactive", "-XX:+ZGenerational"});
    }
    if (has("-XX:+UseShenandoahGC")) all.push_back({"-XX:+UseShenandoahGC"});
    if (has("-XX:+UseShenandoahGC") && release >= 25) {
      all.push_back({"-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"});
    }
    return all;
  }

  void Start(const Words& options, const Words& steps) {
    std::filesystem::remove(recording());
    StartService(Java(
        Words{"-XX:+UnlockExperimentalVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-Xms256m"} +
            options,
        Words{"Garbage"} + steps));
  }
  void Preload() {
    service_environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}};
  }
  std::string Finish() {
    WriteFile(scratch_ / "go", "");
    const Result result = service_->Wait();
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    return result.out;
  }

  std::vector<Tick> Ticks() const {
    WaitForRecording();
    std::vector<Tick> ticks = ReadRecording(recording()).profile.ticks;
    std::erase_if(ticks, [](const Tick& tick) { return tick.is_peak; });
    return ticks;
  }
  // The first to be written after the call may have been read before it.
  Tick FreshTick() const {
    const size_t count = Ticks().size();
    WaitUntil([&] { return Ticks().size() >= count + 2; });
    return Ticks().back();
  }
  void WaitForFull(uint64_t count) const {
    WaitUntil([&] {
      const std::vector<Tick> ticks = Ticks();
      return !ticks.empty() && ticks.back().full_collections >= count;
    });
  }

  // Java's own lists leave out an agent's threads.
  int CollectingThreads() const {
    int count = 0;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/" + Pid() + "/task")) {
      count += ReadFile(thread.path() / "comm") == "seep collector\n" ? 1 : 0;
    }
    return count;
  }

  void ExpectEachRequestCountedOnce() const {
    ASSERT_EQ(FreshTick().full_collections, 0);
    for (uint64_t count = 1; count <= 2; ++count) {
      ASSERT_EQ(RequestCollection(Target(service_->pid())).value_or(Refusal{}).reason, "");
      WaitForFull(count);
    }
    const Tick last = FreshTick();
    EXPECT_EQ(last.full_collections, 2);
    EXPECT_GE(last.collections, 2);
  }
};

TEST_P(JvmCollections, FullOnesCountFromTheStart) {
  Preload();
  for (const Words& options : Configurations()) {
    SCOPED_TRACE(testing::PrintToString(options));
    Start(options, {"ready", "wait"});
    ExpectEachRequestCountedOnce();
    Finish();
  }
}

TEST_P(JvmCollections, FullOnesCountAfterAnAttach) {
  for (const Words& options : Configurations()) {
    SCOPED_TRACE(testing::PrintToString(options));
    Start(options, {"ready", "wait"});
    Process attach({kSeep, "attach", Pid(), "-o", recording()});
    ExpectEachRequestCountedOnce();
    Finish();
    attach.Wait();
  }
}

TEST_P(JvmCollections, YoungOnesAreNotFull) {
  Preload();
  for (const char* collector : {"-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"}) {
    SCOPED_TRACE(collector);
    Start({collector, "-Xmn8m"}, {"churn", "ready", "wait"});
    const Tick tick = FreshTick();
    EXPECT_GE(tick.collections, 3);
    EXPECT_EQ(tick.full_collections, 0);
    Finish();
  }
}

TEST_P(JvmCollections, AreForcedByOneDaemonThatLetsTheJvmEnd) {
  for (const bool is_preloaded : {true, false}) {
    Preload();
    service_environment_["SEEP_COLLECT"] = "1";
    Words options = {"-XX:+DisableExplicitGC"};
    if (!is_preloaded) {
      service_environment_.erase("LD_PRELOAD");
      options.push_back("-agentpath:" + kAgent);
    }
    Start(options, {"ready", "leak", "threads"});
    WaitForFull(1);
    EXPECT_EQ(CollectingThreads(), 1);
    EXPECT_THAT(Finish(), HasSubstr("threads in its group: 1\n"));
  }
}

TEST_P(JvmCollections, NeedNoThreadUnlessTheyAreForced) {
  Preload();
  Start({}, {"ready", "wait"});
  EXPECT_EQ(CollectingThreads(), 0);
  Finish();
}

TEST_P(JvmCollections, AreNotRequestedIfAttachingIsDisabled) {
  Start({"-XX:+DisableAttachMechanism"}, {"ready", "wait"});
  EXPECT_TRUE(RequestCollection(Target(service_->pid())));
  EXPECT_EQ(Finish(), "ready\nwait\n");
}

// With compressed pointers, JDK 8 and 11 run out of "Compressed class space" first.
TEST_P(JvmCollections, OutOfMemoryErrorsAreRecordedWithTheirMessage) {
  Preload();
  for (const auto& [step, message] : std::map<std::string, std::string>{
           {"churn", ""}, {"fillHeap", "Java heap space"}, {"fillMetaspace", "Metaspace"}}) {
    Start({"-Xms64m", "-Xmx64m", "-XX:+UseSerialGC", "-XX:MaxMetaspaceSize=10m",
           "-XX:-UseCompressedOops"},
          {step, "ready", "wait"});
    Finish();
    EXPECT_EQ(ReadRecording(recording()).profile.process.out_of_memory, message);
    if (!message.empty()) {
      const std::string text = Execute({kSeep, "report", recording()}).out;
      EXPECT_THAT(text, testing::AllOf(HasSubstr("OutOfMemoryError: " + message),
                                       Not(HasSubstr("No leak found"))));
    }
  }
}

ON_JDKS_FROM(8, JvmCollections);

}  // namespace
}  // namespace seep::test
