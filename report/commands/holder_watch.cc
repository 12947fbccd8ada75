#include "report/commands/holder_watch.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "interpose/platform/syscall.h"
#include "report/analyze/analysis.h"
#include "report/inspect/image/live_image.h"
#include "report/inspect/inspector.h"
#include "report/model/error.h"
#include "report/os/memory_budget.h"
#include "report/process/attach/live_process.h"
#include "report/read/recording/inspection_reader.h"
#include "report/save/inspection_encoder.h"

namespace seep {
namespace {

// It looks each time that the process is this much older, while its helpers have taken no more than
// a credit and a share of one CPU.
constexpr double kAgeFactor = 1.5;
constexpr double kCreditSeconds = 1;
constexpr double kCpuShare = 0.002;

double CpuSeconds(const rusage& usage) {
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

}  // namespace

// Only a scan writes live samples, and the process makes one only when it can afford to.
std::optional<Inspection> HolderWatch::InspectSuspects(Descriptor memory) const {
  const std::optional<LiveRecording> recording = LiveRecording::Find(target_);
  if (!recording) return std::nullopt;
  const MemoryBudget budget;
  const LiveProcess process(target_);
  Profile profile = process.Read(*recording);
  const std::vector<LiveSample> samples = std::move(profile.live_samples);
  if (samples.empty() || Analysis(std::move(profile), criteria_).verdict().suspects.empty())
    return std::nullopt;
  LiveImage image(target_, std::move(memory));
  return Inspect(
      image,
      {.paths = process.PathsFor(options_.debug_folders), .samples = samples, .finds_lost = false});
}

void HolderWatch::Start() {
  Descriptor memory;
  try {
    memory = LiveImage::OpenMemory(target_);  // Yama allows that only to an ancestor
  } catch (const Error&) {
    return;  // the suspects then have the holders that the scan found
  }
  result_ = Descriptor(syscall(kMemfdCreate, "seep-holders", 0));
  helper_ = result_ ? fork() : -1;
  if (helper_ != 0) return;

  // It keeps its priority, since it takes a lock that the process needs for each mmap.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  try {
    const std::optional<Inspection> inspection = InspectSuspects(std::move(memory));
    if (inspection) WriteFully(result_, "memory", EncodeInspectionFields(*inspection));
    _exit(inspection ? 0 : 1);
  } catch (...) {
    _exit(1);
  }
}

void HolderWatch::Collect(int wait_options) {
  int status = 0;
  rusage usage{};
  if (helper_ <= 0 || wait4(helper_, &status, wait_options, &usage) != helper_) return;
  helper_ = 0;
  cpu_time_ += CpuSeconds(usage);
  if (status != 0) return;
  std::ifstream file(result_.path(), std::ios::binary);
  last_ = ReadInspection(std::string(std::istreambuf_iterator<char>(file), {}));
}

void HolderWatch::Abandon() {
  if (helper_ > 0) kill(helper_, SIGKILL);
  Collect(0);
}

void HolderWatch::Poll() {
  Collect(WNOHANG);
  const double age = std::chrono::duration<double>(Clock::now() - start_).count();
  if (helper_ > 0 || age < next_age_ || cpu_time_ > kCreditSeconds + kCpuShare * age) return;
  next_age_ = kAgeFactor * age;
  Start();
}

void HolderWatch::LookNow() {
  Abandon();
  Start();
  Collect(0);
}

// The process may have executed another program since, whose recording began later.
void HolderWatch::AddTo(Profile& profile) {
  Abandon();
  if (last_ && last_->unix_seconds > profile.process.start_unix_seconds)
    profile.holder_inspection = last_;
}

}  // namespace seep
