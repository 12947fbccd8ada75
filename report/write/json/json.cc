#include "report/write/json/json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "report/model/flat_map.h"
#include "report/write/wording/difference_wording.h"
#include "report/write/wording/event_summary.h"
#include "report/write/wording/evidence_wording.h"
#include "report/write/wording/inspection_wording.h"
#include "report/write/wording/reference_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int kSchema = 1;

std::string Dump(const OrderedJson& json, int indent = -1) {
  return json.dump(indent, ' ', false, OrderedJson::error_handler_t::replace);
}

OrderedJson FrameJson(const Frame& frame) {
  return {{"function", frame.function},
          {"file", frame.file},
          {"line", frame.line},
          {"module", frame.module},
          {"kind", FrameKindKey(frame.kind)},
          {"inlined", frame.is_inlined}};
}

// Writes a document whose last value is a list of sites, which may be too long to hold as a tree.
class SiteStream {
 public:
  // `document` must end with that list, still empty.
  SiteStream(const OrderedJson& document, std::ostream& out) : out_(out) {
    const std::string text = Dump(document, 2);
    const size_t end = text.rfind(']');
    out_ << text.substr(0, end);
    ending_ = text.substr(end);
  }
  SiteStream(const SiteStream&) = delete;
  SiteStream& operator=(const SiteStream&) = delete;
  ~SiteStream() { out_ << ending_ << '\n'; }

  void Add(const OrderedJson& site, const Stack& stack) {
    std::string text = std::exchange(separator_, ",\n") + Dump(site);
    text.back() = ',';
    text += "\"stack\":[";
    for (const char* comma = ""; const Frame* frame : stack) {
      auto [known, added] = frames_.try_emplace(frame);
      if (added) known.value() = Dump(FrameJson(*frame));
      text.append(std::exchange(comma, ",")).append(known->second);
    }
    out_ << text << "]}";
  }

 private:
  std::ostream& out_;
  std::string ending_;
  const char* separator_ = "\n";
  FlatMap<const Frame*, std::string> frames_;
};

OrderedJson SharesJson(const std::vector<Share>& shares, const std::string& unit = "bytes") {
  OrderedJson list = OrderedJson::array();
  for (const Share& share : shares) {
    list.push_back({{"name", share.name}, {unit, std::llround(share.value)}});
  }
  return list;
}

std::vector<std::string> KeysOf(const std::vector<Warning>& warnings) {
  std::vector<std::string> keys;
  std::ranges::transform(warnings, std::back_inserter(keys), &Warning::key);
  return keys;
}

OrderedJson AmountJson(const Amount& amount) {
  return {{"bytes", std::llround(amount.value)},
          {"bytes_error", std::llround(amount.Error())},
          {"blocks", std::llround(amount.count)}};
}

OrderedJson SiteJson(const Site& site, const OrderedJson& details = OrderedJson::object()) {
  OrderedJson json = {{"site", site.name}, {"kind", KindKey(site.kind)}};
  json.update(AmountJson(site.amount));
  json.update(details);
  json["lines"] = SharesJson(site.lines);
  json["threads"] = SharesJson(site.threads);
  if (!site.classes.empty()) json["classes"] = SharesJson(site.classes);
  if (!site.references.empty()) json["lost_share"] = LostShare(site);
  for (const auto& [referrer, name, module, bytes] : site.references) {
    json["references"].push_back(
        {{"held_by", ReferrerKey(referrer)}, {"bytes", std::llround(bytes)}});
    if (referrer == Referrer::kGlobal)
      json["references"].back().update({{"name", name}, {"module", module}});
  }
  return json;
}

OrderedJson RangesJson(const Finding& finding) {
  OrderedJson json = OrderedJson::object();
  if (finding.usage) {
    json = {{"resident_bytes", std::llround(finding.usage->resident)},
            {"swapped_bytes", std::llround(finding.usage->swapped)},
            {"committed_bytes", std::llround(finding.usage->accessible)},
            {"reserved_bytes", std::llround(finding.usage->reserved)},
            {"mappings", std::llround(finding.usage->areas)}};
  }
  for (const MappedFile& file : finding.files) {
    json["files"].push_back(
        {{"path", file.path}, {"deleted", file.is_deleted}, {"bytes", std::llround(file.bytes)}});
  }
  for (const Census::Range& range : finding.ranges) {
    json["ranges"].push_back({{"start", fmt::format("{:#x}", range.start)},
                              {"end", fmt::format("{:#x}", range.end)},
                              {"resident_bytes", std::llround(range.resident)},
                              {"name", range.name}});
  }
  return json;
}

