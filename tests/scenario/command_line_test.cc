// Bad input fails at once and names its cause.
#include <sys/stat.h>
#include <unistd.h>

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
  ExpectRefusal({"report"}, 2, "recording is required");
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
