// Restarts and health checks neither destroy the recording that matters, nor bury it.
#include "interpose/format/retention.h"

#include <fmt/core.h>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class Retention : public Reporting {
 protected:
  void Preload(const Words& command, const std::string& output = "run.seep") const {
    std::map<std::string, std::string> environment = environment_;
    environment.insert({{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", output}});
    test::Run(command, {scratch_.path(), environment});
  }

  size_t CountLeaking() const {
    return std::ranges::count_if(FilesEndingIn(".seep"), [this](const std::string& name) {
      return JsonOf({name})["suspects"].dump().find("LeakHeaders") != std::string::npos;
    });
  }

  uintmax_t FolderBytes() const {
    uintmax_t bytes = 0;
    for (const std::string& name : scratch_.Files()) bytes += fs::file_size(scratch_ / name);
    return bytes;
  }
};

TEST_F(Retention, AKilledRunOutlivesShortRestarts) {
  Preload({Program("leaks"), "killed"});
  for (int restart = 0; restart < 20; ++restart) Preload({Program("workers"), "level", "2"});
  ExpectLeak(ReportOn(scratch_ / "run.previous.seep"), "LeakHeaders");
  EXPECT_EQ(scratch_.Files().size(), 1 + 8);
  EXPECT_THAT(Seep({"report", "run.seep"}), HasSubstr("Its recording is run.previous.seep."));
}

TEST_F(Retention, ASuspectThatNoToolHasSeenOutlivesThemToo) {
  Preload({Program("leaks"), "malloc"});
  for (int restart = 0; restart < 12; ++restart) Preload({Program("workers"), "level", "2"});
  ExpectLeak(ReportOn(scratch_ / "run.previous.seep"), "LeakHeaders");
}

TEST_F(Retention, AnIdleServerStandsForItsWorkers) {
  const Words server = {Program("workers"), "idle_server", "room for a title"};
  Preload(server);
  for (int restart = 0; restart < 3; ++restart) Preload({Program("workers"), "level", "2"});
  EXPECT_THAT(Seep({"report", "run.previous.seep"}), HasSubstr("LeakInWorker"));
  EXPECT_THAT(Seep({"report", "run.seep"}), HasSubstr("Its recording is run.previous.seep."));

  fs::create_directory(scratch_ / "named");
  Preload(server, "named/%n.%p.seep");
  Preload({Program("workers"), "level", "0"}, "named/%n.%p.seep");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch_ / "named"), {}), 3);
}

TEST_F(Retention, TheCapHoldsInALoopOfQuickCrashes) {
  constexpr uintmax_t kCap = 64 << 10;
  environment_["SEEP_MAX_FOLDER_SIZE"] = std::to_string(kCap);
  const Words crash = {Program("workers"), "level", "0", "killed"};
  Preload(crash, "%n.%p.seep");
  const uintmax_t each = FolderBytes();
  for (uintmax_t written = 0; written < 2 * kCap; written += each) Preload(crash, "%n.%p.seep");
  EXPECT_LE(FolderBytes(), kCap + each);
}

TEST_F(Retention, SeepRunKeepsEvidenceAndReplacesTheRest) {
  Record({Program("leaks"), "malloc"});
  EXPECT_THAT(Record({Program("workers"), "level", "2"}).err,
              HasSubstr("the earlier recording is now " + scratch_ / "run.previous.seep"));
  Record({Program("workers"), "level", "2"});
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.previous.seep", "run.seep"));
  Record({Program("workers"), "level", "100", "killed"}, {}, 128 + SIGKILL);
  Record({"true"});
  Record({"true"});
  EXPECT_EQ(scratch_.Files().size(), 3);
  EXPECT_EQ(ReportOn(scratch_ / "run.previous.seep")["process"]["signal"], SIGKILL);
  EXPECT_EQ(CountLeaking(), 1);
}

