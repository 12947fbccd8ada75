#include "report/analyze/run_layout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

namespace seep {
namespace {

// The processes of a service stop one after the other. Those that stop within this share of the run
// before its end count as there at the end.
constexpr double kShutdownShare = 0.1;
constexpr double kLongestShutdown = 60;

bool IsFirst(const Profile& profile) { return profile.process.origin == Process::Origin::kFirst; }

double StartOf(const Profile& profile) { return profile.process.start_unix_seconds; }

// A first process has several recordings if it has called exec, and the last one leads.
void PutLeaderFirst(std::vector<Profile>& run) {
  std::ranges::stable_sort(run, {}, [](const Profile& profile) {
    const Process& process = profile.process;
    return std::tuple(!process.leads_run, !IsFirst(profile),
                      IsFirst(profile) ? -process.start_unix_seconds : process.start_unix_seconds);
  });
}

// A forked process without a sample, as in earlier formats, is taken to have its relatives' pages.
Sharing::Pages PagesOf(const Profile& profile, Census::Holder holder) {
  if (profile.sharing)
    return holder == Census::kFiles ? profile.sharing->files : profile.sharing->shared_memory;
  if (profile.process.origin != Process::Origin::kForked || profile.ticks.empty()) return {};
  if (!profile.censuses.empty()) return {profile.censuses.back().held[holder]};
  return {holder == Census::kFiles ? static_cast<double>(profile.ticks.back().resident_file_bytes)
                                   : 0};
}

// Divides each page among the present processes that have it, by the samples at their coarsest
// level. Returns the bytes that others stand for, for each process that is asked about.
std::vector<double> DividePages(std::span<const Sharing::Pages> samples,
                                const std::vector<bool>& is_present,
                                const std::vector<bool>& is_asked) {
  constexpr uint32_t kLevelMask = (1 << format::kLevelBits) - 1;
  uint32_t level = 0;
  for (size_t at = 0; at < samples.size(); ++at)
    level = std::max(level, is_present[at] ? samples[at].level : 0);
  const auto marks_of = [&](size_t at) {
    std::vector<uint32_t> marks = samples[at].marks;
    std::erase_if(marks, [level](uint32_t mark) { return (mark & kLevelMask) < level; });
    return marks;
  };
  std::unordered_map<uint32_t, double> holders;
  for (size_t at = 0; at < samples.size(); ++at) {
    if (!is_present[at]) continue;
    for (const uint32_t mark : marks_of(at)) ++holders[mark];
  }
  std::vector<double> elsewhere(samples.size());
  for (size_t at = 0; at < samples.size(); ++at) {
    if (!is_asked[at]) continue;
    double own = 0;
    double all = 0;
    for (const uint32_t mark : marks_of(at)) {
      own += is_present[at] ? 1 / holders[mark] : holders.contains(mark) ? 0 : 1;
      ++all;
    }
    const double share = all > 0 ? own / all : at == 0 ? 1 : 0;
    elsewhere[at] = samples[at].bytes * (1 - share);
  }
  return elsewhere;
}

// Workers come and go, so the pages are divided anew at each of some times. A process that is there
// at none of them keeps only the pages that no lasting one has.
void DivideMappedPages(std::span<const Profile> run, double end,
                       std::vector<Placement>& placements) {
  constexpr int kSteps = 32;
  constexpr std::array kHolders = {Census::kFiles, Census::kSharedMemory};
  std::map<Census::Holder, std::vector<Sharing::Pages>> samples;
  for (const Census::Holder holder : kHolders) {
    for (const Profile& profile : run) samples[holder].push_back(PagesOf(profile, holder));
  }
  std::vector<bool> was_present;
  for (int step = 0; step <= kSteps; ++step) {
    const double seconds = step == 0 ? end / Placement::kTimesOfRun : end * step / kSteps;
    std::vector<bool> is_present;
    std::vector<bool> is_asked;
    for (size_t at = 0; at < run.size(); ++at) {
      const double own = seconds - placements[at].start_seconds;
      is_present.push_back(step == kSteps ? placements[at].lasts
                                          : own >= 0 && (placements[at].lasts || step == 0 ||
                                                         own <= LengthOf(run[at])));
      is_asked.push_back(is_present[at] || (step == kSteps && placements[at].mapped.empty()));
    }
    if (std::exchange(was_present, is_present) == is_present && step < kSteps) continue;
    std::vector<Sharing::Bytes> mapped(run.size());
    for (const Census::Holder holder : kHolders) {
      const std::vector<double> elsewhere = DividePages(samples[holder], is_present, is_asked);
      for (size_t at = 0; at < run.size(); ++at) mapped[at].by_holder[holder] = elsewhere[at];
    }
    for (size_t at = 0; at < run.size(); ++at) {
      mapped[at].seconds = seconds - placements[at].start_seconds;
      if (is_asked[at]) placements[at].mapped.push_back(mapped[at]);
    }
  }
}

Sharing::Bytes BytesAt(const std::vector<Sharing::Bytes>& all, double seconds) {
  return all.empty() ? Sharing::Bytes{} : LastBy(all, seconds);
}

// What a child still shares since the fork counts for its parent. If that has gone, it counts for
// the one among its children that has the most.
void AssignInheritedPages(std::span<const Profile> run, std::vector<Placement>& placements) {
  const auto inherited_by = [&](size_t at) {
    const auto& sharing = run[at].sharing;
    const auto last = sharing ? sharing->inherited.back() : Sharing::Bytes{};
    return std::accumulate(last.by_holder.begin(), last.by_holder.end(), 0.0);
  };
  std::set<int> lasting;
  std::map<int, size_t> heirs;
  for (size_t at = 0; at < run.size(); ++at) {
    if (!placements[at].lasts) continue;
    lasting.insert(run[at].process.pid);
    if (run[at].process.origin != Process::Origin::kForked) continue;
    size_t& heir = heirs.try_emplace(run[at].process.parent_pid, at).first->second;
    if (inherited_by(at) > inherited_by(heir)) heir = at;
  }
  for (size_t at = 0; at < run.size(); ++at) {
    const Profile& profile = run[at];
    if (profile.process.origin != Process::Origin::kForked) continue;
    const auto heir = heirs.find(profile.process.parent_pid);
    placements[at].has_parent_counted =
        lasting.contains(profile.process.parent_pid) || (heir != heirs.end() && heir->second != at);
    if (placements[at].has_parent_counted && profile.sharing)
      placements[at].inherited = profile.sharing->inherited;
  }
}

std::vector<Breakdown::Part> PartsOf(size_t holder) {
  using enum Breakdown::Part;
  switch (holder) {
    case Census::kAllocator:
      return {kMallocLive, kAllocatorRetained, kPoolsInUse, kPoolsFree, kBeforeAttach};
    case Census::kMappings:
      return {kAnonymousMappings, kMetaspace, kGcTables, kOtherJvm};
    case Census::kFiles:
      return {kMappedFiles};
    case Census::kSharedMemory:
      return {kSharedMemory};
    case Census::kStacks:
      return {kThreadStacks};
    case Census::kJavaHeap:
      return {kJavaHeap};
    case Census::kCodeCache:
      return {kCodeCache};
    case Census::kSeep:
      return {kSeep};
    default:
      return {kBeforeAttach, kUnexplained};
  }
}

double SumOf(const std::vector<Breakdown::Part>& parts, const Breakdown& breakdown) {
  int64_t sum = 0;
  for (const Breakdown::Part part : parts) sum += breakdown.parts[part];
  return static_cast<double>(sum);
}

// Takes the bytes from the parts by their sizes. Returns what they did not have.
double Take(double bytes, const std::vector<Breakdown::Part>& parts, Breakdown& breakdown) {
  const double all = SumOf(parts, breakdown);
  if (all <= 0) return bytes;
  for (const Breakdown::Part part : parts) {
    const int64_t taken =
        std::llround(static_cast<double>(breakdown.parts[part]) * std::min(bytes / all, 1.0));
    breakdown.parts[part] -= taken;
    breakdown.resident -= taken;
  }
  return std::max(0.0, bytes - all);
}

}  // namespace

std::vector<std::vector<Profile>> GroupByRun(std::vector<Profile> profiles) {
  std::vector<std::vector<Profile>> runs;
  std::map<uint64_t, size_t> places;
  for (Profile& profile : profiles) {
    const bool has_run = profile.process.run_id != 0 && !profile.snapshot_reason;
    size_t place = has_run ? places.try_emplace(profile.process.run_id, runs.size()).first->second
                           : runs.size();
    const auto is_rival = [&](const Profile& other) {
      return IsFirst(other) && IsFirst(profile) && other.process.pid != profile.process.pid;
    };
    if (place < runs.size() && std::ranges::any_of(runs[place], is_rival)) place = runs.size();
    if (place == runs.size()) runs.emplace_back();
    runs[place].push_back(std::move(profile));
  }
  std::ranges::for_each(runs, PutLeaderFirst);
  return runs;
}

double StartOfRun(std::span<const Profile> run) {
  return StartOf(*std::ranges::min_element(run, {}, StartOf));
}

std::vector<Placement> PlaceProcesses(std::span<const Profile> run,
                                      std::optional<double> end_seconds) {
  const double start = StartOfRun(run);
  const auto end_of = [&](const Profile& each) { return StartOf(each) - start + LengthOf(each); };
  double end = end_of(*std::ranges::max_element(run, {}, end_of));
  end = std::min(end, end_seconds.value_or(end));

  std::vector<Placement> placements;
  for (const Profile& profile : run) {
    const double own_start = StartOf(profile) - start;
    // Connections that come and go near the end were never there together.
    const double shutdown =
        std::min(kShutdownShare * std::min(end, LengthOf(profile)), kLongestShutdown);
    // A process outlives a recording that was stopped.
    const bool is_running = profile.process.ending == Process::Ending::kStillRunning ||
                            profile.process.ending == Process::Ending::kStopped;
    placements.push_back(
        {own_start, own_start <= end && (is_running || end_of(profile) >= end - shutdown)});
  }
  DivideMappedPages(run, end, placements);
  AssignInheritedPages(run, placements);
  return placements;
}

void RemoveSharedPages(const Placement& placement, double from_seconds, Ledger& ledger) {
  const Breakdown last = ledger.last();
  // The censuses know only mappings, so what the ledger has made of an older one may be any of
  // these.
  const std::vector<Breakdown::Part> older = {Breakdown::kBeforeAttach, Breakdown::kMallocLive,
                                              Breakdown::kAllocatorRetained,
                                              Breakdown::kAnonymousMappings};
  for (size_t holder = 0; holder < Census::kHolderCount; ++holder) {
    const std::vector<Breakdown::Part> parts = PartsOf(holder);
    const double at_end = std::max(SumOf(parts, last), 1.0);
    for (Breakdown& breakdown : ledger.history) {
      const double seconds = from_seconds + breakdown.seconds;
      const Sharing::Bytes mapped =
          BytesAt(placement.mapped, &breakdown == &ledger.history.back() ? HUGE_VAL : seconds);
      Take(mapped.by_holder[holder] * SumOf(parts, breakdown) / at_end, parts, breakdown);
      const double rest =
          Take(BytesAt(placement.inherited, seconds).by_holder[holder], parts, breakdown);
      if (holder == Census::kUnknown) Take(rest, older, breakdown);
    }
  }
  ledger.heap_in_use = std::max(
      0.0, ledger.heap_in_use - static_cast<double>(last.parts[Breakdown::kMallocLive] -
                                                    ledger.last().parts[Breakdown::kMallocLive]));
}

}  // namespace seep
