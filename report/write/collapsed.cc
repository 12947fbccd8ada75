#include <algorithm>
#include <cmath>
#include <map>

#include "report/write/wording.h"
#include "report/write/writers.h"

namespace seep {

void WriteCollapsed(const Report& report, std::ostream& out) {
  std::map<const Frame*, std::string> names;
  std::map<std::string, double> lines;  // stacks that differ only in their line numbers add up
  for (const auto& [stack, amount] : report.views.at(report.chosen).stacks) {
    std::string line;
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      const auto [name, added] = names.try_emplace(*frame);
      if (added) {
        name->second = Printable((*frame)->function);
        std::ranges::replace(name->second, ';', '|');  // the format has no escapes
      }
      line += (line.empty() ? "" : ";") + name->second;
    }
    lines[line] += amount.bytes;
  }
  for (const auto& [line, bytes] : lines) out << line << ' ' << std::llround(bytes) << '\n';
}

}  // namespace seep
