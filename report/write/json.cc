#include <cmath>
#include <nlohmann/json.hpp>

#include "report/write/wording.h"
#include "report/write/writers.h"

namespace seep {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

Json StackJson(const Stack& stack) {
  Json frames = Json::array();
  for (const Frame* frame : stack) {
    frames.push_back({{"function", frame->function},
                      {"file", frame->file},
                      {"line", frame->line},
                      {"module", frame->module},
                      {"kind", FrameKindKey(frame->kind)},
                      {"inlined", frame->is_inlined}});
  }
  return frames;
}

Json SharesJson(const std::vector<Share>& shares) {
  Json list = Json::array();
  for (const Share& share : shares) {
    list.push_back({{"name", share.name}, {"bytes", std::llround(share.bytes)}});
  }
  return list;
}

Json AmountJson(const Amount& amount) {
  return {{"bytes", std::llround(amount.bytes)},
          {"bytes_error", std::llround(amount.Error())},
          {"blocks", std::llround(amount.blocks)}};
}

Json SiteJson(const Site& site, const Json& details = Json::object()) {
  Json json = {{"site", site.name}, {"kind", "malloc"}};
  json.update(AmountJson(site.amount));
  json.update(details);
  json["lines"] = SharesJson(site.lines);
  json["threads"] = SharesJson(site.threads);
  json["stack"] = StackJson(site.stack);
  return json;
}

Json FindingsJson(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back(SiteJson(
        finding.site, {{"bytes_per_second", std::round(finding.bytes_per_second * 1000) / 1000},
                       {"shape", ShapeKey(finding.shape)},
                       {"since_seconds", finding.since_seconds},
                       {"remedy", finding.remedy},
                       {"notes", finding.notes}}));
  }
  return list;
}

Json ProcessJson(const Process& process, double seconds) {
  Json json = {{"pid", process.pid},
               {"program", process.program},
               {"command_line", process.command_line},
               {"start_unix_seconds", process.start_unix_seconds},
               {"recorded_seconds", seconds},
               {"allocator", process.allocator},
               {"runtime", process.runtime}};
  if (process.outcome && process.outcome->signal != 0) json["signal"] = process.outcome->signal;
  if (process.outcome && process.outcome->signal == 0) {
    json["exit_status"] = process.outcome->exit_status;
  }
  return json;
}

Json MemoryJson(const ResidentMemory& memory) {
  Json parts = Json::object();
  for (const ResidentMemory::Part& part : memory.parts) parts[part.key] = part.last;
  Json unmeasured = Json::array();
  for (const char* key : {"allocator_retained", "java_heap"}) {
    if (parts.emplace(key, 0).second) unmeasured.push_back(key);
  }
  return {{"rss", memory.last}, {"parts", parts}, {"unmeasured", unmeasured}};
}

Json ViewJson(const View& view) {
  Json json = {{"name", ViewKey(view.kind)}, {"seconds", view.seconds}};
  json.update(AmountJson(view.total));
  Json& sites = json["sites"] = Json::array();
  for (const Site& site : view.sites) sites.push_back(SiteJson(site));
  return json;
}

}  // namespace

void WriteJson(const Report& report, std::ostream& out) {
  const Verdict& verdict = report.verdict;
  Json stacks = {{"complete_share", verdict.complete_share}};
  if (verdict.complete_java_share) stacks["complete_java_share"] = *verdict.complete_java_share;
  const Json json = {{"schema", kSchema},
                     {"verdict", ConclusionKey(verdict.conclusion)},
                     {"process", ProcessJson(report.profile.process, verdict.seconds)},
                     {"suspects", FindingsJson(verdict.suspects)},
                     {"undecided", FindingsJson(verdict.undecided)},
                     {"steady", FindingsJson(verdict.steady)},
                     {"memory", MemoryJson(verdict.memory)},
                     {"stacks", stacks},
                     {"warnings", verdict.warnings},
                     {"view", ViewJson(report.views.at(report.chosen))}};
  out << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace seep
