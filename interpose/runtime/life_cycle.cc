// What happens as the library is loaded, and as the process ends.
#include <algorithm>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/environment.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "interpose/hooks/exports.h"
#include "interpose/runtime/coverage.h"
#include "interpose/runtime/housekeeper.h"
#include "interpose/runtime/return_from_main_glibc.h"
#include "interpose/runtime/session.h"

namespace seep {
namespace {

bool Imports(const dl_phdr_info& module, std::string_view name) {
  const DynamicSection section(module);
  const auto names_it = [&](const ElfW(Rela) & relocation) {
    const size_t symbol = ELF64_R_SYM(relocation.r_info);
    return symbol != 0 && section.NameOf(section.symbol(symbol)) == name;
  };
  return std::ranges::any_of(section.call_relocations(), names_it) ||
         std::ranges::any_of(section.data_relocations(), names_it);
}

bool AwaitsCallToStart() {
  if (!GetVariable(format::kOutputVariable).empty()) return false;
  bool awaits = false;
  ForEachModule([&](const dl_phdr_info& module) { return awaits = Imports(module, "seep_start"); });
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
}

[[gnu::destructor]] void FinishAtLatest() { housekeeper::Finish(); }

}  // namespace
}  // namespace seep