OrderedJson FindingsJson(const std::vector<Finding>& findings, const Verdict& verdict) {
  const Clock& clock = verdict.clock;
  OrderedJson list = OrderedJson::array();
  for (const Finding& finding : findings) {
    const double rate = std::round(finding.bytes_per_second * 1000) / 1000;
    const std::vector<std::string> reasons = ReasonSentences(finding, verdict);
    std::vector<std::string> notes = reasons;
    notes.insert(notes.end(), finding.notes.begin(), finding.notes.end());
    OrderedJson details = {
        {"bytes_per_second", clock.counts_dumps ? 0 : rate},
        {"shape", ShapeKey(finding)},
        {"held_bytes", std::llround(finding.held.value)},
        {"evidence", EvidenceKeys(finding.evidence)},
        {"reason", fmt::format("{}", fmt::join(reasons, " "))},
        {"held_by", HolderPath(finding.site)},
        {"since_seconds", clock.counts_dumps ? 0 : clock.origin + finding.since_seconds},
        {"remedy", finding.remedy},
        {"notes", notes}};
    if (finding.count)
      details.update(
          {{"count", std::llround(finding.count->number)}, {"unit", finding.count->unit}});
    if (clock.counts_dumps) details["bytes_per_dump"] = rate;
    if (!finding.suppression.empty()) details["suppression"] = finding.suppression;
    if (!finding.replicas.empty()) details["replicas"] = SharesJson(finding.replicas);
    if (!finding.processes.empty()) details["processes"] = SharesJson(finding.processes);
    details.update(RangesJson(finding));
    OrderedJson& stack = list.emplace_back(SiteJson(finding.site, details))["stack"] =
        OrderedJson::array();
    for (const Frame* frame : finding.site.stack) stack.push_back(FrameJson(*frame));
  }
  return list;
}

OrderedJson ProcessJson(const Profile& profile, double seconds) {
  const Process& process = profile.process;
  OrderedJson json = {{"pid", process.pid},
                      {"program", process.program},
                      {"title", process.title},
                      {"parent_pid", process.parent_pid},
                      {"command_line", process.command_line},
                      {"start_unix_seconds", process.start_unix_seconds},
                      {"recorded_seconds", profile.clock().counts_dumps ? 0 : seconds},
                      {"allocator", process.allocator},
                      {"runtime", process.runtime},
                      {"began_late", process.began_late}};
  if (process.termination && process.termination->signal != 0)
    json["signal"] = process.termination->signal;
  if (process.termination && process.termination->signal == 0) {
    json["exit_status"] = process.termination->exit_status;
  }
  return json;
}

OrderedJson HeadroomJson(const Headroom& headroom) {
  OrderedJson json = {{"limit", std::llround(headroom.limit)},
                      {"used", std::llround(headroom.used)}};
  if (headroom.seconds_left) json["seconds_left"] = *headroom.seconds_left;
  return json;
}

OrderedJson MemoryJson(const Ledger& ledger, const Clock& clock) {
  OrderedJson json = {{"rss", ledger.last().resident},
                      {"parts", OrderedJson::object()},
                      {"unmeasured", OrderedJson::array()}};
  OrderedJson history = {{"seconds", OrderedJson::array()}, {"rss", OrderedJson::array()}};
  for (const Breakdown& breakdown : ledger.history) {
    history["seconds"].push_back(clock.origin + breakdown.seconds);
    history["rss"].push_back(breakdown.resident);
  }
  for (size_t index = 0; index < Breakdown::kPartCount; ++index) {
    using enum Breakdown::Part;
    const auto part = static_cast<Breakdown::Part>(index);
    const std::string key(PartKey(part));
    json["parts"][key] = ledger.last().parts[part];
    const bool is_estimated =
        part == kMallocLive || part == kMappedFiles || part == kSeep || part == kUnexplained;
    if (!ledger.is_measured && (!is_estimated || ledger.history.empty()))
      json["unmeasured"].push_back(key);
    OrderedJson& values = history["parts"][key] = OrderedJson::array();
    for (const Breakdown& breakdown : ledger.history) values.push_back(breakdown.parts[part]);
  }
  if (!ledger.is_measured) return json;
  json["swap"] = std::llround(ledger.swapped);
  json["memory_files"] = std::llround(ledger.memory_files);
  json["huge_pages"]["reserved"] = std::llround(ledger.hugetlb);
  if (ledger.transparent_huge)
    json["huge_pages"]["transparent"] = std::llround(*ledger.transparent_huge);
  if (ledger.memory_limit) json["cgroup"] = HeadroomJson(*ledger.memory_limit);
  if (ledger.limit_throttles) json["cgroup"]["throttles"] = true;
  if (ledger.mapping_limit) json["mappings"] = HeadroomJson(*ledger.mapping_limit);
  json["history"] = history;
  return json;
}

