// JNI references are charged to the line that made them.
#include "tests/jvm/jdks.h"
#include "tests/support/attaching.h"

namespace seep::test {
namespace {

class JniReferences : public WithService<OnJdk> {
 protected:
  static constexpr double kReferences = 500 * 1000;

  JniReferences() { UseManualClock(); }

  static Words Command(const std::string& kind) {
    return PacedJava({}, {"References", Program("libjni_references.so"), kind});
  }
  void ExpectLeakOf(const std::string& site, const std::string& remedy) const {
    const Json report = Report();
    ExpectLeak(report, site, 8 * kReferences);
    EXPECT_EQ(report["verdict"], "leak");
    EXPECT_EQ(report["suspects"].at(0)["unit"], "reference");
    EXPECT_THAT(report["suspects"][0]["remedy"].dump(), HasSubstr(remedy));
  }
};

TEST_P(JniReferences, OfEachKindHaveTheirRemedy) {
  for (const auto& [kind, site, remedy] : {std::tuple("global", "LeakGlobal", "DeleteGlobalRef"),
                                           {"weak", "LeakWeak", "DeleteWeakGlobalRef"},
                                           {"local", "LeakLocal", "DeleteLocalRef"}}) {
    SCOPED_TRACE(kind);
    Record(Command(kind));
    ExpectLeakOf(site, remedy);
  }
}

TEST_P(JniReferences, ThatAreDeletedAreNoLeak) {
  Record(Command("none"));
  ExpectNoSuspect(Report());
}

TEST_P(JniReferences, AThreadThatNeverDetachesHasItsRemedy) {
  Record(Command("attachment"));
  const Json suspect = Report()["suspects"].at(0);
  EXPECT_THAT(suspect["site"].dump(), HasSubstr("LeakAttachment"));
  EXPECT_THAT(suspect["remedy"].dump(), HasSubstr("DetachCurrentThread"));
}

TEST_P(JniReferences, AreSeenAfterAnAttach) {
  StartService(Command("global") + Words{"when_told"});
  const auto tool = StartAttach();
  WaitUntil([this] {
    return Execute({kSeep, "snapshot", Pid(), "-o", "now.seep"}).status == 0 &&
           ReadFile(scratch_ / "now.seep").find("NewGlobalRef") != std::string::npos;
  });
  Serve();
  Interrupt(*tool);
  ExpectLeakOf("LeakGlobal", "DeleteGlobalRef");
  Serve();
  ExpectUnharmed(128 + SIGTERM);
}

ON_JDKS_FROM(8, JniReferences);

}  // namespace
}  // namespace seep::test
