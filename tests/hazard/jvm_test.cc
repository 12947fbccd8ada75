// What has made other profilers crash a JVM, slow it down, or fill its memory.
#include <regex>

#include "tests/jvm/jdks.h"
#include "tests/support/attaching.h"
#include "tests/support/reporting.h"
#include "tests/support/weeks.h"

namespace seep::test {
namespace {

using JvmHazards = WithService<OnJdk>;

TEST_P(JvmHazards, StartingProcessesOverflowsNoStackAndLeavesTheTablesAlone) {
  for (const std::string way : {"FORK", "VFORK", "POSIX_SPAWN"}) {
    if (way == "POSIX_SPAWN" && GetParam().release < 11) continue;
    RecordExactly(Java({"-Djdk.lang.Process.launchMechanism=" + way}, {"Hazards", "processes"}));
    int64_t kept = 0;
    for (const auto& [stack, bytes] : StacksThrough("Hazards.keepBlock")) {
      kept += std::regex_search(stack, std::regex("allocateMemory0?;(Unsafe_|os::|malloc)")) ? bytes
                                                                                             : 0;
    }
    EXPECT_EQ(kept, 800) << way;
  }
}

TEST_P(JvmHazards, AttachingNeitherDiscardsCompiledCodeNorStopsTheWorld) {
  const bool has_log = GetParam().release > 8;
  StartService(Java(
      {"-XX:+PrintCompilation", has_log ? "-Xlog:safepoint" : "-XX:+PrintGCApplicationStoppedTime",
       "-Xmn512m", "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"},
      {"Running"}));
  AttachWhileServing();
  const std::string output = service_->OutputSoFar();
  const Words since = LinesOf(output.substr(output.find("ready\n")));
  const auto count = [&](const char* text) {
    return std::ranges::count_if(
        since, [text](const std::string& line) { return line.find(text) != std::string::npos; });
  };
  // Warming up has a few of each. Discarding all code would give hundreds.
  EXPECT_LE(count("made not entrant"), 30) << output;
  EXPECT_LE(count("threads were stopped") + count("Safepoint \""), 10) << output;
  EXPECT_EQ(count("RedefineClasses") + count("DeoptimizeAll"), 0);
}

ON_JDKS_FROM(8, JvmHazards);

using ClassChurn = Profiling;

TEST_F(ClassChurn, FourWeeksOfItFitTheDefaultCaps) {
  SKIP_UNLESS(!kJdk.empty(), "a JDK");
  Process service({kJdk + "/bin/java", "-Xmx64m", "-XX:MaxMetaspaceSize=64m", "-cp", kClasses,
                   "Hazards", "classes", kFourWeeksArgument},
                  {scratch_.path(),
                   {{"LD_PRELOAD", kLibrary + ":" + kJavaClock}, {"SEEP_OUTPUT", recording()}}});
  const FileHistory file = WatchFile(recording(), service);
  EXPECT_EQ(service.Wait().status, 0);
  ExpectBoundedWeeks(Report(), file, "Hazards.leakSteadily");
}

using VirtualThreads = OnJdk;

// The JVM logs a safepoint when it turns on its reports of their switches, and none if they are on.
TEST_P(VirtualThreads, SwitchesAreReportedOnlyForAnAgentThatMayNeedIt) {
  const auto were_off = [&](const Words& options, const Words& seep_options = {}) {
    const std::string log =
        Record(Java(Words{"-Xlog:safepoint"} + options, {"Switches", Natives()}), seep_options).out;
    EXPECT_THAT(Execute({kSeep, "report", recording()}).out,
                HasSubstr("OutOfMemoryError: Java heap space"));
    return log.substr(log.find("agent\n")).find("SetNotifyJvmtiEventsMode") != std::string::npos;
  };
  EXPECT_TRUE(were_off({}));
  EXPECT_TRUE(were_off({"-agentpath:" + kAgent}));
  EXPECT_FALSE(were_off({"-agentpath:" + Natives()}));
  EXPECT_FALSE(were_off({}, {"-e", "memory,lock"}));
}

ON_JDKS_FROM(21, VirtualThreads);

}  // namespace
}  // namespace seep::test