OrderedJson GroupJson(const Inspection& inspection, const BlockGroup& group,
                      const LikelySite* likely) {
  const Holding* held = group.LargestHeld();
  OrderedJson json = {
      {"what", WhatText(group)},
      {"kind", group.IsInMalloc()                             ? "malloc"
               : group.form == BlockGroup::Form::kMappedFiles ? "file"
                                                              : "metaspace"},
      {"bytes", std::llround(group.bytes())},
      {"blocks", std::llround(group.Sum(&Holding::blocks))},
      {"count", std::llround(group.Sum(&Holding::count))},
      {"resident_bytes", std::llround(group.resident)},
      {"lost_bytes", std::llround(group.BytesFrom(Holder::Root::kLost))},
      {"garbage_bytes", std::llround(group.BytesFrom(Holder::Root::kGarbage))},
      {"held_by", held != nullptr ? held->holder.path : std::vector<std::string>()}};
  if (likely != nullptr) json["site"] = likely->site;
  for (const Holding& holding : group.holdings) {
    json["holders"].push_back({{"root", RootKey(holding.holder.root)},
                               {"path", holding.holder.path},
                               {"bytes", std::llround(holding.bytes)},
                               {"count", std::llround(holding.count)}});
  }
  for (const auto& [index, bytes] : group.processes)
    json["processes"].push_back(
        {{"pid", inspection.processes[index].pid}, {"bytes", std::llround(bytes)}});
  if (!group.examples.empty()) json["examples"] = ExampleTexts(group);
  return json;
}

OrderedJson InspectionJson(const Inspection& inspection) {
  OrderedJson json = {{"source", inspection.is_of_core ? "core" : "process"},
                      {"unix_seconds", inspection.unix_seconds},
                      {"duration_seconds", inspection.duration},
                      {"allocators", inspection.allocators},
                      {"in_use_bytes", std::llround(inspection.in_use)},
                      {"lost_bytes", std::llround(inspection.BytesFrom(Holder::Root::kLost))},
                      {"unread_bytes", std::llround(inspection.unread)}};
  for (const auto& [size, in_use, free] : inspection.size_classes) {
    json["size_classes"].push_back({{"size", std::llround(size)},
                                    {"in_use_bytes", std::llround(in_use)},
                                    {"free_bytes", std::llround(free)}});
  }
  for (const auto& [pid, name, resident, own, in_use] : inspection.processes) {
    json["processes"].push_back({{"pid", pid},
                                 {"name", name},
                                 {"rss", std::llround(resident)},
                                 {"own_rss", std::llround(own)},
                                 {"in_use_bytes", std::llround(in_use)}});
  }
  for (const auto& [category, bytes] : inspection.tracked)
    json["native_memory_tracking"][category] = std::llround(bytes);
  return json;
}

OrderedJson ViewJson(const View& view, const Clock& clock) {
  OrderedJson json = {{"name", ViewKey(view.kind)},
                      {"seconds", clock.counts_dumps ? 0 : clock.origin + view.seconds}};
  json.update(AmountJson(view.total));
  json["sites"] = OrderedJson::array();
  return json;
}

OrderedJson LiveEventJson(const View& view) {
  OrderedJson json = AmountJson(view.total);
  json["classes"] = SharesJson(SummarizeEvent(view).classes);
  json["sites"] = OrderedJson::array();
  for (const Site& site : view.sites) json["sites"].push_back(SiteJson(site));
  return json;
}

