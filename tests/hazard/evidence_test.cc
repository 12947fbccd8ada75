// Kills, full disks and other programs cost the recording as little as can be, and are reported.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "report/read/recording/recording_reader.h"
#include "tests/support/weeks.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class Evidence : public Profiling {
 protected:
  void SetUp() override {
    environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}, {"SEEP_INTERVAL", "0"}};
  }

  // A leaking program waits twice on its way. Each of these is called then, with its pid.
  using Interference = std::function<void(int pid)>;
  Json ReportAfter(
      const Interference& first, const Interference& second = [](int) {}) const {
    Process service({Program("leaks"), "waits_twice"}, {scratch_.path(), environment_});
    for (int pause = 1; const Interference& interfere : {first, second}) {
      AwaitPause(service, pause++);
      interfere(service.pid());
      Resume(service.pid());
    }
    const Result result = service.Wait();
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.out + result.err, "waiting\nwaiting\n");
    EXPECT_EQ(BytesThrough("LeakHeaders"), kLeakBytes);
    EXPECT_EQ(BytesThrough("DecoyTable"), 48 << 20);
    return Report();
  }

  static void LimitFileSize(int pid, rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(pid, RLIMIT_FSIZE, &limit, nullptr), 0);
  }
};

// SEEP_KILLS=1000 is the long form. Every other kill waits until the file is being merged.
TEST_F(Evidence, AKillAtAnyMomentLosesNoTickThatWasWritten) {
  const int rounds =
      std::getenv("SEEP_KILLS") != nullptr ? std::stoi(std::getenv("SEEP_KILLS")) : 16;
  environment_["SEEP_MAX_FILE_SIZE"] = "1M";
  const std::string part = recording() + ".part";
  std::mt19937 random(1);
  int while_merging = 0;
  for (int round = 0; round < rounds && !HasFailure(); ++round) {
    for (const std::string& file : {recording(), part}) fs::remove(file);
    Process service({Program("long_life"), "for_ever"}, {scratch_.path(), environment_});
    WaitUntil([this] { return fs::exists(recording()) && fs::file_size(recording()) > 1000; });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 200000));
    const Profile before = ReadRecording(recording()).profile;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (round % 2 == 1 && !fs::exists(part)) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      usleep(200);
    }
    kill(service.pid(), SIGKILL);
    service.Wait();
    while_merging += fs::exists(part) ? 1 : 0;

    const Profile after = ReadRecording(recording()).profile;
    if (before.ticks.empty()) continue;
    ASSERT_GE(after.ticks.back().seconds, before.ticks.back().seconds);
    for (size_t series = 0; series < before.series.size(); ++series) {
      ASSERT_GE(after.series.at(series).At(SIZE_MAX).allocated.value,
                before.series[series].At(SIZE_MAX).allocated.value);
    }
  }
  std::cout << while_merging << " of " << rounds << " kills came while the file was being merged\n";
}

TEST_F(Evidence, ABurstUnderAnEarlierPeakReachesTheDiskAfterWeeks) {
  environment_.erase("SEEP_INTERVAL");
  EXPECT_EQ(Execute({Program("long_life"), "burst"}).status, 128 + SIGKILL);
  EXPECT_GE(BytesThrough("Surge"), 1000 << 20);
}

TEST_F(Evidence, ADeletedRecordingIsWrittenAgainWhole) {
  const Json report = ReportAfter([this](int) { fs::remove(recording()); });
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("was deleted"));
  EXPECT_LT(report["memory"]["history"]["seconds"][0], 0.1);
}

TEST_F(Evidence, ARecordingThatIsRenamedGoesOnUnderItsNewName) {
  const std::string moved = scratch_ / "moved.seep";
  uintmax_t size = 0;
  const Json report = ReportAfter(
      [&](int) {
        fs::rename(recording(), moved);
        size = fs::file_size(moved);
      },
      [&](int) {
        EXPECT_GT(fs::file_size(moved), size);
        fs::rename(moved, recording());
      });
  EXPECT_THAT(report["warnings"], IsEmpty());
}

TEST_F(Evidence, ARecordingThatIsDeletedToMakeRoomGivesItUp) {
  const Json report = ReportAfter(
      [this](int pid) {
        LimitFileSize(pid, 100);
        fs::remove(recording());
      },
      [](int pid) { LimitFileSize(pid, RLIM_INFINITY); });
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("no room for a copy"));
}

TEST_F(Evidence, ATruncatedRecordingStartsOver) {
  for (const size_t size : {0, 1000}) {
    fs::remove(recording());
    const Json report = ReportAfter([&](int) { fs::resize_file(recording(), size); });
    EXPECT_THAT(report["warnings"].dump(), HasSubstr("was truncated while"));
    ExpectExplained(report);
  }
}

TEST_F(Evidence, ADiskThatWasFullLeavesNoGapAndSaysSoMeanwhile) {
  const Json report =
      ReportAfter([](int pid) { LimitFileSize(pid, 100); },
                  [this](int pid) {
                    EXPECT_THAT(Report()["warnings"].dump(), HasSubstr("could not write"));
                    LimitFileSize(pid, RLIM_INFINITY);
                  });
  EXPECT_THAT(report["warnings"], IsEmpty());
}

TEST_F(Evidence, APlantedLinkIsNotFollowed) {
  WriteFile(scratch_ / "victim", "precious");
  fs::create_symlink("victim", recording());
  const Result result = Execute({Program("leaks"), "spike"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("not recording"));
  fs::remove(recording());
  fs::create_hard_link(scratch_ / "victim", recording());
  fs::create_symlink("victim", recording() + ".part");
  environment_["SEEP_MAX_FILE_SIZE"] = "64k";
  Execute({Program("long_life"), "weeks", "1", "1000", "10"});
  EXPECT_GT(BytesThrough("LeakSteadily"), 0);
  EXPECT_EQ(ReadFile(scratch_ / "victim"), "precious");
}

TEST_F(Evidence, AFileThatOthersCanReadIsNotRecordedInto) {
  WriteFile(recording(), "");
  chmod(recording().c_str(), 0666);
  const int snooper = open(recording().c_str(), O_RDONLY | O_CLOEXEC);
  Execute({Program("leaks"), "spike"});
  EXPECT_EQ(fs::status(recording()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(lseek(snooper, 0, SEEK_END), 0);
  close(snooper);
}

}  // namespace
}  // namespace seep::test
