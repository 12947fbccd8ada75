#include "report/process/attach/available_events.h"

#include <algorithm>

#include "report/model/error.h"
#include "report/process/attach/platform/jdk_layout.h"

namespace seep {

std::string WhyUnavailable(const Target& target, Event event) {
  if (!format::NeedsJvm(event)) return "";
  if (!target.HasLibrary("libjvm.so")) return "it runs no JVM";
  const bool is_jdk8 =
      std::ranges::any_of(target.MappedFiles(), IsJvmOfJdk8, &Target::MappedFile::path);
  return std::string(is_jdk8 ? InfoOf(event).why_not_on_jdk8 : "");
}

void RequireEvents(const Target& target, EventSet events) {
  const EventSet available = EventsWhere(
      [&](const EventInfo& info) { return WhyUnavailable(target, info.event).empty(); });
  for (const Event event : ListOf(events - available)) {
    throw Error("{} does not offer {}: {}. It offers {}", target.Describe(), format::NameOf(event),
                WhyUnavailable(target, event), EventsText(available));
  }
}

}  // namespace seep
