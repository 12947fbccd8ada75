// Bad input fails at once and names its cause.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/support/profiling.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class CommandLine : public Profiling {
 protected:
  void ExpectRefusal(const Words& arguments, int status, const std::string& cause) const {
    const Result result = Execute(Words{kSeep} + arguments);
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_THAT(result.out, IsEmpty());
  }
};

TEST_F(CommandLine, RefusesABadRunBeforeStartingIt) {
  const Words speak = {"--", "echo", "started"};
  WriteFile(scratch_ / "notes.txt", "precious");
  fs::create_symlink("notes.txt", scratch_ / "link.seep");
  ExpectRefusal({"run"}, 2, "the command to run is missing");
  ExpectRefusal({"run", "--", "no-such-program"}, 127, "no-such-program: command not found");
  ExpectRefusal({"run", "--", "./notes.txt"}, 126, "Permission denied");
  ExpectRefusal(Words{"run", "--frobnicate"} + speak, 2, "--frobnicate");
  for (const char* size : {"12 apples", "-1", "1,5k", "2G", ""}) {
    ExpectRefusal(Words{"run", "--interval", size} + speak, 2, "not a size");
  }
  ExpectRefusal(Words{"run", "-o", "missing/run.seep"} + speak, 1,
                "missing/run.seep: No such file");
  ExpectRefusal(Words{"run", "-o", "."} + speak, 1, "it is a directory");
  ExpectRefusal(Words{"run", "-o", "link.seep"} + speak, 1, "symbolic link");
  ExpectRefusal(Words{"run", "-o", "notes.txt"} + speak, 1, "is not a recording");
  environment_["SEEP_INTERVAL"] = "lots";
  ExpectRefusal(Words{"run"} + speak, 2, "\"lots\" is not a size");
  EXPECT_THAT(scratch_.Files(), ElementsAre("link.seep", "notes.txt"));
  EXPECT_EQ(ReadFile(scratch_ / "notes.txt"), "precious");
}

TEST_F(CommandLine, RefusesABadReport) {
  Record({"true"});
  const std::string whole = ReadFile(recording());
  WriteFile(scratch_ / "foreign", "Dear diary\n");
  ExpectRefusal({"report"}, 2, "seep report needs an argument: FILE");
  ExpectRefusal({"report", "absent.seep"}, 1, "absent.seep: No such file");
  ExpectRefusal({"report", "."}, 1, "Is a directory");
  ExpectRefusal({"report", "foreign"}, 1, "foreign:1: this is not a seep recording");
  ExpectRefusal({"report", "run.seep", "--view", "all"}, 2, "allocated");
  ExpectRefusal({"report", "run.seep", "-f", "xml"}, 2, "collapsed");
  ExpectRefusal({"report", "run.seep", "-o", "leak.xml"}, 1, "cannot tell the format");
  ExpectRefusal({"report", "run.seep", "-o", "missing/leak.html"}, 1,
                "cannot write missing/leak.html");
  ExpectRefusal({"report", "run.seep", "-f", "text", "-o", "/dev/full"}, 1, "No space left");
  ExpectRefusal({"report", "run.seep", "-f", "text", "-o", "run.seep"}, 1, "would overwrite");
  EXPECT_EQ(ReadFile(recording()), whole);
}

TEST_F(CommandLine, SaysWhatAMistypedWordMayHaveMeant) {
  WriteFile(scratch_ / "my run.seep", "");
  for (const auto& [typed, meant] :
       std::map<std::string, std::string>{{"reprot", "report"},
                                          {"atach", "attach"},
                                          {"snap", "snapshot"},
                                          {"RUN", "run"},
                                          {"record", "run"},
                                          {"4121", "attach 4121"},
                                          {"my run.seep", "report 'my run.seep'"},
                                          {"sleep", "run -- sleep"}}) {
    ExpectRefusal({typed, "1"}, 2, "is not a command. Did you mean: seep " + meant + "\n");
  }
  ExpectRefusal({"frobnicate"}, 2, "\"frobnicate\" is not a command. See seep --help.");
  ExpectRefusal({"report", "--fromat=json", "x"}, 2,
                "--fromat is not an option of seep report. Did you mean --format?");
  ExpectRefusal({"attach", "--duraton", "5"}, 2, "Did you mean --duration?");
  ExpectRefusal({"help", "reprot"}, 2, "Did you mean: seep report");
  ExpectRefusal({"report", "--version"}, 2, "seep --version");
  ExpectRefusal({"diff", "my run.seep"}, 2, "nothing to compare");
  ExpectRefusal({"--verison"}, 2, "Did you mean --version?");
}

TEST_F(CommandLine, ADiffOfSamplesDoesNotClaimThatNothingChanged) {
  const Words diff{kSeep, "diff", recording(), recording()};
  Record({"true"});
  EXPECT_THAT(Execute(diff).out, HasSubstr("--interval 0"));
  RecordExactly({"true"});
  EXPECT_THAT(Execute(diff).out, HasSubstr("No site changed."));
}

