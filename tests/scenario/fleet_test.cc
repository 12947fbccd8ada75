// Several processes: one report on all, and `seep serve`.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>
#include <protozero/pbf_reader.hpp>

#include "report/load/file_detection.h"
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
  for (int copy = 0; copy < 1003; ++copy) AddToFolder(recording(), fmt::format("{}.seep", copy));
  StartServer();
  WaitUntil([this] { return Sum(Scrape("seep_recordings_skipped{reason=\"pending\"")) == 0; });
  const std::vector<double> sites = Scrape("seep_site_bytes");
  EXPECT_EQ(sites.size(), 1000 * 11);
  EXPECT_EQ(Sum(sites), 1000 * view["bytes"].get<double>());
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
  WaitUntil([this] { return Scrape("seep_recording_running") == std::vector<double>{0, 0}; });
}

TEST_F(Fleet, OnlyWhatWasAppendedIsRead) {
  const std::string whole = ReadFile(kMappingLeak);
  const std::string path = folder_ / "growing.seep";
  const size_t part = whole.size() / 2;
  WriteFile(path, whole.substr(0, part));
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  flock(file, LOCK_EX);
  StartServer();
  const std::vector<double> before = Scrape("seep_recording_seconds");
  // A reader that came back to these bytes would find the file damaged.
  ASSERT_EQ(pwrite(file, "spoilt", 6, static_cast<off_t>(part / 2)), 6);
  ASSERT_GT(pwrite(file, &whole[part], whole.size() - part, static_cast<off_t>(part)), 0);
  WaitUntil([&] { return Scrape("seep_recording_seconds") != before; });
  EXPECT_THAT(Scrape("seep_growing_bytes{"), ElementsAre(kLeakBytes));
  close(file);
}

// Grafana Alloy joins the samples that have the same addresses and labels.
TEST_F(Fleet, EachFrameHasAnAddressOfItsOwnThatStays) {
  const auto frames_by_address = [this](const std::string& recording) {
    Seep({"report", recording, "-o", "heap.pb.gz"});
    const Profile profile = ReadFiles({scratch_ / "heap.pb.gz"}).at(0);
    std::map<uint64_t, std::string> frames;
    for (const Location& location : profile.locations) {
      const SourcePosition& position = location.positions.at(0);
      const std::string name = fmt::format("{}:{}", position.function, position.line);
      EXPECT_EQ(frames.try_emplace(location.address, name).first->second, name);
    }
    return frames;
  };
  RecordExactly({Program("leaks"), "inlined"});
  const auto first = frames_by_address(recording());
  EXPECT_GT(first.size(), 5);
  RecordExactly({Program("leaks"), "inlined"});
  EXPECT_EQ(frames_by_address(recording()), first);
}

TEST_F(Fleet, AProfileIsNeverDatedInTheFuture) {
  // Its clock is manual, so its last moment is still to come.
  Record({Program("workers"), "level", "1000"});
  Seep({"report", recording(), kMallocLeak, "-o", "heap.pb.gz"});
  const std::string message = Output({"gzip", "-dc", "heap.pb.gz"});
  protozero::pbf_reader reader(message);
  ASSERT_TRUE(reader.next(9));
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  EXPECT_LE(std::chrono::nanoseconds(reader.get_int64()), now);
}

TEST_F(Fleet, TheServerEndsOnSigtermAsAContainersFirstProcess) {
  SKIP_UNLESS(Execute({"unshare", "--pid", "--fork", "true"}).status == 0, "a pid namespace");
  Process container(
      {"unshare", "--pid", "--fork", "--kill-child", kSeep, "serve", folder_, "--listen", "0"});
  WaitUntil([&] { return container.ErrorsSoFar().ends_with("/\n"); });
  kill(std::stoi(ReadFile(fmt::format("/proc/{0}/task/{0}/children", container.pid()))), SIGTERM);
  EXPECT_EQ(container.Wait().status, 0);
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