OrderedJson DeadlocksJson(const View& view) {
  OrderedJson deadlocks = OrderedJson::array();
  for (const std::vector<View::Entry>& cycle : view.deadlocks) {
    OrderedJson& threads = deadlocks.emplace_back(OrderedJson::array());
    for (const View::Entry& entry : cycle) {
      OrderedJson stack = OrderedJson::array();
      for (const Frame* frame : std::span(*entry.stack).subspan(1))
        stack.push_back(FrameJson(*frame));
      threads.push_back({{"thread", entry.thread},
                         {"waits_for", entry.stack->at(0)->function},
                         {"stack", stack}});
    }
  }
  return deadlocks;
}

OrderedJson CumulativeEventJson(const View& view) {
  const EventInfo& event = InfoOf(view.event);
  const std::string unit(UnitName(event.unit));
  const std::string count = fmt::format("{}s", event.noun);
  const EventSummary summary = SummarizeEvent(view);
  OrderedJson json = {
      {unit, std::llround(view.total.value)},
      {count, std::llround(view.total.count)},
      {"stacks",
       {{"complete_share", summary.complete_share}, {"gaps", SharesJson(summary.gaps, unit)}}},
      {"threads", SharesJson(summary.threads, unit)},
      {"sites", OrderedJson::array()},
      {"functions", OrderedJson::array()}};
  if (summary.complete_java_share)
    json["stacks"]["complete_java_share"] = *summary.complete_java_share;
  if (view.process_nanos > 0) json["process_nanoseconds"] = std::llround(view.process_nanos);
  const char* leaves = event.leaf_noun == "state" ? "states" : "classes";
  if (!event.leaf_noun.empty()) json[leaves] = SharesJson(summary.classes, unit);
  if (view.event == Event::kLock) json["deadlocks"] = DeadlocksJson(view);
  for (const Site& site : view.sites) {
    json["sites"].push_back({{"site", site.name},
                             {unit, std::llround(site.amount.value)},
                             {count, std::llround(site.amount.count)}});
    if (!event.leaf_noun.empty()) json["sites"].back()[leaves] = SharesJson(site.classes, unit);
  }
  for (const auto& [frame, own, in_all] : summary.functions) {
    OrderedJson& function = json["functions"].emplace_back(FrameJson(*frame));
    function["self_" + unit] = std::llround(own);
    function["total_" + unit] = std::llround(in_all);
  }
  return json;
}

OrderedJson ReplicaJson(const Replica& replica) {
  return {{"file", replica.profile->path},
          {"verdict", ConclusionKey(replica.verdict.conclusion)},
          {"process", ProcessJson(*replica.profile, replica.verdict.seconds)},
          {"rss", std::llround(replica.resident)},
          {"own_rss", replica.lasts ? replica.verdict.memory.last().resident : 0},
          {"suspect_bytes", std::llround(replica.LeakedBytes())}};
}

OrderedJson ChangeJson(const Change& change) {
  const std::string unit(UnitName(change.unit()));
  const EventInfo* event = EventOfKind(change.kind);
  return {{unit, std::llround(change.bytes())},
          {unit + "_error", std::llround(change.Error())},
          {"within_error", change.IsWithinError()},
          {event != nullptr ? fmt::format("{}s", event->noun) : "blocks",
           std::llround(change.blocks())},
          {unit + "_before", std::llround(change.before.value)},
          {unit + "_after", std::llround(change.after.value)}};
}

OrderedJson SideJson(const Difference::Side& side) {
  OrderedJson memory = MemoryJson(side.memory, side.profile.clock());
  memory.erase("history");
  return {{"file", side.profile.path},
          {"process", ProcessJson(side.profile, side.seconds)},
          {"memory", memory}};
}

}  // namespace

