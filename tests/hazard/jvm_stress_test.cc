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

  Json Stress(const std::string& agent, const std::string& collector, int64_t stacks) const {
    Process run(Words{kSeep, "run", "-o", recording(), "--interval", "0", "--"} +
                    Java({agent, "-XX:+UnlockExperimentalVMOptions", collector,
                          "-XX:ReservedCodeCacheSize=8m"},
                         {"Stress", std::to_string(stacks), Natives()}),
                {scratch_.path(), environment_});
    const Result result = run.Wait(std::chrono::seconds(120 + stacks / 20000));
    EXPECT_EQ(result.status, 0) << result.out << result.err;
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

ON_JDKS_FROM(8, JavaStress);

}  // namespace
}  // namespace seep::test
