#include "report/commands/attached_tree.h"

#include <sys/resource.h>

#include "interpose/format/retention.h"
#include "report/model/error.h"
#include "report/process/attach/reference_scan.h"
#include "report/read/recording/chunk_file.h"
#include "report/save/recording_file.h"

namespace seep {
namespace {

// Most processes that a server starts are gone before this, and are left alone.
constexpr double kLeastAge = 0.5;
constexpr size_t kMostAttached = 1000;

}  // namespace

AttachedTree::AttachedTree(const AttachOptions& options, Descendants& descendants, uint64_t run_id,
                           Finish finish)
    : options_(options), descendants_(descendants), run_id_(run_id), finish_(std::move(finish)) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

bool AttachedTree::IsDue(const Descendants::Member& member, double least_age) const {
  const auto tried = tried_.find(member.target.pid());
  return (tried == tried_.end() ||
          tried->second != std::pair(member.stat.start_ticks, member.stat.is_fork)) &&
         descendants_.seconds() - member.found_seconds >= least_age &&
         attached_.size() < kMostAttached;
}

void AttachedTree::NoteRefusal(int pid, const std::string& reason) {
  if (!Target(pid).IsAlive()) return;
  if (refused_++ == 0) first_reason_ = reason;
  if (const auto member = descendants_.members().find(pid); member != descendants_.members().end())
    member->second.is_recorded = false;
}

void AttachedTree::Attach(Descendants::Member& member) {
  const Target& target = member.target;
  tried_[target.pid()] = {member.stat.start_ticks, member.stat.is_fork};
  try {
    CheckAttachable(target);
    LiveProcess process(target);
    std::string path;
    format::ExpandOutput(options_.output.empty() ? format::kDefaultOutput : options_.output,
                         process.process().program, std::to_string(target.pid()), true,
                         [&path](std::string_view piece) { path += piece; });
    CheckRecordingPath(path, path);
    const auto origin = member.stat.is_fork ? Process::Origin::kForked : Process::Origin::kExecuted;
    attached_.emplace_back(target, std::move(process),
                           AttachedProcess::Request{.settings = {options_.interval, options_.events,
                                                                 options_.frequency, options_.pool},
                                                    .path = path,
                                                    .membership = {{run_id_, origin}}});
    member.is_recorded = true;
  } catch (const Error& error) {
    NoteRefusal(target.pid(), error.what());
  }
}

size_t AttachedTree::AttachAll(const std::function<bool()>& goes_on) {
  for (auto& [pid, member] : descendants_.members()) {
    if (IsDue(member, 0) && goes_on()) Attach(member);
  }
  return attached_.size();
}

void AttachedTree::FinishOne(AttachedProcess& process) {
  try {
    const bool has_ended = !process.recording().IsBeingWritten() && !process.target().IsAlive();
    Detach(process.target(), process.recording());
    const Profile profile = finish_(process);
    const auto header = PeekHeader(profile.path);
    if (has_ended && header && profile.events == format::kDefaultEvents &&
        format::IsPassing(header->state | format::kMayPass)) {
      unlink(profile.path.c_str());
    }
  } catch (const Error& error) {
    NoteRefusal(process.target().pid(), error.what());
  }
}

void AttachedTree::Poll() {
  attached_.remove_if([this](AttachedProcess& process) {
    try {
      if (process.Poll()) return false;
    } catch (const Error& error) {
      NoteRefusal(process.target().pid(), error.what());
      return true;
    }
    // One that has executed another program is unrecorded again.
    const auto member = descendants_.members().find(process.target().pid());
    if (member != descendants_.members().end() && !process.target().MappedFiles().empty() &&
        !process.target().HasLibrary(format::kLibraryName)) {
      member->second = {.target = process.target(),
                        .stat = member->second.stat,
                        .found_seconds = descendants_.seconds()};
      tried_.erase(member->first);
    }
    FinishOne(process);
    return true;
  });
  std::erase_if(
      tried_, [this](const auto& entry) { return !descendants_.members().contains(entry.first); });
  // One at a time, so that the others are copied, and Ctrl-C is heard, in between.
  for (auto& [pid, member] : descendants_.members()) {
    if (!member.is_recorded && IsDue(member, kLeastAge)) return Attach(member);
  }
}

void AttachedTree::AskToDetach() {
  for (AttachedProcess& process : attached_) {
    if (options_.scans && process.recording().IsBeingWritten())
      CollectAndScan(process.target(), process.recording());
  }
  for (AttachedProcess& process : attached_) process.recording().AskToDetach();
  // One that is idle has to be woken for it.
  for (AttachedProcess& process : attached_)
    LiveRecording::Nudge(process.target(), Injection::Kind::kNudge);
}

void AttachedTree::FinishAll() {
  for (; !attached_.empty(); attached_.pop_front()) FinishOne(attached_.front());
}

std::optional<Warning> AttachedTree::Refusals() const {
  if (refused_ == 0) return std::nullopt;
  return Warning{"not_attached",
                 fmt::format("seep could not record {} of the descendants{}: {}.", refused_,
                             refused_ > 1 ? ". For the first" : "", first_reason_)};
}

}  // namespace seep