void WriteJson(const Difference& difference, std::ostream& out) {
  OrderedJson json = {{"schema", kSchema},
                      {"event", format::NameOf(difference.event)},
                      {"before", SideJson(difference.before)},
                      {"after", SideJson(difference.after)},
                      {"total", ChangeJson(difference.total)}};
  if (HasLedgers(difference)) {
    const Breakdown before = difference.before.memory.last();
    const Breakdown after = difference.after.memory.last();
    json["memory"]["rss"] = after.resident - before.resident;
    for (size_t part = 0; part < Breakdown::kPartCount; ++part) {
      json["memory"]["parts"][std::string(PartKey(static_cast<Breakdown::Part>(part)))] =
          after.parts[part] - before.parts[part];
    }
  }
  json["warnings"] = TextsOf(difference.warnings);
  json["warning_keys"] = KeysOf(difference.warnings);
  json["changes"] = OrderedJson::array();
  SiteStream changes(json, out);
  for (const Change& site : difference.sites) {
    OrderedJson change{
        {"site", site.site}, {"kind", KindKey(site.kind)}, {"status", StatusKey(site)}};
    change.update(ChangeJson(site));
    changes.Add(change, *site.stack);
  }
}

void WriteJson(const Report& report, std::ostream& out) {
  const Profile& profile = report.profile;
  const Verdict& verdict = report.verdict;
  const Clock& clock = verdict.clock;
  OrderedJson json = {{"schema", kSchema},
                      {"verdict", ConclusionKey(verdict.conclusion)},
                      {"process", ProcessJson(profile, verdict.seconds)},
                      {"suspects", FindingsJson(verdict.suspects, verdict)},
                      {"undecided", FindingsJson(verdict.undecided, verdict)},
                      {"steady", FindingsJson(verdict.steady, verdict)},
                      {"suppressed", FindingsJson(verdict.suppressed, verdict)},
                      {"smallest_leak_bytes", std::llround(verdict.smallest_leak)},
                      {"filtered_leaks", verdict.filtered_leaks},
                      {"memory", MemoryJson(verdict.memory, clock)},
                      {"stacks", {{"complete_share", verdict.complete_share}}},
                      {"marks", OrderedJson::array()},
                      {"warnings", TextsOf(verdict.warnings)},
                      {"warning_keys", KeysOf(verdict.warnings)}};
  if (verdict.complete_java_share)
    json["stacks"]["complete_java_share"] = *verdict.complete_java_share;
  for (const Mark& mark : profile.marks) {
    json["marks"].push_back({{"name", mark.name}, {"seconds", clock.origin + mark.seconds}});
  }
  if (const Scan* scan = profile.LastScan()) {
    json["scan"] = {{"seconds", clock.origin + scan->seconds},
                    {"duration_seconds", scan->duration},
                    {"bytes", std::llround(scan->bytes)},
                    {"swapped_bytes", std::llround(scan->swapped_bytes)},
                    {"automatic", scan->is_automatic}};
  }
  if (report.ShowsInspection()) {
    json["inspection"] = InspectionJson(*profile.inspection);
    json["groups"] = OrderedJson::array();
    for (size_t index = 0; const BlockGroup& group : profile.inspection->groups)
      json["groups"].push_back(
          GroupJson(*profile.inspection, group, LikelySiteOf(verdict, index++)));
  }
  if (profile.snapshot_reason) json["snapshot"] = *profile.snapshot_reason;
  if (profile.import)
    json["source"] = {{"kind", profile.import->noun}, {"files", profile.import->files}};
  if (profile.time_range)
    json["range"] = {{"from", profile.time_range->from}, {"to", profile.time_range->to}};
  for (const Replica& replica : report.replicas) json["replicas"].push_back(ReplicaJson(replica));
  for (const auto& [pid, name, first, last, seconds] : profile.children.grown) {
    json["grown_children"].push_back({{"pid", pid},
                                      {"name", name},
                                      {"bytes", std::llround(last - first)},
                                      {"private_bytes", std::llround(last)},
                                      {"seconds", seconds}});
  }
  json["events"] = OrderedJson::array();
  for (const Event event : ListOf(verdict.events)) json["events"].push_back(format::NameOf(event));
  for (const View& view : report.event_views) {
    json[std::string(format::NameOf(view.event))] =
        StaysLive(view.event) ? LiveEventJson(view) : CumulativeEventJson(view);
  }
  json["view"] = ViewJson(report.view(), clock);
  SiteStream sites(json, out);
  for (const Site& site : report.view().sites) sites.Add(SiteJson(site), site.stack);
}

}  // namespace seep
