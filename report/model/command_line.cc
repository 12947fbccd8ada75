#include "report/model/command_line.h"

#include <cstdlib>

#include "interpose/format/command_line.h"
#include "interpose/format/environment.h"

namespace seep {

std::vector<std::string> SafeCommandLine(std::vector<std::string> words) {
  const char* wants_all = std::getenv(format::kCommandLineVariable);
  if (wants_all != nullptr && format::ParseSwitch(wants_all) == true) return words;
  std::vector<std::string> safe;
  format::ArgumentFilter filter;
  for (const std::string& word : words) {
    const auto [kept, has_hidden_rest] = filter.Next(word);
    safe.emplace_back(kept).append(has_hidden_rest ? format::kHidden : "");
  }
  return safe;
}

}  // namespace seep
