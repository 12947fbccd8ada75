#include "report/symbolize/symbolizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/symbolize/module_symbols.h"

namespace seep {

namespace {

constexpr size_t kMostKeptOpen = 256;
constexpr const char* kVdsoName = "[vdso]";

}  // namespace

std::shared_ptr<ModuleSymbols> Symbolizer::Open(const ModuleFile& module,
                                                const std::vector<Location*>& locations) {
  const std::pair key(module.build_id, module.has_file_offsets);
  if (const auto known = by_build_id_.find(key); known != by_build_id_.end()) return known->second;
  std::vector<uint64_t> addresses;
  addresses.reserve(locations.size());
  for (const Location* location : locations) {
    if (!location->is_no_call) addresses.push_back(location->address);
  }
  auto symbols = std::make_shared<ModuleSymbols>(module, addresses, paths_);
  if (symbols->status() == ModuleSymbols::Status::kFound && !module.build_id.empty()) {
    if (by_build_id_.size() == kMostKeptOpen) by_build_id_.clear();
    by_build_id_[key] = symbols;
  }
  return symbols;
}

void Symbolizer::Symbolize(Profile& profile) {
  std::map<size_t, std::vector<Location*>> wanting;
  for (Location& location : profile.locations) {
    const bool is_known = !location.positions.empty() && !location.positions[0].file.empty() &&
                          !location.positions[0].function.empty();
    if (location.kind == FrameKind::kNative && !is_known && !location.is_verbatim) {
      wanting[location.module].push_back(&location);
    }
  }

  const bool has_periodic_event =
      (profile.events & EventsWhere(&EventInfo::is_periodic)) != EventSet{};
  for (const auto& [index, locations] : wanting) {
    const ModuleFile& module = profile.modules[index];
    // The kernel's code for reading the clock has no file, and names only its entry points.
    if (module.path.starts_with("linux-vdso") || module.path == kVdsoName) {
      for (Location* location : locations) location->positions = {{kVdsoName}};
      continue;
    }
    const std::shared_ptr<ModuleSymbols> symbols = Open(module, locations);
    symbols->Reading([&, &wanted = locations] {
      for (Location* location : wanted) {
        std::vector<SourcePosition> positions =
            location->is_variable ? symbols->ResolveVariable(location->address)
                                  : symbols->Resolve(location->address, !location->is_no_call);
        if (!positions.empty()) location->positions = std::move(positions);
        if (location->positions.empty() && has_periodic_event) {
          location->offset_in_function = symbols->OffsetInFunction(location->address);
        }
      }
    });
    if (!symbols->unread().empty()) {
      profile.warnings.push_back(
          {"unread_debug_info",
           fmt::format("Frames in {} lack lines or inlined functions, since {}.", module.path,
                       symbols->unread()),
           module.path});
    }
    if (symbols->is_newer()) {
      profile.warnings.push_back(
          {"other_build",
           module.path + " is newer than the dump. Its code fits the dump's addresses, but if it "
                         "is another build, names and lines may be wrong.",
           module.path});
    }
    const bool nameless = std::ranges::all_of(
        locations, [](const Location* location) { return location->positions.empty(); });
    const bool is_file = module.path.starts_with('/');
    if (symbols->status() != ModuleSymbols::Status::kFound && nameless && is_file) {
      profile.warnings.push_back(
          {"no_names",
           fmt::format(
               "{} {}, so frames in it have no names. Put the recorded build back there, or {}.",
               module.path,
               symbols->status() == ModuleSymbols::Status::kMissing ? "is missing or unreadable"
               : module.has_file_offsets && module.build_id.empty()
                   ? "has changed since the dump (its code does not fit the dump's addresses)"
                   : "has changed since the recording (its build id differs)",
               module.has_file_offsets
                   ? "under a folder given as --sysroot"
                   : "pass its debug file with --debug-dir, or a copy of the file "
                     "system with --sysroot"),
           module.path});
    }
  }
}

}  // namespace seep
