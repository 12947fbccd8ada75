#include "report/model/warning.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "report/model/units.h"

namespace seep {
namespace {

constexpr size_t kMostAlike = 4;

// Warnings about binaries are alike if they say the same of each. Others are if they have one key.
std::pair<std::string, std::string> LikenessOf(const Warning& warning) {
  const size_t at = warning.module.empty() ? std::string::npos : warning.text.find(warning.module);
  if (at == std::string::npos) return {warning.key, ""};
  return {warning.key, warning.text.substr(at + warning.module.size())};
}

}  // namespace

void CountRepeats(std::vector<Warning>& warnings) {
  std::set<std::string> texts;
  std::erase_if(warnings,
                [&](const Warning& warning) { return !texts.insert(warning.text).second; });
  std::map<std::pair<std::string, std::string>, std::vector<const Warning*>> groups;
  for (const Warning& warning : warnings) groups[LikenessOf(warning)].push_back(&warning);

  std::vector<Warning> kept;
  for (const Warning& warning : warnings) {
    const auto& [likeness, alike] = *groups.find(LikenessOf(warning));
    if (alike.size() > kMostAlike && alike[0] != &warning) continue;
    Warning& shown = kept.emplace_back(warning);
    if (alike.size() <= kMostAlike) continue;
    const std::string others = FormatCount(static_cast<double>(alike.size() - 1));
    shown.text += likeness.second.empty()
                      ? fmt::format(" There are {} more warnings like this one.", others)
                      : fmt::format(" The same holds for {} more files, such as {}.", others,
                                    alike[1]->module);
  }
  warnings = std::move(kept);
}

}  // namespace seep
