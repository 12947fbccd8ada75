// Messages that must say what has happened and what to do, and the switches that users type.
#include <elf.h>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

using Messages = Reporting;

TEST_F(Messages, ACoreFileAndAProgramEachGetTheirOwnAdvice) {
  EXPECT_THAT(Refusal({"report", Program("leaks")}), HasSubstr("To record it, use seep run"));
  std::string core = ReadFile(Program("leaks")).substr(0, sizeof(Elf64_Ehdr));
  core[offsetof(Elf64_Ehdr, e_type)] = ET_CORE;
  EXPECT_THAT(
      Refusal({"report", Save("core.22956", core)}),
      HasSubstr(
          "core.22956 is a core file. To see what its memory holds, run: seep inspect core.22956"));
}

TEST_F(Messages, UsualSlipsAreAnsweredWithWhatToType) {
  EXPECT_THAT(Refusal({"report", "4121"}), HasSubstr("If that is a pid, give its recording"));
  EXPECT_THAT(Refusal({"attach", "-d", "1s"}, 2),
              HasSubstr("seep attach needs an argument: PID|NAME|jps"));
  EXPECT_THAT(Refusal({"report", kMallocLeak, "--view", "leak"}, 2),
              HasSubstr("The nearest is leaks"));
  EXPECT_THAT(Refusal({"serve", "absent"}, 2), HasSubstr("there is no folder absent"));
}

TEST_F(Messages, RunningOutOfMemoryIsPutInWords) {
  std::string stacks;
  for (int stack = 0; stack < 400'000; ++stack)
    stacks += "main;f" + std::to_string(stack) + ";g" + std::to_string(stack) + " 4096\n";
  const Result result = Execute(
      {"sh", "-c", R"(ulimit -d 30000; exec "$0" report "$1")", kSeep, Save("large", stacks)});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("ran out of memory. Give it more"));
}

TEST_F(Messages, AStrippedFileIsNotTakenForTheUsersOwn) {
  Output({"strip", Program("leaks"), "-o", "vendors"});
  EXPECT_THAT(Record({"./vendors", "malloc"}).err, HasSubstr("can get it from its vendor"));
}

TEST_F(Messages, ASwitchInAVariableHasAnySpellingOrIsRefused) {
  environment_["SEEP_REFERENCES"] = "Yes";
  Record({Program("leaks"), "malloc"});
  EXPECT_EQ(Report()["scan"]["automatic"], false);
  environment_["SEEP_REFERENCES"] = "OFF";
  Record({Program("leaks"), "malloc"});
  EXPECT_FALSE(Report().contains("scan"));
  environment_["SEEP_REFERENCES"] = "perhaps";
  EXPECT_THAT(Refusal({"run", "--", "true"}, 2),
              HasSubstr("\"perhaps\" is not 1, true, yes or on"));
}

}  // namespace
}  // namespace seep::test
