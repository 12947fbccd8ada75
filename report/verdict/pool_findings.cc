#include "report/verdict/pool_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "report/model/units.h"
#include "report/sites/sites.h"
#include "report/verdict/assessment.h"
#include "report/verdict/findings.h"
#include "report/verdict/parameters.h"
#include "report/verdict/site_finding.h"

namespace seep {
namespace {

// Size classes, and chunks that double, let a pool take this many times what its blocks ask for.
constexpr double kPoolSlack = 2;
constexpr double kSmallestChunk = 16 << 10;

Amount AtEnd(const AttributedProfile& attributed, const SeriesIds& members) {
  const Timeline& timeline = attributed.curves.timeline();
  Amount sum;
  for (const uint32_t index : members)
    sum += attributed.profile.series[index].At(timeline.ticks[timeline.shutdown]).live;
  return sum;
}

// Returns a bound on a pool's blocks. Its chunks may be older than the recording, or be static
// data.
double MostInPool(const AttributedProfile& attributed, const Pool& pool) {
  const Timeline& timeline = attributed.curves.timeline();
  const Amount chunks = ChunksAtEnd(attributed, pool);
  const bool are_known = !timeline.began_late && chunks.value > 0;
  return chunks.value + kSigmas * std::sqrt(chunks.variance) +
         (are_known ? 0 : timeline.resident_bytes[timeline.shutdown]);
}

// Series may share chunks, so only the one that has most is a sure bound.
Usage PinnedChunks(const AttributedProfile& attributed, const Finding& finding) {
  const std::optional<size_t> census = attributed.CensusAt(finding.last_tick);
  Usage most;
  for (size_t at = 0; census && at < finding.series.size(); ++at) {
    for (const Series::Backing& backing : attributed.series[finding.series[at]]->backings) {
      if (backing.At(*census).accessible > most.accessible) most = backing.At(*census);
    }
  }
  return most;
}

bool IsOfPool(const AttributedProfile& attributed, const Finding& finding, const Pool& pool) {
  return !finding.series.empty() && attributed.attributions[finding.series[0]].pool == &pool;
}

// Returns the bytes of the chunks that the suspects pin.
double NoteChunks(const AttributedProfile& attributed, const Pool& pool, Verdict& verdict) {
  double pinned = 0;
  for (Finding& suspect : verdict.suspects) {
    if (!IsOfPool(attributed, suspect, pool)) continue;
    const Usage chunks = PinnedChunks(attributed, suspect);
    pinned += chunks.accessible;
    const Amount taken = ChunksAtEnd(attributed, pool);
    const Amount& leaked = suspect.site.amount;
    if (suspect.evidence.abandoned_bytes > 0 &&
        taken.value + taken.Error() < leaked.value - leaked.Error()) {
      suspect.notes.push_back(
          fmt::format("The process has grown by less than that: the pool gained only {} of chunks "
                      "during the recording. The other blocks lie in older chunks, or in chunks "
                      "that a garbage collection has freed.",
                      FormatBytes(taken.value)));
    }
    if (chunks.areas == 0) continue;
    suspect.notes.push_back(
        fmt::format("They pin at least {} of the pool, {} in all, which cannot be freed until "
                    "these blocks are released.",
                    FormatCount(chunks.areas, "chunk"), FormatBytes(chunks.accessible)));
  }
  return pinned;
}

void EvaluateChunks(const AttributedProfile& attributed, const Pool& pool, Kind kind, double pinned,
                    Verdict& verdict) {
  const SeriesIds chunks = attributed.OfPool(pool, {kind});
  if (chunks.empty()) return;
  const Growth growth = Assess(attributed, chunks).growth;
  const Amount held = AtEnd(attributed, chunks);
  const SeriesIds blocks = attributed.OfPool(pool, {Kind::kPool});
  // A pool keeps the chunks that its blocks have needed at their peak.
  const Curve in_use = attributed.curves.Sum(blocks);
  const Amount peak = std::ranges::max(in_use.live, {}, &Amount::value);
  const double gained = peak.value + kSigmas * std::sqrt(peak.variance) -
                        in_use.bytes(std::min(growth.onset, in_use.size() - 1));
  const double explained = std::max(kPoolSlack * gained, pinned) +
                           attributed.curves.timeline().smallest_leak +
                           kFewestGains * held.value / std::max(held.count, 1.0);
  if (growth.trend != Trend::kRising || growth.bytes <= explained) return;
  Finding finding = EvaluateSite(attributed, verdict.memory, {chunks});
  finding.explanation = {
      Cause::kRetained, false,
      fmt::format(
          "{} keeps taking chunks, and has {} of them, but only {} is in blocks that seep saw it "
          "hand out. The rest is free space that it keeps, so the line shown may not be at fault.",
          pool.name, FormatBytes(held.value), FormatBytes(in_use.live.back().value))};
  AddFinding(std::move(finding), verdict);
}

// Some pools leave it to the collector to free a chunk whose buffers have all been dropped. Memory
// then does not grow for as long as collections keep up, but the program still has the fault.
void WarnOfAbandonedBlocks(const AttributedProfile& attributed, Verdict& verdict) {
  SeriesIds rest = attributed.Of({Kind::kPool});
  for (const Finding& suspect : verdict.suspects) rest = Without(std::move(rest), suspect.series);
  const auto most_abandoned = [&](const SeriesIds& members) {
    double most = 0;
    for (const Usage& usage : attributed.SumUsage(members)) most = std::max(most, usage.unjoined);
    return most;
  };
  if (most_abandoned(rest) < attributed.curves.timeline().smallest_leak) return;
  const Site site = DescribeSite(attributed, {rest},
                                 [&](uint32_t index) { return Amount{most_abandoned({index})}; });
  verdict.is_in_doubt = true;
  verdict.warnings.push_back(
      {"unreleased_buffers",
       fmt::format(
           "Buffers from {} were garbage collected without a call of release(), as much as {} "
           "at a time. They keep their chunks until a collection frees those too.",
           site.name, FormatBytes(most_abandoned(rest)))});
}

bool IsInUse(const AttributedProfile& attributed, const Pool& pool) {
  return !pool.user.empty() &&
         std::ranges::none_of(
             attributed.profile.process.command_line,
             [&](const std::string& word) { return word.ends_with(pool.off_switch); }) &&
         std::ranges::any_of(attributed.frames.all(), [&](const Frame& frame) {
           return frame.function.find(pool.user) != std::string::npos;
         });
}

bool SoundsLikePool(const Frame* frame) {
  std::string name = frame->function;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(
      std::array{"pool", "arena", "slab", "chunk", "monotonic_buffer"},
      [&](const char* word) { return name.find(word) != std::string::npos; });
}

// Chunks are large and are kept, and have a round size or a function that is named for them.
bool LooksLikeChunks(const Finding& finding) {
  const Site& site = finding.site;
  const double size =
      site.amount.value / std::max(finding.count ? finding.count->number : site.amount.count, 1.0);
  if ((site.kind != Kind::kMalloc && site.kind != Kind::kMapping) || !finding.remedy.empty() ||
      site.frame >= site.stack.size() || size < kSmallestChunk / 4 || site.amount.count < 1.5 ||
      finding.evidence.freed_bytes > kNegligibleShare * site.amount.value)
    return false;
  const bool is_round =
      std::abs(size / std::exp2(std::round(std::log2(size))) - 1) < kNegligibleShare;
  return (is_round && size >= kSmallestChunk) ||
         std::any_of(site.stack.begin(),
                     site.stack.begin() + static_cast<ptrdiff_t>(site.frame) + 1, SoundsLikePool);
}

}  // namespace

Amount ChunksAtEnd(const AttributedProfile& attributed, const Pool& pool) {
  return AtEnd(attributed, attributed.OfPool(pool, {Kind::kMalloc, Kind::kMapping, Kind::kFile}));
}

SeriesIds TrustedPoolBlocks(const AttributedProfile& attributed, Verdict& verdict) {
  SeriesIds trusted;
  for (const Pool& pool : kPools) {
    const SeriesIds blocks = attributed.OfPool(pool, {Kind::kPool});
    const Amount held = AtEnd(attributed, blocks);
    const double most = MostInPool(attributed, pool);
    const Timeline& timeline = attributed.curves.timeline();
    const double abandoned = AbandonedBytes(attributed, blocks, timeline.ticks[timeline.shutdown]);
    if (held.value - abandoned - kSigmas * std::sqrt(held.variance) <=
        kPoolSlack * most + timeline.smallest_leak) {
      Append(trusted, blocks);
      continue;
    }
    verdict.is_in_doubt = true;
    verdict.warnings.push_back(
        {"blind_spot",
         fmt::format("{} seems to have {} in use, but can hold at most {}. So it gets blocks back "
                     "in a way that seep does not see, such as an inlined function or a reset, and "
                     "the verdict leaves its blocks out.",
                     pool.name, FormatBytes(held.value), FormatBytes(most))});
  }
  std::ranges::sort(trusted);
  return trusted;
}

double AbandonedBytes(const AttributedProfile& attributed, const SeriesIds& members, size_t tick) {
  const std::optional<size_t> census = attributed.CensusAt(tick);
  return census ? attributed.SumUsage(members)[*census].unjoined : 0;
}

void EvaluatePools(const AttributedProfile& attributed, Verdict& verdict) {
  WarnOfAbandonedBlocks(attributed, verdict);
  for (const Pool& pool : kPools) {
    if (!attributed.pools.IsSeen(pool)) continue;
    const double pinned = NoteChunks(attributed, pool, verdict);
    for (const Kind kind : {Kind::kMalloc, Kind::kMapping, Kind::kFile})
      EvaluateChunks(attributed, pool, kind, pinned, verdict);
  }
}

void WarnOfUnseenPools(const AttributedProfile& attributed, Verdict& verdict) {
  for (const Pool& pool : kPools) {
    if (attributed.pools.IsSeen(pool) || pool.advice.empty()) continue;
    const double bytes = ChunksAtEnd(attributed, pool).value;
    std::string sentence;
    if (bytes >= attributed.curves.timeline().smallest_leak / 4) {
      sentence =
          fmt::format("{} holds {}, and seep cannot see into it.", pool.name, FormatBytes(bytes));
    } else if (attributed.profile.process.began_late && IsInUse(attributed, pool)) {
      sentence = fmt::format(
          "{} may hold memory from before the recording, and seep cannot see into it.", pool.name);
    } else {
      continue;
    }
    verdict.is_in_doubt = true;
    verdict.warnings.push_back(
        {"blind_spot", fmt::format("{} A leak there shows only when it takes more memory, and then "
                                   "under whichever line happened to need that. {}",
                                   sentence, pool.advice)});
  }
  for (Finding& suspect : verdict.suspects) {
    if (suspect.series.empty()) continue;
    if (const Attribution& first = attributed.attributions[suspect.series[0]];
        first.pool != nullptr && first.kind != Kind::kPool) {
      suspect.notes.emplace_back(
          "These are the chunks of a pool, so the leak may be elsewhere: this line only happened "
          "to find the pool empty.");
    } else if (first.jvm_purpose.empty() && LooksLikeChunks(suspect)) {
      suspect.notes.emplace_back(
          "These blocks are large and were never freed, like the chunks of a pool. If they are cut "
          "into pieces, the leak may be elsewhere: this line only happened to find the pool empty. "
          "To see the pieces, name the pool's functions with --pool, or use the macros of seep.h.");
    }
  }
}

}  // namespace seep
