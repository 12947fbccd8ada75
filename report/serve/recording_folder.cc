#include "report/serve/recording_folder.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <sstream>

#include "report/console/messages.h"
#include "report/model/error.h"

namespace seep {
namespace {

using namespace std::chrono_literals;
using Summaries = std::vector<std::shared_ptr<const Summary>>;

constexpr size_t kMostRecordings = 1000;
constexpr size_t kMostFinishedInProfile = 100;
constexpr size_t kMostWarnedFiles = 1000;
constexpr auto kPatienceAtStart = 20s;
constexpr auto kPatienceOfScrape = 400ms;
// After a round that outlasts a scrape, running recordings rest this many times as long.
constexpr int kRestPerWork = 3;

std::span<const ListedFile> Served(const FolderListing& listing) {
  return std::span(listing.files).first(std::min(listing.files.size(), kMostRecordings));
}

// Takes the summaries one at a time, since those of finished recordings get their samples only now.
std::string EncodeSum(
    const Summaries& summaries, bool labels_leaks,
    const std::function<std::shared_ptr<const Summary>(const Summary&)>& with_samples) {
  PprofSum sum;
  std::set<std::shared_ptr<const StackPool>> pools;
  std::set<std::pair<int, double>> processes;
  double time = 0;
  for (const auto& listed : summaries) {
    const Process& process = listed->outline.process;
    if (!processes.emplace(process.pid, process.start_unix_seconds).second) continue;  // a copy
    const std::shared_ptr<const Summary> summary = listed->pool ? listed : with_samples(*listed);
    pools.insert(summary->pool);
    for (PprofSample sample : summary->samples) {
      sample.is_leak &= labels_leaks;
      sum.Add(sample);
    }
    // An idle process writes nothing, and yet its heap is that of now.
    time = std::max(time, listed->file.is_running
                              ? HUGE_VAL
                              : process.start_unix_seconds + LengthOf(listed->outline));
  }
  std::ostringstream bytes;
  WriteHeapProfile(sum.samples(), summaries[0]->outline, time, bytes);
  return bytes.str();
}

}  // namespace

RecordingFolder::RecordingFolder(const std::string& folder, const AnalysisOptions& options)
    : folder_(folder),
      summarizer_(folder, options),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {
  Refresh(kPatienceAtStart);
}

void RecordingFolder::WarnOnce(const std::string& name, const std::string& cause) {
  if (warned_files_.size() < kMostWarnedFiles && warned_files_.insert(name).second)
    PrintMessage("warning: " + cause);
}

// What has begun or ended comes before what has only grown.
void RecordingFolder::RunRound(const std::stop_token& stop) {
  const FolderListing listing = ListRecordings(folder_);
  for (const auto& [name, cause] : listing.unreadable) WarnOnce(name, cause);
  std::vector<const ListedFile*> news;
  std::vector<const ListedFile*> grown;
  {
    const std::lock_guard lock(mutex_);
    listing_ = listing;
    auto known = std::exchange(summaries_, {});
    for (const ListedFile& file : Served(listing)) {
      auto entry = known.extract(file.name);
      if (!entry || !entry.mapped()->file.IsAsIn(file))
        (entry && entry.mapped()->file.is_running && file.is_running ? grown : news)
            .push_back(&file);
      if (entry) summaries_.insert(std::move(entry));
    }
  }
  const auto summarize = [&](const std::vector<const ListedFile*>& files) {
    for (const ListedFile* file : files) {
      if (stop.stop_requested()) return;
      std::shared_ptr<const Summary> summary = summarizer_.Summarize(*file, file->is_running);
      if (!summary->error.empty()) WarnOnce(file->name, summary->error);
      const std::lock_guard lock(mutex_);
      summaries_[file->name] = std::move(summary);
    }
  };
  summarize(news);
  if (const Clock::time_point start = Clock::now(); start >= rested_) {
    summarize(grown);
    const Clock::duration work = Clock::now() - start;
    if (work > kPatienceOfScrape) rested_ = Clock::now() + kRestPerWork * work;
  }
  summarizer_.KeepOnly(listing.files);
}

void RecordingFolder::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return done_rounds_ < asked_rounds_; })) {
    const uint64_t round = asked_rounds_;
    std::string error;
    lock.unlock();
    try {
      RunRound(stop);
    } catch (const std::exception& cause) {
      error = cause.what();
    }
    lock.lock();
    folder_error_ = error;
    done_rounds_ = round;
    changed_.notify_all();
  }
}

RecordingFolder::Contents RecordingFolder::Refresh(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  const uint64_t round = ++asked_rounds_;
  changed_.notify_all();
  changed_.wait_for(lock, patience, [&] { return done_rounds_ >= round; });
  if (!folder_error_.empty()) throw Error("{}", folder_error_);
  Contents contents{.unreadable = listing_.unreadable.size(),
                    .too_many = listing_.files.size() - Served(listing_).size()};
  for (const ListedFile& file : Served(listing_)) {
    const auto known = summaries_.find(file.name);
    if (known == summaries_.end()) {
      ++contents.pending;
    } else if (!known->second->error.empty()) {
      ++contents.unreadable;
    } else {
      contents.summaries.push_back(known->second);
    }
  }
  return contents;
}

std::string RecordingFolder::MetricsText() {
  const Contents contents = Refresh(kPatienceOfScrape);
  Metrics all;
  for (const auto& summary : contents.summaries) all.Add(summary->metrics);
  all.CountSkipped(contents.unreadable, contents.too_many, contents.pending);
  std::ostringstream text;
  all.Write(text);
  return text.str();
}

std::optional<std::string> RecordingFolder::Pprof(const std::string& name, bool labels_leaks) {
  Summaries summaries = Refresh(kPatienceOfScrape).summaries;
  std::erase_if(summaries,
                [&](const auto& each) { return !name.empty() && each->file.name != name; });
  if (summaries.empty()) return std::nullopt;
  const auto with_samples = [this](const Summary& known) {
    return summarizer_.Summarize(known.file, true);
  };
  const auto is_running = [](const auto& each) { return each->file.is_running; };
  if (std::ranges::any_of(summaries, is_running)) {
    std::erase_if(summaries, std::not_fn(is_running));
    return EncodeSum(summaries, labels_leaks, with_samples);
  }
  summaries.resize(std::min(summaries.size(), kMostFinishedInProfile));
  const std::lock_guard lock(finished_mutex_);
  if (finished_key_ != std::pair(summaries, labels_leaks)) {
    finished_profile_ = EncodeSum(summaries, labels_leaks, with_samples);
    finished_key_ = {summaries, labels_leaks};
  }
  return finished_profile_;
}

}  // namespace seep
