#include "interpose/library/load.h"

#include <algorithm>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/environment.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "interpose/gperftools/profilers.h"
#include "interpose/hooks/coverage.h"
#include "interpose/hooks/exports.h"
#include "interpose/hooks/platform/return_from_main.h"
#include "interpose/pool_hooks/pool_hooks.h"
#include "interpose/session/lifecycle.h"

namespace seep {
namespace {

// gperftools' functions count only if the real library is absent, so that they are bound to seep.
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

}  // namespace

void OnLoad(std::span<char*> arguments) {
  if (!HasSupportedLibc()) return;  // the hooks then only pass their calls on
  LearnThreadLayout();
  const bool is_preloaded = coverage::IsAheadOfLibc();
  lifecycle::Load(arguments, is_preloaded);
  {
    const ReentryGuard guard;
    coverage::Install();
    pool_hooks::Install();
    if (is_preloaded) {
      WithdrawUnbackedExports();
      lifecycle::WatchMainThread();
      FinishWhenMainReturns();
    }
  }

  const bool is_asked_for =
      GetVariable("LD_PRELOAD").find(format::kLibraryName) != std::string_view::npos;
  if (is_asked_for || (is_preloaded && !HasGainedPrivileges() && !AwaitsCallToStart())) {
    lifecycle::BeginAtLaunch();
  } else {
    lifecycle::AwaitCall();
  }
  gperftools::Begin(is_preloaded);
}

void OnUnload() {
  lifecycle::Finish();
  gperftools::EndAtExit();
}

}  // namespace seep
