// What seep cannot see runs unharmed, and is never called "no leak".
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/profiling.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class OutOfSight : public Profiling {
 protected:
  void ExpectBlind(const Words& command, const std::string& cause) const {
    const std::string verdict = Record(command).err;
    EXPECT_THAT(verdict, HasSubstr(cause));
    EXPECT_THAT(verdict, Not(testing::ContainsRegex("[Nn]o leak")));
    const Json report = Report();
    EXPECT_EQ(report["verdict"], "blind");
    EXPECT_THAT(report["warnings"].dump(), HasSubstr(cause));
  }
};

TEST_F(OutOfSight, AStaticProgramIsOutOfSight) {
  ExpectBlind({Program("churn_static"), "1", "0.1"}, "statically linked");
}

TEST_F(OutOfSight, ASetuidProgramIsOutOfSight) {
  SKIP_UNLESS(geteuid() == 0, "root");
  const std::string program = scratch_ / "setuid";
  fs::copy_file(Program("leaks"), program);
  ASSERT_EQ(chown(program.c_str(), 65534, 65534), 0);
  ASSERT_EQ(chmod(program.c_str(), 04755), 0);
  ExpectBlind({program, "spike"}, "setuid");
}

TEST_F(OutOfSight, ASanitizedProgramRunsButIsOutOfSight) {
  environment_["ASAN_OPTIONS"] = "detect_leaks=0";
  ExpectBlind({Program("leaks_asan"), "malloc"}, "AddressSanitizer");
}

TEST_F(OutOfSight, AnUnknownLinkedAllocatorIsOutOfSight) {
  ExpectBlind({Program("leaks_own_allocator"), "malloc"}, "own allocator linked in");
}

TEST_F(OutOfSight, FreesThatGoUnseenAreNoticed) {
  ExpectBlind({Program("bypasses"), "free_unseen"}, "frees blocks in a way that seep does not see");
}

TEST_F(OutOfSight, AMallocThatOnlyForwardsIsNoObstacle) {
  Record({Program("leaks_forwarding_malloc"), "malloc"});
  ExpectLeak(Report(), "LeakHeaders");
}

TEST_F(OutOfSight, AnExecOutOfSightIsNotTakenForAShortRun) {
  ExpectBlind({"env", "-u", "LD_PRELOAD", Program("leaks"), "malloc"}, "cannot see into");
}

TEST_F(OutOfSight, AScriptIsNotClearedInPlaceOfItsProgram) {
  ExpectBlind({"sh", "-c", "env -u LD_PRELOAD \"$0\" malloc; true", Program("leaks")},
              "only started other programs");
}

}  // namespace
}  // namespace seep::test
