#include "report/process/attach/idle_watch.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace seep {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollPeriod = 200ms;

// An active process writes well before either of these bounds, and so is never nudged.
constexpr auto kShortestSilence = 1s;
constexpr int kSilencesPerAge = 16;
constexpr uint64_t kSmallestGrowthKib = 2 << 10;
constexpr uint64_t kGrowthShare = 8;

}  // namespace

IdleWatch::IdleWatch(const Target& target, std::chrono::duration<double> age)
    : target_(target), start_(Clock::now() - std::chrono::duration_cast<Clock::duration>(age)) {}

bool IdleWatch::HasWritten() {
  struct stat file {};
  return recording_ && fstat(recording_->file().get(), &file) == 0 &&
         std::exchange(size_, file.st_size) != file.st_size;
}

bool IdleWatch::HasRunInKernel() {
  const uint64_t ticks = target_.ReadStat().system_ticks;
  return std::exchange(system_ticks_, ticks) != ticks;
}

void IdleWatch::Poll() {
  const Clock::time_point now = Clock::now();
  if (now < next_poll_) return;
  next_poll_ = now + kPollPeriod;
  const Target::Status status = target_.ReadStatus();
  if (status.threads != 1) return;

  const bool has_run_in_kernel = HasRunInKernel();
  if (!HasWritten()) {
    const bool has_grown = status.resident_kib >
                           highest_kib_ + std::max(kSmallestGrowthKib, highest_kib_ / kGrowthShare);
    const bool is_silent =
        now - written_ >=
        std::max<Clock::duration>(kShortestSilence, (now - start_) / kSilencesPerAge);
    // A stop may cut short the system call that a running process is in. Only growth is worth that.
    if (!has_grown && (!is_silent || has_run_in_kernel)) return;
    // The process may have gone on in another file.
    recording_ = LiveRecording::Find(target_);
    if (recording_ && !HasWritten()) LiveRecording::Nudge(target_, Injection::Kind::kGentleNudge);
    HasWritten();
  }
  written_ = now;
  highest_kib_ = std::max(highest_kib_, status.resident_kib);
}

}  // namespace seep
