#include "report/inspect/inspector.h"

#include <fmt/format.h>

#include <chrono>

#include "report/inspect/heap_pass.h"
#include "report/inspect/lost_blocks.h"
#include "report/model/units.h"

namespace seep {
namespace {

void WarnOfGaps(const MemoryImage& image, const LoadedModules& modules, Inspection& inspection) {
  std::vector<Warning>& warnings = inspection.warnings;
  if (const auto missing = static_cast<double>(image.missing_bytes()); missing > 0) {
    warnings.push_back(
        {image.IsLive() ? "swapped" : "truncated",
         fmt::format("{}, so the figures are too low, and seep cannot tell which blocks are lost.",
                     image.IsLive()
                         ? FormatBytes(missing) + " is swapped out and was left there"
                         : "The core file is cut off, and lacks " + FormatBytes(missing))});
  }
  if (inspection.unread > (inspection.in_use + inspection.unread) / 1000) {
    warnings.push_back(
        {"heap_unread",
         fmt::format("{} of the heap ({}) could not be read{}, and is missing from the groups.",
                     FormatBytes(inspection.unread),
                     FormatShare(inspection.unread / (inspection.in_use + inspection.unread)),
                     image.IsLive() ? ", since it changed meanwhile or is damaged" : "")});
  }
  const auto& parts = inspection.memory.parts;
  if (inspection.allocators.empty() ||
      (inspection.runtime.empty() &&
       parts[Breakdown::kAnonymousMappings] > inspection.memory.resident / 2)) {
    warnings.push_back(
        {"unknown_heap",
         fmt::format("{} is in mappings that seep cannot read as a heap. They belong to a runtime, "
                     "a pool, or an allocator other than glibc's, musl's, jemalloc 5, gperftools' "
                     "tcmalloc and mimalloc 2.0 to 3.2. seep attach shows which line maps more.",
                     FormatBytes(static_cast<double>(parts[Breakdown::kAnonymousMappings])))});
  }
  std::vector<std::string_view> absent;
  for (const LoadedModule& module : modules.all()) {
    if (!module.has_file) absent.push_back(module.path);
  }
  if (!absent.empty()) {
    warnings.push_back(
        {"missing_module",
         fmt::format(
             "{}{} is missing or is another build, so its types and globals have no names.{}",
             absent[0], absent.size() > 1 ? fmt::format(", like {} more,", absent.size() - 1) : "",
             image.IsLive() ? "" : " Give a copy of the process's files with --sysroot.")});
  }
}

}  // namespace

Inspection Inspect(MemoryImage& image, const InspectionRequest& request) {
  using Seconds = std::chrono::duration<double>;
  const auto start = std::chrono::steady_clock::now();
  LoadedModules modules(image, request.paths);
  const std::unique_ptr<JavaVm> vm = JavaVm::Find(image, modules);

  std::optional<HeapPass> pass(std::in_place, image, modules, vm.get(), request);
  // Much has no holder if a large table was replaced just then, so it gets one more try.
  constexpr double kMostChangedShare = 0.25;
  for (bool may_retry = true; image.IsLive() && request.finds_lost; may_retry = false) {
    const double changed = ConfirmUnreached(image, modules, vm.get(), request, *pass);
    if (!may_retry || changed <= kMostChangedShare * pass->bytes()) break;
    pass.reset();
    image.Refresh();
    pass.emplace(image, modules, vm.get(), request);
  }

  Inspection inspection = pass->Finish();
  inspection.is_of_core = !image.IsLive();
  inspection.swapped = image.IsLive() ? static_cast<double>(image.missing_bytes()) : 0;
  inspection.unix_seconds = Seconds(std::chrono::system_clock::now().time_since_epoch()).count();
  inspection.duration = Seconds(std::chrono::steady_clock::now() - start).count();
  if (vm != nullptr) inspection.runtime = "HotSpot " + vm->Release();
  WarnOfGaps(image, modules, inspection);
  image.CheckStillThere();
  return inspection;
}

}  // namespace seep
