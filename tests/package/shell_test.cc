// The man page and the completions, through man, bash and zsh themselves.
#include "tests/package/packages.h"

namespace seep::test {
namespace {

class Shells : public WithPackage {
 protected:
  void SetUp() override {
    SKIP_UNLESS(IsInstalled("zsh") && IsInstalled("man"), "zsh and man");
    WriteFile(scratch_ / "seep.bash", Do({kSeep, "--generate", "bash"}));
    WriteFile(scratch_ / "_seep", Do({kSeep, "--generate", "zsh"}));
    WriteFile(scratch_ / "orders.seep", "");
    std::filesystem::create_directory(scratch_ / "symbols");
  }

  // What the line has become after a tab. The shell is typed at through a terminal.
  std::string Complete(const std::string& shell, const std::string& line) const {
    const std::string script = R"sh(
      zmodload zsh/zpty
      zpty shell TERM=dumb $1
      zpty -w shell "$2"'; seep() { echo "<$*>"; }; echo ready$((1 + 1))'
      zpty -r shell screen '*ready2*'
      zpty -w shell "$3"$'\t'
      zpty -r shell screen '*<*>*'
      print -rn -- ${${screen##*<}%%>*}
      zpty -d shell)sh";
    const Words start = shell == "bash"
                            ? Words{"bash --norc", "source seep.bash"}
                            : Words{"zsh -f", "fpath+=$PWD; autoload compinit; compinit -u -D"};
    return Do(Words{"zsh", "-fc", script, "zsh"} + start + Words{line});
  }
};

TEST_F(Shells, CompleteCommandsOptionsChoicesFilesAndProcesses) {
  std::filesystem::copy(Program("leaks"), scratch_ / "qzx-service");
  const Process service({scratch_ / "qzx-service", "for_ever"});
  for (const char* shell : {"bash", "zsh"}) {
    for (const auto& [typed, completed] :
         std::map<std::string, std::string>{{"rep", "report"},
                                            {"report --vi", "report --view"},
                                            {"report -f col", "report -f collapsed"},
                                            {"report --view=pe", "report --view=peak"},
                                            {"report ord", "report orders.seep"},
                                            {"diff --debug-dir sy", "diff --debug-dir symbols"},
                                            {"attach qz", "attach qzx-service"},
                                            {"top qzx-s", "top qzx-service"},
                                            {"run -- sha256s", "run -- sha256sum"},
                                            {"run -- cat ord", "run -- cat orders.seep"}}) {
      EXPECT_THAT(Complete(shell, "seep " + typed), testing::MatchesRegex(completed + "[=/]?"))
          << shell;
    }
  }
}

TEST_F(Shells, TheManPageIsSoundAndHasEveryOption) {
  environment_ = {{"MANWIDTH", "200"}, {"LC_ALL", "C"}};
  const Result page = Execute({"man", "--warnings", "-l", kBuild + "/report/package/seep.man"});
  EXPECT_THAT(page.err, IsEmpty());
  for (const char* part : {"--snapshot-signal SIGNAL", "-l, --listen", "SEEP_SYSROOT", "23, 24",
                           "seep attach jps -d 10m"}) {
    EXPECT_THAT(page.out, HasSubstr(part));
  }
}

}  // namespace
}  // namespace seep::test