TEST_F(CommandLine, EveryCommandHasHelpWithExamples) {
  const std::string overview = Execute({kSeep, "--help"}).out;
  EXPECT_THAT(overview, testing::AllOf(HasSubstr("Examples:"), HasSubstr("Exit status:")));
  EXPECT_EQ(Execute({kSeep, "help"}).out, overview);
  EXPECT_EQ(Execute({kSeep, "--version"}).out, "seep " SEEP_VERSION "\n");
  for (const std::string command :
       {"run", "attach", "detach", "snapshot", "diff", "report", "top", "serve"}) {
    const Result help = Execute({kSeep, command, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, testing::ContainsRegex("Examples?:\n  seep " + command));
    EXPECT_EQ(Execute({kSeep, "help", command}).out, help.out);
  }
}

TEST_F(CommandLine, AClosedPipeIsNoErrorButAFullDiskIs) {
  Record({Program("leaks"), "malloc"});
  const auto close_pipe = [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || dup2(ends[1], STDOUT_FILENO) < 0 || close(ends[0]) != 0) _exit(1);
  };
  const auto fill_disk = [] { dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO); };
  for (const Words& arguments : std::vector<Words>{{"--help"},
                                                   {"report", recording()},
                                                   {"report", recording(), "-f", "html"},
                                                   {"diff", recording(), recording()},
                                                   {"top", recording()}}) {
    SCOPED_TRACE(arguments[0]);
    const Result closed = test::Run(Words{kSeep} + arguments, {.before_exec = close_pipe});
    EXPECT_EQ(closed.status, 0);
    EXPECT_THAT(closed.err, IsEmpty());
    EXPECT_EQ(test::Run(Words{kSeep} + arguments, {.before_exec = fill_disk}).status, 1);
  }
  const Words gate = {kSeep, "report", recording(), "--fail-on-leak"};
  EXPECT_EQ(test::Run(gate, {.before_exec = close_pipe}).status, 23);
}

TEST_F(CommandLine, ABadSettingUnderPreloadIsSaidAndTheHostRunsOn) {
  for (const auto& [name, value] :
       {std::pair("SEEP_OUTPUT", "/missing/run.seep"), std::pair("SEEP_INTERVAL", "lots")}) {
    environment_ = {{"LD_PRELOAD", kLibrary}, {name, value}};
    const Result result = Execute({"echo", "started"});
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.out, "started\n");
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("not recording"), HasSubstr(value)));
  }
}

TEST_F(CommandLine, PassesOnArgumentsStatusAndSignals) {
  EXPECT_EQ(
      Record({"sh", "-c", "printf '%s|' \"$@\"; exit 9", "sh", "--", "-o", "a b", ""}, {}, 9).out,
      "--|-o|a b||");
  fs::remove(recording());
  Process seep({kSeep, "run", "-o", recording(), "--", Program("leaks"), "for_ever"});
  WaitForRecording();
  kill(seep.pid(), SIGTERM);
  const Result result = seep.Wait();
  EXPECT_EQ(result.status, 128 + SIGTERM);
  EXPECT_THAT(result.err, HasSubstr("was killed (SIGTERM)"));
}

TEST_F(CommandLine, WritesEveryViewInEveryFormat) {
  RecordExactly({Program("leaks"), "malloc"});
  for (const std::string view : {"leaks", "live", "peak", "allocated"}) {
    for (const auto& [extension, mark] :
         {std::pair("txt", "LeakHeaders (leaks.cc"), std::pair("json", "\"schema\": 1"),
          std::pair("collapsed", ";LeakHeaders;malloc 40960000\n"), std::pair("HTML", "<canvas")}) {
      const std::string output = scratch_ / (view + "." + extension);
      ASSERT_EQ(Execute({kSeep, "report", recording(), "--view", view, "-o", output}).status, 0);
      EXPECT_THAT(ReadFile(output), HasSubstr(mark)) << output;
    }
    EXPECT_EQ(Report({"--view", view})["view"]["bytes"], BytesThrough("", view));
  }
}

TEST_F(CommandLine, KeepsTheProgramsTextAsText) {
  const std::string program = scratch_ / "</script>;\x1b[2J\xff";
  fs::create_directory(scratch_ / "<");
  fs::copy_file(Program("odd_places"), program);
  const std::string verdict = Record({program, "odd_name", "</script>\x1b\n"}).err;
  EXPECT_THAT(verdict, HasSubstr("thread     </script>\\x1b\\n\n"));
  EXPECT_THAT(verdict, Not(testing::AnyOf(HasSubstr("\x1b"), HasSubstr("\xff"))));
  EXPECT_EQ(Report()["suspects"][0]["threads"][0]["name"], "</script>\x1b\n");
  const std::string page = Execute({kSeep, "report", recording(), "-f", "html"}).out;
  EXPECT_THAT(page, Not(HasSubstr("</script>;")));
}

TEST_F(CommandLine, AnInstalledTreeCanBeMoved) {
  ASSERT_EQ(Execute({kCmake, "--install", kBuild, "--prefix", scratch_ / "first"}).status, 0);
  fs::rename(scratch_ / "first", scratch_ / "moved here");
  EXPECT_TRUE(fs::exists(scratch_ / "moved here/include/seep.h"));
  EXPECT_EQ(Execute({scratch_ / "moved here/bin/seep", "run", "-o", recording(), Program("leaks"),
                     "spike"})
                .status,
            0);
  EXPECT_EQ(BytesThrough("DecoyTable"), 48 << 20);
}

}  // namespace
}  // namespace seep::test
