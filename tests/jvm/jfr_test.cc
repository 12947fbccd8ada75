// JFR files in both directions, against the JDK's own reader.
#include <sstream>

#include "tests/jvm/jdks.h"
#include "tests/support/events.h"

namespace seep::test {
namespace {

class Jfr : public OnJdk {
 protected:
  std::map<std::string, double> TotalsOfJdk(const std::string& file,
                                            const std::string& method) const {
    const Result result = Execute({GetParam().Tool("java"), "-XX:TieredStopAtLevel=1",
                                   kSource + "/tests/programs/java/JfrTotals.java", file, method});
    EXPECT_EQ(result.status, 0) << result.err;
    std::map<std::string, double> totals;
    std::istringstream lines(result.out);
    for (std::string type; lines >> type;) lines >> totals[type];
    return totals;
  }
};

TEST_P(Jfr, NativeMemoryKeepsItsSizeAndItsVerdict) {
  Execute({kSeep, "run", "-o", "run.jfr", "--", Program("waits"), "idle", "1", "1"});
  EXPECT_THAT(ReadFile(scratch_ / "run.jfr"), testing::StartsWith("FLR"));
  const std::string source = kSource + "/tests/fixtures/v1.seep";
  EXPECT_EQ(Execute({kSeep, "report", source, "-o", "leak.jfr"}).status, 0);
  const Json report = ReportOn(scratch_ / "leak.jfr");
  ASSERT_EQ(report["suspects"].size(), 1) << report.dump(1);
  EXPECT_THAT(report["suspects"][0]["site"], HasSubstr("LeakHeaders"));
  EXPECT_NEAR(TotalsOfJdk("leak.jfr", "LeakHeaders")["live"], kLeakBytes, kLeakBytes / 100);
}

TEST_P(Jfr, TheJdkReadsEveryEventThatSeepWrites) {
  UseRealClock();
  Record(Java({}, {"Waits", "waits"}), {"-e", "cpu,wall,lock,alloc,memory"});
  EXPECT_EQ(Execute({kSeep, "report", recording(), "-o", "all.jfr"}).status, 0);
  const Json report = Report();
  EXPECT_NEAR(
      TotalsOfJdk("all.jfr", "takeAudit")["jdk.ThreadPark"],
      RowOf(report["lock"]["sites"], "site", "Waits.takeAudit").at("nanoseconds").get<double>(),
      1e3);
  const Result printed = Execute({GetParam().Tool("jfr"), "print", "all.jfr"});
  EXPECT_EQ(printed.status, 0) << printed.err;
  for (const char* type : {"jdk.ExecutionSample {", "profiler.WallClockSample {",
                           "profiler.Malloc {", "jdk.ObjectAllocationSample {"})
    EXPECT_NE(printed.out.find(type), std::string::npos) << type;
  const Json again = ReportOn(scratch_ / "all.jfr");
  for (const char* event : {"cpu", "wall", "lock"}) {
    const double nanos = report[event]["nanoseconds"];
    EXPECT_NEAR(again.at(event)["nanoseconds"].get<double>(), nanos, nanos / 100 + 1e7) << event;
  }
}

TEST_P(Jfr, SeepCountsTheJdksRecordingAsTheJdkDoes) {
  Execute(Java({"-XX:StartFlightRecording=filename=jdk.jfr,settings=profile"},
               {"Events", "thirds", "0.3"}));
  const double samples = TotalsOfJdk("jdk.jfr", "hashAll")["jdk.ExecutionSample"];
  EXPECT_GT(samples, 0);
  EXPECT_NEAR(SecondsIn(ReportOn(scratch_ / "jdk.jfr"), "Events.hashAll"), samples * 0.01, 1e-6);

  const std::string whole = ReadFile(scratch_ / "jdk.jfr");
  WriteFile(scratch_ / "cut.jfr", whole.substr(0, whole.size() / 2));
  EXPECT_THAT(Execute({kSeep, "report", "cut.jfr"}).err, HasSubstr("cut off"));
}

ON_JDKS_FROM(11, Jfr);

}  // namespace
}  // namespace seep::test
