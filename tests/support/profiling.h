// Runs programs under seep as a user would, and reads what it reports.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/paths.h"
#include "tests/support/process.h"

// A test that lacks a part says so. .ci/run fails if any test does.
#define SKIP_UNLESS(condition, part) \
  if (!(condition)) GTEST_SKIP() << "needs " << (part)

namespace seep::test {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// What most of the programs under test leak.
inline constexpr double kLeakBytes = 40000 * 1024;

// The sampler is seeded, and a program with paced steps drives the clock of its own recording. So a
// recording does not depend on how busy the machine is.
class Profiling : public testing::Test {
 protected:
  Profiling();

  // For a test whose subject is real time, or what seep's worker does beside the program.
  static void UseRealClock();
  // In the scratch folder, with `environment_`.
  Result Execute(const Words& command) const;
  // `seep run`, into recording(). Expects the status.
  Result Record(const Words& command, const Words& options = {}, int status = 0) const;
  Result RecordExactly(const Words& command) const { return Record(command, {"--interval", "0"}); }

  std::string recording() const { return scratch_ / "run.seep"; }
  void WaitForRecording() const {
    WaitUntil([this] { return ReadFile(recording()).starts_with("\x89SEEP"); });
  }
  void AwaitRecordedSeconds(double seconds) const;
  Json Report(const Words& options = {}) const { return ReportOn(recording(), options); }
  static Json ReportOn(const std::string& path, const Words& options = {});

  // Collapsed stacks that have this frame, with their bytes. Other events than memory have no view.
  std::map<std::string, int64_t> StacksThrough(const std::string& function,
                                               const std::string& view = "live") const;
  int64_t BytesThrough(const std::string& function, const std::string& view = "live") const;

  Scratch scratch_;
  std::map<std::string, std::string> environment_;
};

// Expects one suspect, whose name starts with `site`. Its size must be within five standard
// deviations of the truth, and a step of the program more.
void ExpectLeak(const Json& report, const std::string& site, double bytes = kLeakBytes);

// Expects that seep could see the program, and suspects nothing in it.
void ExpectNoSuspect(const Json& report);

// Expects a ledger that has measured every part, and leaves under 2% of resident memory
// unexplained.
void ExpectExplained(const Json& report);

// The report scales its parts to fit, so this reads the recording itself. It expects the pages that
// the last census found to add up to the kernel's own count.
void ExpectCensusAddsUp(const std::string& recording);

// Waits until a program has said "waiting" this many times. Resume() then lets it go on.
void AwaitPause(const Process& program, int count);
void Resume(int pid);

// "name (file:line)", for the line of a source file that carries the comment "line of NAME".
std::string SiteAt(const std::string& function, const std::string& source);

bool IsInstalled(const std::string& program);

}  // namespace seep::test
