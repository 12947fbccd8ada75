#include "tests/support/profiling.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <thread>

#include "report/read/recording/recording_reader.h"

namespace seep::test {

Profiling::Profiling() {
  setenv("SEEP_SEED", "1", 1);
  unsetenv("REAL_CLOCK");
}

void Profiling::UseRealClock() { setenv("REAL_CLOCK", "1", 1); }

Result Profiling::Execute(const Words& command) const {
  return test::Run(command, {scratch_.path(), environment_});
}

Result Profiling::Record(const Words& command, const Words& options, int status) const {
  Result result = Execute(Words{kSeep, "run", "-o", recording()} + options + Words{"--"} + command);
  EXPECT_EQ(result.status, status) << result.out << result.err;
  return result;
}

void Profiling::AwaitRecordedSeconds(double seconds) const {
  WaitForRecording();
  WaitUntil([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const Profile profile = ReadRecording(recording()).profile;
    return !profile.ticks.empty() && profile.ticks.back().seconds > seconds;
  });
}

Json Profiling::ReportOn(const std::string& path, const Words& options) {
  const Result result = test::Run(Words{kSeep, "report", path, "-f", "json"} + options);
  EXPECT_EQ(result.status, 0) << result.err;
  return Json::parse(result.out);
}

std::map<std::string, int64_t> Profiling::StacksThrough(const std::string& function,
                                                        const std::string& view) const {
  const Result result = test::Run(Words{kSeep, "report", recording(), "-f", "collapsed"} +
                                  (view.empty() ? Words{} : Words{"--view", view}));
  EXPECT_EQ(result.status, 0) << result.err;
  std::map<std::string, int64_t> stacks;
  std::istringstream lines(result.out);
  for (std::string line; std::getline(lines, line);) {
    const std::string stack = line.substr(0, line.rfind(' '));
    if (function.empty() ||
        fmt::format(";{};", stack).find(fmt::format("{};", function)) != std::string::npos) {
      stacks[stack] = std::stoll(line.substr(stack.size()));
    }
  }
  return stacks;
}

int64_t Profiling::BytesThrough(const std::string& function, const std::string& view) const {
  int64_t total = 0;
  for (const auto& [stack, bytes] : StacksThrough(function, view)) total += bytes;
  return total;
}

void ExpectLeak(const Json& report, const std::string& site, double bytes) {
  ASSERT_EQ(report["suspects"].size(), 1) << report.dump(1);
  const Json& suspect = report["suspects"][0];
  EXPECT_THAT(suspect["site"].get<std::string>(), testing::StartsWith(site));
  const double deviation = suspect["bytes_error"].get<double>() / 1.96;
  EXPECT_LT(deviation, bytes / 10);
  EXPECT_NEAR(suspect["bytes"].get<double>(), bytes, 5 * deviation + bytes / 25);
}

void ExpectNoSuspect(const Json& report) {
  EXPECT_THAT(report["verdict"], testing::AnyOf("none", "undecided")) << report["warnings"];
  EXPECT_THAT(report["suspects"], IsEmpty());
}

void ExpectExplained(const Json& report) {
  const Json& memory = report["memory"];
  EXPECT_THAT(memory["unmeasured"], IsEmpty());
  EXPECT_LT(memory["parts"]["unexplained"], memory["rss"].get<int64_t>() / 50) << memory["parts"];
}

void ExpectCensusAddsUp(const std::string& recording) {
  const Profile profile = ReadRecording(recording).profile;
  ASSERT_THAT(profile.censuses, Not(IsEmpty()));
  const Census& last = profile.censuses.back();
  // The kernel's count may lag by a few dozen pages for each CPU.
  const double lag = 64.0 * 4096 * (std::thread::hardware_concurrency() + 1);
  EXPECT_NEAR(std::accumulate(last.held.begin(), last.held.end(), 0.0), last.resident, lag);
}

void AwaitPause(const Process& program, int count) {
  WaitUntil([&] {
    const std::string output = program.OutputSoFar();
    int found = 0;
    for (size_t at = 0; (at = output.find("waiting\n", at)) != std::string::npos; ++at) ++found;
    return found >= count;
  });
}

// The program has to delete the file, and may run as another user.
void Resume(int pid) {
  const std::string folder = fmt::format("/proc/{}/cwd", pid);
  struct stat owner {};
  ASSERT_EQ(stat(fmt::format("/proc/{}", pid).c_str(), &owner), 0);
  WriteFile(folder + "/go.part", "");
  ASSERT_EQ(chown((folder + "/go.part").c_str(), owner.st_uid, owner.st_gid), 0);
  std::filesystem::rename(folder + "/go.part", folder + "/go");
}

std::string SiteAt(const std::string& function, const std::string& source) {
  const std::string text = ReadFile(kSource + "/" + source);
  const size_t at =
      text.find("// line of " + function.substr(function.find_last_of(".:") + 1) + "\n");
  EXPECT_NE(at, std::string::npos) << function;
  const auto line = 1 + std::ranges::count(text.substr(0, at), '\n');
  return fmt::format("{} ({}:{})", function, std::filesystem::path(source).filename().string(),
                     line);
}

bool IsInstalled(const std::string& program) {
  return Run({"sh", "-c", "command -v \"$0\"", program}).status == 0;
}

}  // namespace seep::test
