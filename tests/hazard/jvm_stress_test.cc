// Every allocation is sampled while the JVM does all that moves or frees code and classes.
#include <cstdlib>

#include "tests/jvm/jdks.h"

namespace seep::test {
namespace {

class JavaStress : public OnJdk {
 protected:
  // SEEP_STRESS_STACKS=10000000 is the long form.
  static int64_t Stacks() {
    const char* variable = std::getenv("SEEP_STRESS_STACKS");
    return variable != nullptr ? std::stoll(variable) : 1000000;
  }

  void RunStress(const Words& options, const std::string& agent, const std::string& collector,
                 const std::string& length, int64_t seconds) const {
    Process run(Words{kSeep, "run", "-o", recording()} + options + Words{"--"} +
                    Java({agent, "-XX:+UnlockExperimentalVMOptions", collector,
                          "-XX:ReservedCodeCacheSize=8m"},
                         {"Stress", length, Natives()}),
                {scratch_.path(), environment_});
    const Result result = run.Wait(std::chrono::seconds(120 + seconds));
    EXPECT_EQ(result.status, 0) << result.out << result.err;
  }

  Json Stress(const std::string& agent, const std::string& collector, int64_t stacks) const {
    RunStress({"--interval", "0"}, agent, collector, std::to_string(stacks), stacks / 20000);
    Json report = Report({"--view", "allocated"});
    EXPECT_GE(report["view"]["blocks"], stacks);
    return report;
  }
};

TEST_P(JavaStress, NeitherCrashesNorHangs) {
  const std::string agent = RedefiningAgent();
  const Words collectors = Collectors();
  for (const std::string& collector : collectors) {
    SCOPED_TRACE(collector);
    const Json report = Stress(agent, collector, Stacks() / std::ssize(collectors) + 1);
    // Only the stacks of the overflowing threads are too deep to be whole.
    int64_t lost = 0;
    int64_t all = 0;
    for (const auto& [stack, bytes] : StacksThrough("Unsafe.allocateMemory", "allocated")) {
      all += bytes;
      if (stack.find('[') != std::string::npos &&
          !stack.starts_with("[too deep];Stress.overflow")) {
        lost += bytes;
      }
    }
    EXPECT_GT(all, 0);
    EXPECT_EQ(lost, 0);
    std::cout << collector << ": " << report["view"]["blocks"]
              << " stacks, complete for a share of " << report["stacks"]["complete_java_share"]
              << '\n';
  }
}

TEST_P(JavaStress, NorDoesTheFallback) {
  environment_["SEEP_JVM_FALLBACK"] = "1";
  EXPECT_GT(
      Stress(RedefiningAgent(), "-XX:+UseG1GC", Stacks() / 5)["stacks"]["complete_java_share"],
      0.5);
}

// SEEP_STRESS_SECONDS=600 is the long form, which takes each collector in turn.
TEST_P(JavaStress, NorDoThousandCpuSamplesASecond) {
  const char* variable = std::getenv("SEEP_STRESS_SECONDS");
  const Words collectors = variable != nullptr ? Collectors() : Words{"-XX:+UseG1GC"};
  const int64_t seconds =
      variable != nullptr ? std::stoll(variable) / std::ssize(collectors) + 1 : 2;
  const std::string agent = RedefiningAgent();
  const std::string counters =
      Execute({kSeep, "list"}).out.find("  page-faults") != std::string::npos ? ",page-faults" : "";
  for (const std::string& collector : collectors) {
    SCOPED_TRACE(collector);
    RunStress({"-e", "memory,cpu,alloc,lock,wall" + counters, "--frequency", "1000"}, agent,
              collector, std::to_string(seconds) + "s", seconds);
    const Json cpu = Report()["cpu"];
    EXPECT_GT(cpu["samples"], 100 * seconds);
    std::cout << collector << ": " << cpu["samples"] << " samples, " << cpu["stacks"] << '\n';
  }
}

ON_JDKS_FROM(8, JavaStress);

}  // namespace
}  // namespace seep::test
