#include "report/process/attach/available_events.h"

#include <unistd.h>

#include <algorithm>

#include "interpose/platform/perf_events.h"
#include "report/model/error.h"
#include "report/process/attach/platform/jdk_layout.h"

namespace seep {

std::string WhyUnavailable(const std::optional<Target>& target, Event event) {
  if (const auto& counter = InfoOf(event).counter) {
    // An attached guest does not know its filter. One that seems to be the tool's own is tried
    // here.
    const Target::Status own = Target(getpid()).ReadStatus();
    const Target::Status status = target ? target->ReadStatus() : own;
    if (status.seccomp_mode != 0 &&
        (status.seccomp_mode != own.seccomp_mode || status.seccomp_filters != own.seccomp_filters))
      return "its seccomp filter may kill it for perf_event_open. Run seep in its container, or "
             "start it with seep run";
    perf::Request request{*counter};
    return std::string(perf::Probe(request));
  }
  if (!target || !format::NeedsJvm(event)) return "";
  if (!target->HasLibrary("libjvm.so")) return "it runs no JVM";
  const bool is_jdk8 =
      std::ranges::any_of(target->MappedFiles(), IsJvmOfJdk8, &Target::MappedFile::path);
  return std::string(is_jdk8 ? InfoOf(event).why_not_on_jdk8 : "");
}

void RequireEvents(const std::optional<Target>& target, EventSet events) {
  for (const Event event : ListOf(events)) {
    if (const std::string why = WhyUnavailable(target, event); !why.empty()) {
      throw Error("{} does not offer {}: {}. seep list shows what it offers",
                  target ? target->Describe() : "this machine", format::NameOf(event), why);
    }
  }
}

}  // namespace seep
