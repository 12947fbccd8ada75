#include "report/write/text/inspection_text.h"

#include <fmt/format.h>

#include "report/model/units.h"
#include "report/write/wording/inspection_wording.h"

namespace seep {

std::vector<std::string> GroupLines(const Report& report) {
  std::vector<std::string> lines;
  for (const GroupRow& row : GroupRows(report)) {
    lines.push_back(fmt::format("  {:<10}{}", row.size, row.title));
    for (const auto& [label, text] : row.details)
      lines.push_back(fmt::format("    {:<10}{}", label, text));
  }
  return lines;
}

std::vector<std::string> MemberLines(const Inspection& inspection) {
  constexpr size_t kMostRows = 20;
  std::vector<Inspection::Member> members = inspection.processes;
  if (members.empty()) return {};
  std::ranges::stable_sort(members, std::greater{}, &Inspection::Member::own);
  constexpr const char* kRow = "  {:>9}  {:>9}  {:>9}  {}";
  std::vector<std::string> lines{"", "Processes",
                                 fmt::format(kRow, "PSS", "RSS", "malloc", "process")};
  members.resize(std::min(members.size(), kMostRows));
  for (const auto& [pid, name, resident, own, in_use] : members) {
    lines.push_back(fmt::format(kRow, FormatBytes(own), FormatBytes(resident), FormatBytes(in_use),
                                fmt::format("{} (pid {})", name, pid)));
  }
  if (const size_t rest = inspection.processes.size() - members.size(); rest > 0)
    lines.push_back(fmt::format("  and {} smaller ones", rest));
  return lines;
}

std::vector<std::string> AllocatorLines(const Inspection& inspection) {
  constexpr size_t kMostRows = 8;
  std::vector<std::string> lines;
  std::vector<Inspection::SizeClass> classes = inspection.size_classes;
  std::ranges::stable_sort(classes, std::greater{}, [](const Inspection::SizeClass& each) {
    return each.in_use + each.free;
  });
  classes.resize(std::min(classes.size(), kMostRows));
  if (!classes.empty())
    lines = {"", fmt::format("{:<25}{:>10}{:>12}", "Largest size classes", "in use", "free")};
  for (const auto& [size, in_use, free] : classes) {
    lines.push_back(fmt::format("  {:<23}{:>10}{:>12}", FormatBytes(size), FormatBytes(in_use),
                                FormatBytes(free)));
  }
  const std::span tracked(inspection.tracked);
  if (!tracked.empty()) lines.insert(lines.end(), {"", "malloc, by Native Memory Tracking"});
  for (const auto& [category, bytes] : tracked.first(std::min(tracked.size(), kMostRows)))
    lines.push_back(fmt::format("  {:<23}{:>10}", category, FormatBytes(bytes)));
  return lines;
}

}  // namespace seep