TEST_F(Retention, HealthChecksLeaveOneFileForEachProgram) {
  Preload({Program("leaks"), "killed"}, "%n.%p.seep");
  for (int check = 0; check < 30; ++check)
    Preload({check % 2 == 0 ? "true" : "date"}, "%n.%p.seep");
  EXPECT_THAT(scratch_.Files(),
              ElementsAre(testing::StartsWith("date."), testing::StartsWith("leaks."),
                          testing::StartsWith("true.")));
  environment_["SEEP_KEEP_SHORT"] = "1";
  for (int check = 0; check < 3; ++check) Preload({"true"}, "%n.%p.seep");
  EXPECT_EQ(scratch_.Files().size(), 6);
}

TEST_F(Retention, TheCapTakesTheLeastUsefulAndOnlySeepsOwn) {
  const std::string pattern = "%n.%p.seep";
  Preload({Program("workers"), "level", "100", "killed"}, pattern);
  const std::string evidence = scratch_.Files().at(0);
  Preload({Program("workers"), "level", "100"}, pattern);
  const std::string healthy = scratch_.Files().at(scratch_.Files()[0] == evidence ? 1 : 0);
  fs::copy_file(scratch_ / healthy, scratch_ / "ticket.1.seep");
  fs::copy_file(kMallocLeak, scratch_ / "leaks.1.seep");
  WriteFile(scratch_ / "notes.2.seep", "not a recording");
  const uintmax_t foreign =
      FolderBytes() - fs::file_size(scratch_ / evidence) - fs::file_size(scratch_ / healthy);
  const uintmax_t cap = std::max<uintmax_t>(64 << 10, 2 * fs::file_size(scratch_ / evidence));
  environment_["SEEP_MAX_FOLDER_SIZE"] = std::to_string(cap);
  for (int crash = 0; crash < 30; ++crash)
    Preload({Program("workers"), "level", "2", "killed"}, pattern);
  Preload({Program("workers"), "level", "20"}, pattern);
  EXPECT_THAT(scratch_.Files(), testing::IsSupersetOf(Words{evidence, "ticket.1.seep",
                                                            "leaks.1.seep", "notes.2.seep"}));
  EXPECT_FALSE(fs::exists(scratch_ / healthy));
  EXPECT_LE(FolderBytes() - foreign, cap);
}

TEST_F(Retention, ThereIsAVerdictIfTheFolderIsDeleted) {
  const std::string folder = scratch_ / "recordings";
  fs::create_directory(folder);
  Process tool({kSeep, "run", "-o", "recordings/run.seep", "--interval", "0", "--",
                Program("leaks"), "waits_twice"},
               {scratch_.path()});
  AwaitPause(tool, 1);
  const int service = std::stoi(ReadFile(fmt::format("/proc/{0}/task/{0}/children", tool.pid())));
  WaitUntil([&] {
    return Execute({"ls", "-l", fmt::format("/proc/{}/fd", tool.pid())}).out.find(folder) !=
           std::string::npos;
  });
  fs::remove_all(folder);
  Resume(service);
  AwaitPause(tool, 2);
  EXPECT_FALSE(fs::exists(folder)) << "the program may want to make it";
  Resume(service);
  const Result result = tool.Wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("written again"), HasSubstr("LeakHeaders")));
  ExpectLeak(ReportOn(folder + "/run.seep"), "LeakHeaders");
}

TEST(OutputNames, AreToldFromOthers) {
  using format::IsOutputName;
  for (const char* name :
       {"java.7.seep", "java.7.previous.seep", "java.7.previous-1700000000.seep"})
    EXPECT_TRUE(IsOutputName("%n.%p.seep", name, {"java", "7"})) << name;
  for (const char* name :
       {"java.8.seep", "java.7.snapshot-0001.seep", "java.7.seep.part", "java.7-oom.seep"})
    EXPECT_FALSE(IsOutputName("%n.%p.seep", name, {.pid = "7"})) << name;
  EXPECT_TRUE(IsOutputName("out", "out.7.seep", {}));
  EXPECT_TRUE(IsOutputName("100%%.seep", "100%.seep", {}));
  EXPECT_FALSE(IsOutputName("run.seep", "run.old.seep", {}));
}

}  // namespace
}  // namespace seep::test
