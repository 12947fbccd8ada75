// CPU time, the Java heap, monitors and references, on each JDK.
#include "tests/support/events.h"

#include "tests/jvm/jdks.h"
#include "tests/support/attaching.h"

namespace seep::test {
namespace {

using JavaEvents = WithService<OnJdk>;

TEST_P(JavaEvents, CpuStacksAreMixedAndFreeOfSafepointBias) {
  Record(Java({}, {"Events", "thirds", "0.7"}), {"-e", "cpu", "--frequency", "250"});
  const Json report = Report();
  double all = 0;
  std::vector<double> threads;
  for (const char* name : {"hashing", "compressing", "formatting"}) {
    all += threads.emplace_back(
        RowOf(report["cpu"]["threads"], "name", name).value("nanoseconds", 0.0));
  }
  for (const double nanos : threads) EXPECT_NEAR(nanos / all, 1.0 / 3, 0.03);
  EXPECT_GT(SecondsIn(report, "Events.mix"), 0.7 * SecondsIn(report, "Events.hashAll"));
  EXPECT_GT(SecondsIn(report, "Events.hashAll"), 0.5);
  EXPECT_THAT(Execute({kSeep, "report", recording(), "-f", "collapsed"}).out,
              testing::ContainsRegex("Events.compress;[^\n]*;Java_java_util_zip_Deflater_deflate"));
  EXPECT_GE(report["cpu"]["stacks"]["complete_share"], 0.95);
}

// A walk that outlasted the timer's period would keep the thread in the signal handler for ever.
TEST_P(JavaEvents, AThreadWithAMillionFramesGetsOn) {
  Record(Java({}, {"Events", "deep"}), {"-e", "cpu", "--frequency", "1000"});
  EXPECT_GT(SecondsIn(Report(), "Events.copyAtDepth"), 0);
}

TEST_P(JavaEvents, GrowthInTheJavaHeapGetsAVerdict) {
  UseManualClock();
  const Result run = Record(PacedJava({}, {"Events", "leak"}), {"-e", "alloc"});
  if (GetParam().release == 8) {
    EXPECT_THAT(run.err, HasSubstr("came with JDK 11"));
    EXPECT_EQ(Report()["verdict"], "blind");
    return;
  }
  const Json report = Report();
  ASSERT_EQ(report["suspects"].size(), 1) << run.err;
  const Json& suspect = report["suspects"][0];
  EXPECT_EQ(suspect["site"], SiteAt("Events.keepOrder", "tests/programs/java/Events.java"));
  EXPECT_EQ(suspect["classes"][0]["name"], "byte[]");
  EXPECT_NEAR(suspect["bytes"].get<double>(), kLeakBytes, 3 * suspect["bytes_error"].get<double>());
  const Json garbage = RowOf(report["alloc"]["sites"], "site", "Events.makeGarbage");
  EXPECT_NEAR(garbage.at("bytes").get<double>(), 10 * kLeakBytes, 1.5 * kLeakBytes);
}

TEST_P(JavaEvents, WaitsForMonitorsAreTimedByStackAndClass) {
  const double truth = std::stod(Record(Java({}, {"Events", "contend"}), {"-e", "lock"}).out);
  // Now and then the same line also waits for a mutex of the JVM's own.
  const Json site =
      RowOf(Report({"--focus", "Events.Account"})["lock"]["sites"], "site", "Events.withdraw");
  EXPECT_EQ(site.at("waits"), 25);
  EXPECT_LE(site.at("nanoseconds"), truth);
  EXPECT_GE(site.at("nanoseconds"), 25 * 19e6);
  EXPECT_EQ(site.at("classes")[0]["name"], "Events$Account");
}

TEST_P(JavaEvents, AttachingOffersThemToo) {
  StartService(Java({}, {"Events", "service"}));
  const bool has_alloc = GetParam().release > 8;
  EXPECT_THAT(Execute({kSeep, "list", Pid()}).out,
              HasSubstr(has_alloc ? "  alloc " : "Not alloc: JDK 8"));
  const Result result = Execute({kSeep, "attach", Pid(), "-d", "1", "-o", recording(), "-e",
                                 has_alloc ? "cpu,lock,alloc" : "cpu,lock"});
  ASSERT_EQ(result.status, 0) << result.err;
  const Json report = Report();
  EXPECT_GT(SecondsIn(report, "Events.hashAll"), 0);
  EXPECT_GT(RowOf(report["lock"]["sites"], "site", "Events.withdraw").at("waits"), 0);
  if (has_alloc) {
    EXPECT_GT(RowOf(report["alloc"]["sites"], "site", "Events.makeGarbage").at("bytes"), 0);
  }
  ExpectUnharmed(128 + SIGTERM);
}

using JavaEventsOnZgc = OnJdk;

TEST_P(JavaEventsOnZgc, YoungGarbageIsNeitherKeptAliveNorCalledALeak) {
  Record(Java({"-XX:+UseZGC", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+ZGenerational"},
              {"Events", "garbage"}),
         {"-e", "alloc"});
  const Json report = Report({"--view", "live"});
  EXPECT_EQ(report["verdict"], "blind");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("generational ZGC"));
  EXPECT_EQ(report["view"]["bytes"], 0);
  EXPECT_GT(Report()["alloc"]["bytes"], 5 * kLeakBytes);
}

ON_JDKS_FROM(21, JavaEventsOnZgc);
ON_JDKS_FROM(8, JavaEvents);

}  // namespace
}  // namespace seep::test
