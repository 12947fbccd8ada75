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
  return event == Event::kAlloc && is_jdk8
             ? "JDK 8 has no sampled allocation events, which came with JDK 11"
             : "";
}

void RequireEvents(const Target& target, EventSet events) {
  EventSet offered;
  for (const Event event : format::kEvents) {
    if (WhyUnavailable(target, event).empty()) offered.Add(event);
  }
  for (const Event event : format::kEvents) {
    if (!events.Has(event) || offered.Has(event)) continue;
    throw Error("{} does not offer {}: {}. It offers {}", target.Describe(), format::NameOf(event),
                WhyUnavailable(target, event), EventsText(offered));
  }
}

}  // namespace seep
