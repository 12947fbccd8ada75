// The JVM's memory outside malloc: who is charged for it, and where the ledger has it.
#include <sstream>

#include "tests/jvm/jdks.h"

namespace seep::test {
namespace {

class JvmRegions : public OnJdk {
 protected:
  JvmRegions() { UseManualClock(); }

  void Run(const Words& options, const Words& arguments) {
    const Result result = Record(PacedJava(options, Words{"Regions"} + arguments));
    const std::string last_line =
        result.out.substr(result.out.rfind('\n', result.out.size() - 2) + 1);
    std::istringstream(last_line) >> metaspace_before_ >> metaspace_ >> code_;
    report_ = Report();
    ExpectExplained(report_);
  }

  Json Suspect(const std::string& method, const std::string& kind) const {
    const std::string site = SiteAt(method, "tests/programs/java/Regions.java");
    for (const Json& suspect : report_["suspects"]) {
      if (suspect["site"] == site && suspect["kind"] == kind) return suspect;
    }
    ADD_FAILURE() << "no " << site << " in " << report_["suspects"].dump(1);
    return {{"bytes", 0}};
  }

  double Part(const std::string& key) const { return report_["memory"]["parts"][key]; }

  Json report_;
  // What the JVM says it has committed.
  double metaspace_before_ = 0;
  double metaspace_ = 0;
  double code_ = 0;
};

TEST_P(JvmRegions, ClassesFilesAndThreadsAreChargedToTheirJavaLines) {
  Run({}, {kClasses + "/Leaks.class"});
  const double growth = metaspace_ - metaspace_before_;
  EXPECT_NEAR(Suspect("Regions$ScriptLoader.leakClass", "metaspace")["bytes"].get<double>(), growth,
              growth / 10);
  EXPECT_GT(Part("metaspace"), metaspace_ / 2);
  EXPECT_LE(Part("metaspace"), metaspace_);

  Json segments = Suspect("Regions.leakSegment", "file");
  EXPECT_EQ(segments["bytes"], kLeakBytes);
  EXPECT_EQ(segments["files"][0]["path"], scratch_ / "segments");

  Json threads = Suspect("Regions.leakThread", "thread");
  EXPECT_EQ(threads["blocks"], 125);
  EXPECT_NEAR(threads["bytes"].get<double>(), kLeakBytes, kLeakBytes / 20);
  EXPECT_THAT(Suspect("Regions.leakExecutor", "thread")["remedy"].dump(), HasSubstr("shutdown()"));
}

TEST_P(JvmRegions, AGrowingHeapIsShownAsThatWithEveryCollector) {
  for (const std::string& collector : Collectors()) {
    SCOPED_TRACE(collector);
    Run({"-XX:+UnlockExperimentalVMOptions", collector, "-Xms16m"}, {});
    ExpectNoSuspect(report_);
    EXPECT_THAT(report_["steady"].dump(), HasSubstr(R"("kind":"java_heap")"));
    EXPECT_GT(Part("java_heap"), 2 * kLeakBytes);
    EXPECT_GT(Part("gc_tables"), 0);
    EXPECT_LT(Part("anonymous_mappings") + Part("shared_memory") + Part("other_jvm"), 1 << 20);
    for (const auto& [part, committed] :
         {std::pair("metaspace", metaspace_), {"code_cache", code_}}) {
      EXPECT_GT(Part(part), 0) << part;
      EXPECT_LE(Part(part), 1.1 * committed) << part;
    }
  }
}

ON_JDKS_FROM(8, JvmRegions);

}  // namespace
}  // namespace seep::test
