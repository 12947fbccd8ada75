#include "report/commands/process_inspection.h"

#include "report/inspect/image/live_image.h"
#include "report/inspect/inspection_sum.h"
#include "report/model/error.h"
#include "report/model/units.h"
#include "report/os/memory_budget.h"
#include "report/process/attach/live_process.h"
#include "report/process/target/descendants.h"

namespace seep {

Inspection InspectProcess(const Target& target, InspectionRequest request,
                          bool leaves_out_inherited) {
  const MemoryBudget budget;
  try {
    LiveImage image(target, LiveImage::OpenMemory(target));
    if (leaves_out_inherited) request.inherited = image.SharedRuns();
    return Inspect(image, request);
  } catch (const std::bad_alloc&) {
    throw Error(
        "inspecting {} needs more than {}, which is half of the memory that is left here. Run seep "
        "outside the container, or inspect a core file on another machine",
        target.Describe(), FormatBytes(static_cast<double>(budget.bytes())));
  }
}

Inspection InspectTree(const Target& root, const InspectionRequest& request) {
  const auto inspect = [&](const Target& target, bool is_fork) {
    const LiveProcess process(target);
    InspectionRequest own = request;
    own.paths = process.PathsFor(request.paths.debug_folders);
    own.show_progress = [&](const std::string& step) {
      request.show_progress(target.Describe() + ": " + step);
    };
    return InspectProcess(target, own, is_fork);
  };
  Descendants descendants(root);
  if (descendants.members().empty()) return inspect(root, false);
  InspectionSum sum;
  sum.Add(inspect(root, false), root);
  std::vector<std::string> failures;
  for (const auto& [pid, member] : descendants.members()) {
    try {
      sum.Add(inspect(member.target, member.stat.is_fork), member.target);
    } catch (const Error& error) {
      if (!member.target.MappedFiles().empty() || member.target.ReadStatus().private_kib != 0)
        failures.emplace_back(error.what());
    }
  }
  Inspection inspection = sum.Finish();
  if (!failures.empty()) {
    inspection.warnings.push_back(
        {"unread_process",
         fmt::format("This leaves out {} of the descendants{}: {}.", failures.size(),
                     failures.size() > 1 ? ". For the first" : "", failures[0])});
  }
  return inspection;
}

void WarnOfDescendants(const Target& target, Inspection& inspection) {
  Descendants descendants(target);
  const auto& members = descendants.members();
  if (members.empty()) return;
  const Descendants::Member& largest = std::ranges::max_element(members, {}, [](const auto& entry) {
                                         return entry.second.private_bytes;
                                       })->second;
  inspection.warnings.push_back(
      {"children_unseen",
       fmt::format("This leaves out {}. {} has the most anonymous memory, {}. For all of them, use "
                   "seep inspect --tree {}.",
                   members.size() == 1 ? "1 child process"
                                       : fmt::format("{} child processes", members.size()),
                   largest.target.Describe(), FormatBytes(largest.private_bytes), target.pid())});
}

}  // namespace seep
