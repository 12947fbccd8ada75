#include "report/write/wording/inspection_wording.h"

#include <fmt/format.h>

#include "report/model/units.h"
#include "report/write/wording/headline.h"

namespace seep {
namespace {

using GroupForm = BlockGroup::Form;

constexpr size_t kMostGroupRows = 12;
constexpr size_t kMostHolderRows = 3;
constexpr double kLeastShownShare = 0.01;

std::string SizesText(const BlockGroup& group) {
  const std::string smallest = FormatBytes(group.smallest);
  const std::string largest = FormatBytes(group.largest);
  return group.HasOneSize() || smallest == largest ? smallest : smallest + " to " + largest;
}

std::string TitleOf(const BlockGroup& group) {
  const double count = group.Sum(&Holding::count);
  const double blocks = group.Sum(&Holding::blocks);
  std::string things = FormatCount(count) + " " + (count == 1 ? group.name : GroupName(group));
  switch (group.form) {
    case GroupForm::kUntyped:
      return fmt::format("{} of {}, {}", FormatCount(blocks, "block"), SizesText(group),
                         group.name);
    case GroupForm::kType:
      return fmt::format("{} of {}", things, SizesText(group));
    case GroupForm::kStructure:
      if (count == 0)
        return fmt::format("{} of {}", FormatCount(blocks, "block"), GroupName(group));
      return count == blocks ? things : things + ", in " + FormatCount(blocks, "block");
    case GroupForm::kMappedFiles:
      return things;
    case GroupForm::kClassLoaders:
      return fmt::format("{} {}, with {} {} in metaspace", FormatCount(count), group.name,
                         FormatCount(blocks), blocks == 1 ? "class" : "classes");
  }
  return {};
}

void AddHolders(const BlockGroup& group, std::vector<Detail>& details) {
  const double bytes = group.bytes();
  double rest = bytes;
  double garbage = group.BytesFrom(Holder::Root::kGarbage);
  double lost = group.BytesFrom(Holder::Root::kLost);
  for (size_t shown = 0; const Holding& holding : group.holdings) {
    if (shown == kMostHolderRows || (shown > 0 && holding.bytes < kLeastShownShare * bytes)) break;
    ++shown;
    rest -= holding.bytes;
    if (holding.holder.root == Holder::Root::kGarbage) garbage -= holding.bytes;
    if (holding.holder.root == Holder::Root::kLost) lost -= holding.bytes;
    const Holder& holder = holding.holder;
    const std::string share =
        holding.bytes >= (1 - kLeastShownShare) * bytes ? "" : FormatBytes(holding.bytes) + ": ";
    if (holder.root != Holder::Root::kLost) {
      details.push_back({"held by", share + HolderText(holder)});
    } else {
      details.push_back({"lost", share + LostHolderText(holder)});
    }
  }
  const auto add_rest = [&](const char* label, double part, const char* text) {
    if (part >= kLeastShownShare * bytes && part > 0)
      details.push_back({label, FormatBytes(part) + text});
  };
  add_rest("held by", rest - garbage - lost, ": other holders");
  add_rest("held by", garbage, ": other garbage that awaits a collection");
  add_rest("lost", lost, " more");
}

// Bytes that are not plain text become escapes, so that what is shown is unambiguous.
std::string Quoted(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
    text += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return text + '"';
}

void AddProcesses(const Inspection& inspection, const BlockGroup& group,
                  std::vector<Detail>& details) {
  for (size_t at = 0; at < std::min(group.processes.size(), kMostHolderRows); ++at) {
    const auto& [index, bytes] = group.processes[at];
    const Inspection::Member& member = inspection.processes[index];
    details.push_back(
        {at == 0 ? "in" : "",
         fmt::format("{}{} (pid {})", group.processes.size() > 1 ? FormatBytes(bytes) + ": " : "",
                     member.name, member.pid)});
  }
  if (group.processes.size() > kMostHolderRows)
    details.push_back({"", fmt::format("and {} more", group.processes.size() - kMostHolderRows)});
}

GroupRow RowOf(const Inspection& inspection, const BlockGroup& group, const LikelySite* likely) {
  GroupRow row{FormatBytes(group.bytes()), TitleOf(group)};
  AddHolders(group, row.details);
  AddProcesses(inspection, group, row.details);
  if (likely != nullptr) {
    row.details.push_back({"from", fmt::format("likely {}, which added about {} while seep watched",
                                               likely->site, FormatBytes(likely->newer_bytes))});
  }
  if (group.resident < 0.9 * group.bytes())
    row.details.push_back({"resident", FormatBytes(group.resident)});
  for (const std::string& example : ExampleTexts(group))
    row.details.push_back({"example", example});
  return row;
}

}  // namespace

std::vector<std::string> ExampleTexts(const BlockGroup& group) {
  std::vector<std::string> texts;
  std::ranges::transform(group.examples, std::back_inserter(texts), Quoted);
  return texts;
}

std::string InspectionHeadline(const Profile& profile) {
  const Inspection& inspection = *profile.inspection;
  if (const size_t count = inspection.processes.size(); count > 1) {
    return fmt::format("{} and {} more {} have {} resident, with shared pages counted once.",
                       ProcessName(profile.process), count - 1,
                       count == 2 ? "process" : "processes",
                       FormatBytes(static_cast<double>(inspection.memory.resident)));
  }
  return fmt::format(
      fmt::runtime(inspection.is_of_core
                       ? "The core file of {} holds {}, without pages of zeroes and of files."
                       : "{} has {} resident."),
      ProcessName(profile.process), FormatBytes(static_cast<double>(inspection.memory.resident)));
}

std::string HeapText(const Inspection& inspection) {
  if (inspection.allocators.empty()) return "seep found no heap that it can read.";
  const double lost = inspection.BytesFrom(Holder::Root::kLost);
  return fmt::format(
      "malloc has {} in use{}, and keeps {} free.", FormatBytes(inspection.in_use),
      lost >= kLeastShownShare * inspection.in_use && lost > 0
          ? ", of which " + FormatBytes(lost) + " is lost"
          : "",
      FormatBytes(static_cast<double>(inspection.memory.parts[Breakdown::kAllocatorRetained])));
}

std::string_view RootKey(Holder::Root root) {
  constexpr std::array<std::string_view, 7> kKeys = {"nothing", "global",  "thread", "mapping",
                                                     "java",    "garbage", "unknown"};
  return kKeys[static_cast<size_t>(root)];
}

std::string HolderText(const Holder& holder) {
  const bool is_variable =
      holder.root == Holder::Root::kGlobal && holder.path[0].find(' ') == std::string::npos;
  return (is_variable && holder.path[0] != "others" ? "the global " : "") + PathText(holder);
}

std::string LostHolderText(const Holder& holder) {
  return holder.path.empty() ? "nothing in use points to it"
                             : "only lost objects point to it: " + PathText(holder);
}

std::string WhatText(const BlockGroup& group) {
  return group.form == GroupForm::kUntyped
             ? fmt::format("blocks of {}, {}", SizesText(group), group.name)
             : GroupName(group);
}

const LikelySite* LikelySiteOf(const Verdict& verdict, size_t group) {
  const auto found = std::ranges::find(verdict.likely_sites, group, &LikelySite::group);
  return found == verdict.likely_sites.end() ? nullptr : &*found;
}

std::vector<GroupRow> GroupRows(const Report& report) {
  if (!report.ShowsInspection()) return {};
  const Inspection& inspection = *report.profile.inspection;
  std::vector<GroupRow> rows;
  double rest = 0;
  for (size_t index = 0; index < inspection.groups.size(); ++index) {
    const BlockGroup& group = inspection.groups[index];
    if (rows.size() < kMostGroupRows && group.bytes() >= kLeastShownShare * inspection.in_use) {
      rows.push_back(RowOf(inspection, group, LikelySiteOf(report.verdict, index)));
    } else {
      rest += group.bytes();
    }
  }
  if (rest > 0) rows.push_back({FormatBytes(rest), "in smaller groups"});
  return rows;
}

}  // namespace seep
