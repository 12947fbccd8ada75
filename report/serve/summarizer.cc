#include "report/serve/summarizer.h"

#include <set>

#include "report/model/error.h"

namespace seep {
namespace {

// Running recordings stay decoded in memory up to this size of their files. Any others are read
// whole each time.
constexpr off_t kMostFollowedBytes = 64 << 20;
constexpr size_t kFewStacks = 50'000;

}  // namespace

Summarizer::Summarizer(std::string folder, const AnalysisOptions& options)
    : folder_(std::move(folder)),
      criteria_(ReadCriteria(options)),
      symbolizer_(SearchPathsOf(options)) {}

Profile Summarizer::Read(const ListedFile& file) {
  const Descriptor descriptor = OpenListed(folder_, file.name);
  followed_.try_emplace(file.name);
  // If anything below throws, it is gone.
  auto entry = followed_.extract(file.name);
  Followed& followed = entry.mapped();
  if (!followed.tail.CatchUp(file.name, descriptor.get())) followed.named_locations = 0;
  Profile& definitions = followed.tail.definitions();
  if (std::exchange(followed.named_locations, definitions.locations.size()) !=
      definitions.locations.size()) {
    symbolizer_.Symbolize(definitions);
    std::erase_if(definitions.warnings,
                  [](const Warning& warning) { return !warning.module.empty(); });
  }
  Profile profile = followed.tail.Whole(file.is_running);

  off_t bytes = followed.bytes = file.size();
  for (const auto& [name, other] : followed_) bytes += other.bytes;
  if (file.is_running && bytes <= kMostFollowedBytes) followed_.insert(std::move(entry));
  return profile;
}

std::shared_ptr<const Summary> Summarizer::Summarize(const ListedFile& file, bool with_samples) {
  const std::lock_guard lock(mutex_);
  auto summary = std::make_shared<Summary>(Summary{file});
  try {
    Profile profile = Read(file);
    // The parent's recording has what a forked process has inherited.
    const Analysis analysis(std::move(profile), criteria_, Analysis::Inherited::kLeftOut);
    ReportContents contents{ViewKind::kLive, {ViewKind::kLive}, Sites::kWith};
    contents.has_event_views = false;
    Report report = analysis.MakeReport(contents);
    summary->outline = OutlineOf(analysis.profile());
    summary->metrics = Metrics(file.name, report);
    if (!with_samples) return summary;

    contents.views = {ViewKind::kAllocated};
    contents.sites = Sites::kWithout;
    report.views.merge(analysis.MakeReport(contents).views);
    summary->samples = SamplesOf(report);
    summary->samples.shrink_to_fit();
    summary->pool = pool_;
    StackPool::Copier copier(*pool_);
    for (PprofSample& sample : summary->samples) {
      sample.stack = copier.Copy(sample.stack);
      sample.thread = copier.Copy(sample.thread);
    }
  } catch (const Error& error) {
    summary->error = error.what();
  }
  return summary;
}

// A pool keeps the stacks of processes that are long gone. So once it has doubled, a new one takes
// over, and the old one goes with the last summary that uses it.
void Summarizer::KeepOnly(const std::vector<ListedFile>& files) {
  std::set<std::string> running;
  for (const ListedFile& file : files) {
    if (file.is_running) running.insert(file.name);
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(followed_, [&](const auto& entry) { return !running.contains(entry.first); });
  if (settled_stacks_ == 0) settled_stacks_ = pool_->stack_count();
  if (pool_->stack_count() <= 2 * settled_stacks_ + kFewStacks) return;
  pool_ = std::make_shared<StackPool>();
  settled_stacks_ = 0;
}

}  // namespace seep
