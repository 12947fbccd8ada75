#include "report/verdict/children.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/model/units.h"

namespace seep {

bool MayChildrenLeak(const Profile& profile) {
  const UnrecordedChildren& children = profile.children;
  return !children.grown.empty() || (children.count > 0 && !children.were_watched);
}

void WarnOfChildren(const Profile& profile, Verdict& verdict) {
  constexpr size_t kMostNamed = 5;
  const UnrecordedChildren& children = profile.children;
  if (children.count == 0 || !profile.HasMemory()) return;
  const std::string unrecorded =
      children.count == 1
          ? "1 child process is"
          : FormatCount(static_cast<double>(children.count)) + " child processes are";
  const std::string advice =
      !children.were_watched ? "For a verdict on all of them, use seep attach --tree, or seep "
                               "report if they run under seep."
      : profile.process.ending == Process::Ending::kStillRunning
          ? "seep top --tree shows those that are being recorded."
      : profile.process.began_late
          ? fmt::format("seep attach --tree {} records the children too, if they live long enough.",
                        profile.process.pid)
          : "A child has no recording if it is static or setuid, has lost LD_PRELOAD, cannot write "
            "to the folder, or never calls malloc.";
  if (!children.were_watched) {
    verdict.warnings.push_back(
        {"children_unseen", fmt::format("{} not part of this verdict. {}", unrecorded, advice)});
  } else if (!children.grown.empty()) {
    std::vector<std::string> named;
    for (const auto& [pid, name, first, last, seconds] : children.grown) {
      if (named.size() == kMostNamed) {
        named.push_back(fmt::format("and {} more", children.grown.size() - kMostNamed));
        break;
      }
      named.push_back(fmt::format("{} (pid {}) by {} in {}, to {}", name, pid,
                                  FormatBytes(last - first), FormatDuration(seconds),
                                  FormatBytes(last)));
    }
    verdict.warnings.insert(
        verdict.warnings.begin(),
        {"children_grow",
         fmt::format("{} not part of this verdict, and anonymous memory grew in {}. {}", unrecorded,
                     fmt::join(named, "; "), advice)});
  } else if (profile.process.began_late) {
    verdict.warnings.push_back(
        {"children_level",
         fmt::format(
             "{} not recorded. Seen from outside, the children gained less than {} in all. {}",
             unrecorded, FormatBytes(UnrecordedChildren::kLeastGrowth), advice)});
  }
}

}  // namespace seep
