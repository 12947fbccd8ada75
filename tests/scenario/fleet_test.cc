// Several processes: one report on all, and `seep serve`.
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>

#include "tests/support/serving.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class Fleet : public Serving {
 protected:
  // The values of the lines that start so.
  std::vector<double> Scrape(const std::string& start) const {
    std::vector<double> values;
    for (const std::string& line : LinesOf(Get(port_, "/metrics").body)) {
      if (line.starts_with(start)) values.push_back(std::stod(line.substr(line.rfind(' '))));
    }
    return values;
  }
  static double Sum(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
  }

  Json Heap(const std::string& query = "") const {
    return JsonOf({Save("heap", Get(port_, "/debug/pprof/heap" + query).body)})["view"];
  }
};

TEST_F(Fleet, AReportSaysInHowManyReplicasEachLeakIs) {
  RecordExactly({Program("leaks"), "malloc"});
  const Words files{kMallocLeak, recording(), kMappingLeak};
  const Json report = JsonOf(files);
  ASSERT_EQ(report["suspects"].size(), 2);
  EXPECT_EQ(report["suspects"][0]["bytes"], 2 * kLeakBytes);
  EXPECT_EQ(report["suspects"][0]["replicas"].size(), 2);
  EXPECT_EQ(report["suspects"][1]["replicas"],
            Json::parse(fmt::format(R"([{{"name": "{}", "bytes": 40960000}}])", kMappingLeak)));
  int64_t resident = 0;
  for (const Json& replica : report["replicas"]) resident += replica["rss"].get<int64_t>();
  EXPECT_EQ(report["memory"]["rss"], resident);
  EXPECT_THAT(Seep(Words{"report"} + files), HasSubstr("in 2 of 3 replicas"));
  // The size is that of one replica, however many there are.
  EXPECT_EQ(Execute(Words{kSeep, "report", "--fail-on-leak=50M"} + files).status, 0);
}

TEST_F(Fleet, AReplicaThatEndsBeforeTheRangeIsLeftOut) {
  Record({"true"});
  const Json report = JsonOf({recording(), kMallocLeak, "--from", "1s"});
  EXPECT_EQ(report["suspects"].size(), 1);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("run.seep is left out"));
}

TEST_F(Fleet, CopiesAndSnapshotsOfOneProcessCountOnce) {
  fs::copy_file(kMappingLeak, scratch_ / "copy.seep");
  Seep({"snapshot", "copy.seep", "-o", "a snapshot.seep"});
  Seep({"snapshot", "copy.seep", "--at", "1s", "-o", "early.seep"});
  const Json report = JsonOf({"early.seep", "a snapshot.seep", "copy.seep", kMappingLeak});
  EXPECT_FALSE(report.contains("replicas"));
  EXPECT_EQ(report["suspects"].at(0)["bytes"], kLeakBytes);
  EXPECT_THAT(report["warnings"].dump(), testing::AllOf(HasSubstr("early.seep is left out"),
                                                        HasSubstr("a snapshot.seep is left out")));
}

TEST_F(Fleet, MetricsHaveTheLedgerTheSitesAndTheLeaks) {
  AddToFolder(kMappingLeak, "a \"b\"\n\\.seep");
  StartServer();
  const Json report = JsonOf({kMappingLeak, "--view", "live"});
  EXPECT_THAT(Scrape(R"(seep_resident_bytes{recording="a \"b\"\\n\\.seep",)"),
              ElementsAre(report["memory"]["rss"].get<double>()));
  EXPECT_EQ(Sum(Scrape("seep_ledger_bytes")), report["memory"]["rss"]);
  EXPECT_EQ(Sum(Scrape("seep_site_bytes")), report["view"]["bytes"]);
  // This recording shows only growth.
  EXPECT_THAT(Scrape("seep_growing_bytes{"), ElementsAre(kLeakBytes));
  EXPECT_THAT(Scrape("seep_growing_sites{"), ElementsAre(1));
  EXPECT_THAT(Scrape("seep_leaks{"), ElementsAre(0));
  EXPECT_THAT(Scrape("seep_recording_running"), ElementsAre(0));
}

TEST_F(Fleet, TheNumberOfTimeSeriesIsBounded) {
  RecordExactly({Program("entry_points")});
  const Json view = Report({"--view", "live"})["view"];
  ASSERT_GT(view["sites"].size(), 11);
  for (int copy = 0; copy < 103; ++copy) AddToFolder(recording(), fmt::format("{}.seep", copy));
  StartServer();
  const std::vector<double> sites = Scrape("seep_site_bytes");
  EXPECT_EQ(sites.size(), 100 * 11);
  EXPECT_EQ(Sum(sites), 100 * view["bytes"].get<double>());
  EXPECT_THAT(Scrape("seep_recordings_skipped{reason=\"too_many\""), ElementsAre(3));
}

TEST_F(Fleet, ARunningRecordingIsFollowedUntilItIsKilled) {
  AddToFolder(kMappingLeak, "old.seep");
  StartServer();
  Process service({Program("leaks"), "for_ever"},
                  {folder_, {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", "new.seep"}}});
  WaitUntil([this] { return Sum(Scrape("seep_leaks{recording=\"new")) == 1; });
  EXPECT_EQ(Sum(Scrape("seep_recording_running")), 1);
  EXPECT_THAT(Heap().dump(),
              testing::AllOf(HasSubstr("LeakHeaders"), Not(HasSubstr("LeakMiddles"))));
  EXPECT_EQ(Heap("?recording=old.seep")["bytes"],
            JsonOf({kMappingLeak, "--view", "live"})["view"]["bytes"]);
  kill(service.pid(), SIGKILL);
  service.Wait();
  EXPECT_EQ(Sum(Scrape("seep_recording_running")), 0);
}

TEST_F(Fleet, NothingOutsideTheFolderIsServed) {
  fs::copy_file(kMallocLeak, scratch_ / "secret.seep");
  fs::create_symlink(scratch_ / "secret.seep", folder_ / "link.seep");
  fs::create_directory_symlink(scratch_.path(), folder_ / "up");
  mkfifo((folder_ / "pipe.seep").c_str(), 0600);
  WriteFile(folder_ / "broken.seep", "no recording");
  StartServer();
  for (const std::string& name :
       Words{"../secret.seep", "..%2Fsecret.seep", scratch_ / "secret.seep", "link.seep",
             "up/secret.seep", "pipe.seep"}) {
    EXPECT_EQ(Get(port_, "/debug/pprof/heap?recording=" + name).status, 404) << name;
    EXPECT_EQ(Get(port_, "/" + name).status, 404) << name;
  }
  EXPECT_THAT(Scrape("seep_site_bytes"), IsEmpty());
  EXPECT_THAT(Scrape("seep_recordings_skipped{reason=\"unreadable\""), ElementsAre(3));
  EXPECT_EQ(Get(port_, "/metrics", {{"Host", "rebound.example"}}).status, 403);
}

TEST_F(Fleet, ABusyPortOrABadAddressIsAnError) {
  StartServer();
  EXPECT_THAT(Refusal({"serve", folder_, "--listen", std::to_string(port_)}),
              HasSubstr("Address already in use"));
  EXPECT_THAT(Refusal({"serve", folder_, "--listen", "localhost:99999"}, 2),
              HasSubstr("is not an address"));
}

}  // namespace
}  // namespace seep::test
