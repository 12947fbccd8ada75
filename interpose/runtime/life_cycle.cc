// What happens as the library is loaded, and as the process ends.
#include <algorithm>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/environment.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "interpose/gperftools/profilers.h"
#include "interpose/hooks/exports.h"
#include "interpose/runtime/coverage.h"
#include "interpose/runtime/housekeeper.h"
#include "interpose/runtime/return_from_main_glibc.h"
#include "interpose/runtime/session.h"

namespace seep {
namespace {

// Those of gperftools count only if they are bound to seep.
bool StartsRecording(std::string_view function) {
  return function == "seep_start" ||
         ((function.starts_with("ProfilerStart") || function == "HeapProfilerStart") &&
          FindForeignDefinition(function) == nullptr);
}

bool ImportsStart(const dl_phdr_info& module) {
  const DynamicSection section(module);
  const auto names_it = [&](const ElfW(Rela) & relocation) {
    const size_t symbol = ELF64_R_SYM(relocation.r_info);
    return symbol != 0 && StartsRecording(section.NameOf(section.symbol(symbol)));
  };
  return std::ranges::any_of(section.call_relocations(), names_it) ||
         std::ranges::any_of(section.data_relocations(), names_it);
}

bool AwaitsCallToStart() {
  if (!GetVariable(format::kOutputVariable).empty()) return false;
  bool awaits = false;
  ForEachModule([&](const dl_phdr_info& module) { return awaits = ImportsStart(module); });
  return awaits;
}

[[gnu::constructor]] void Start(int argc, char** argv) {
  session::RememberArguments(argc, argv);
  const bool preloaded = coverage::IsPreloaded();
  {
    const ReentryGuard guard;
    coverage::FindRealFunctions();
    if (preloaded) {
      WithdrawUnbackedExports();
      housekeeper::WatchMainThread();
      FinishWhenMainReturns();
    }
  }
  const bool is_asked_for =
      GetVariable("LD_PRELOAD").find(format::kLibraryName) != std::string_view::npos;
  if (is_asked_for || (preloaded && !AwaitsCallToStart())) {
    session::BeginAtLaunch();
  } else {
    session::LieDormant();
  }
  gperftools::Begin(preloaded);
}

[[gnu::destructor]] void FinishAtLatest() {
  housekeeper::Finish();
  gperftools::EndAtExit();
}

}  // namespace
}  // namespace seep
