#include <fmt/format.h>

#include <iostream>
#include <map>
#include <optional>

#include "report/commands/commands.h"
#include "report/model/escaping.h"
#include "report/process/attach/available_events.h"

namespace seep {

int ListCommand(const ListOptions& options) {
  std::optional<Target> target;
  if (!options.process.empty()) {
    target = FindTarget(options.process);
    target->CheckAccess();
    std::cout << Printable(target->Describe()) << " offers:\n";
  }
  std::map<std::string, EventSet> absent;
  for (const Event event : ListOf(AllEvents())) {
    if (const std::string why = WhyUnavailable(target, event); why.empty()) {
      std::cout << fmt::format("  {:<23}{}\n", format::NameOf(event), InfoOf(event).description);
    } else {
      absent[why].Add(event);
    }
  }
  for (const auto& [why, events] : absent)
    std::cout << fmt::format("Not {}: {}.\n", EventsText(events, " or "), why);
  return 0;
}

}  // namespace seep
