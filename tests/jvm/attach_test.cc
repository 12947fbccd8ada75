// seep attach, on JVMs.
#include <unistd.h>

#include "tests/jvm/jdks.h"
#include "tests/support/attaching.h"

namespace seep::test {
namespace {

class JvmAttach : public WithService<OnJdk> {
 protected:
  void ExpectLeakFoundBy(const std::string& way) {
    EXPECT_THAT(AttachWhileServing().err, HasSubstr(way));
    const Json report = Report();
    EXPECT_EQ(report["suspects"].at(0)["site"],
              SiteAt("Running.leakDeflater", "tests/programs/java/Running.java"))
        << report.dump(1);
    EXPECT_EQ(report["suspects"][0]["threads"].at(0)["name"], "main");
    EXPECT_GE(report["stacks"]["complete_java_share"], 0.99);
    EXPECT_GT(report["memory"]["parts"]["java_heap"], 0);
    EXPECT_GT(report["memory"]["history"]["parts"]["malloc_live"][0], 1 << 20);
    ExpectExplained(report);
  }
  // It would print a thread dump on a signal that it did not expect.
  void ExpectQuietEnd() {
    EXPECT_THAT(ExpectUnharmed(128 + SIGTERM).out, testing::MatchesRegex("ready\n(waiting\n)*"));
  }
};

TEST_P(JvmAttach, ThroughItsProtocolAndAgain) {
  StartService(PacedJava({}, {"Running"}));
  Attach("0.1");
  ExpectLeakFoundBy("attach protocol");
  EXPECT_FALSE(std::filesystem::exists("/tmp/.attach_pid" + Pid()));
  ExpectQuietEnd();
}

TEST_P(JvmAttach, ByPtraceIfItRefusesAgents) {
  SKIP_UNLESS(geteuid() == 0, "root");
  const bool has_switch = GetParam().release >= 21;
  StartService(
      PacedJava({has_switch ? "-XX:-EnableDynamicAgentLoading" : "-XX:+DisableAttachMechanism"},
                {"Running"}));
  ExpectLeakFoundBy("by ptrace");
  ExpectQuietEnd();
}

TEST_P(JvmAttach, IntoAContainerOfAnotherUserThatLacksSeep) {
  SKIP_UNLESS(CanContain(), "root, and namespaces");
  // The JDK may lie in a folder that only root can enter.
  const std::string mounts =
      "mkdir jdk && mount --bind '" + GetParam().home + "' jdk && mount -t tmpfs none /tmp";
  const std::string java = std::filesystem::relative(GetParam().Tool("java"), GetParam().home);
  const std::string pid =
      StartContained(kClasses, mounts, {"jdk/" + java, "-Xbatch", "-cp", "classes", "Running"});
  const Result result = AttachWhileServing({}, pid);
  EXPECT_THAT(result.err, HasSubstr("attach protocol"));
  EXPECT_THAT(Report()["suspects"].at(0)["site"].dump(), HasSubstr("Running.leakDeflater"));
}

TEST_P(JvmAttach, IsNotSignalledIfAFileDisablesAttaching) {
  SKIP_UNLESS(geteuid() == 0, "root");
  WriteFile(scratch_ / "flags",
            GetParam().release > 8 ? "-XX:+DisableAttachMechanism\n" : "+DisableAttachMechanism\n");
  // JDK 8 has no such files, and its counters tell.
  StartService(
      Java(GetParam().release > 8 ? Words{"@flags", "-XX:-UsePerfData"} : Words{"-XX:Flags=flags"},
           {"Running"}));
  EXPECT_THAT(Attach("0.1").err, HasSubstr("DisableAttachMechanism"));
  ExpectQuietEnd();
}

TEST_P(JvmAttach, IsNotSignalledIfThatWouldKillIt) {
  SKIP_UNLESS(geteuid() == 0, "root");
  StartService(Java({"-Xrs"}, {"Running"}), [] { signal(SIGQUIT, SIG_DFL); });
  std::filesystem::remove("/tmp/.java_pid" + Pid());
  EXPECT_THAT(Attach("0.1").err, HasSubstr("could kill it"));
  ExpectQuietEnd();
}

TEST_P(JvmAttach, ManyTimesWhileItIsBusy) {
  UseRealClock();
  StartService(Java({}, {"Running", "busy"}));
  for (int round = 0; round < Rounds(6) && !HasFailure(); ++round) Attach("0.05");
  EXPECT_FALSE(IsSeepAtWork());
  ExpectQuietEnd();
}

ON_JDKS_FROM(8, JvmAttach);

}  // namespace
}  // namespace seep::test
