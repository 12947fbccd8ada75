#include <fmt/format.h>

#include <iostream>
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
  std::string absent;
  for (const Event event : format::kEvents) {
    if (const std::string why = target ? WhyUnavailable(*target, event) : ""; why.empty()) {
      std::cout << fmt::format("  {:<8}{}\n", format::NameOf(event), InfoOf(event).description);
    } else {
      absent += fmt::format("Not {}: {}.\n", format::NameOf(event), why);
    }
  }
  std::cout << absent;
  return 0;
}

}  // namespace seep
