#include "report/serve/recording_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <sstream>

#include "interpose/format/environment.h"
#include "interpose/platform/newer_linux.h"
#include "report/analyze/merge.h"
#include "report/attribute/known_code.h"
#include "report/console/messages.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"
#include "report/write/formats.h"

namespace seep {
namespace {

constexpr size_t kMostRecordings = 100;
constexpr size_t kMostWarnedFiles = 1000;

}  // namespace

RecordingFolder::RecordingFolder(std::string folder, const AnalysisOptions& options)
    : folder_(std::move(folder)),
      criteria_(ReadCriteria(options)),
      symbolizer_(SearchPathsOf(options)) {}

std::vector<RecordingFolder::File> RecordingFolder::List(const std::string& only) {
  unreadable_ = too_many_ = 0;
  std::vector<File> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    const std::string name = entry.path().filename();
    if (entry.path().extension() != format::kExtension || (!only.empty() && name != only)) continue;
    // O_PATH opens no device or pipe, and with O_NOFOLLOW it stands for a link itself.
    File file{name, Descriptor(open(entry.path().c_str(),
                                    kOpenPath | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC))};
    struct stat status {};
    if (fstat(file.descriptor.get(), &status) != 0) continue;
    if (!S_ISREG(status.st_mode)) {
      WarnOnce(name, name + " is left out, since it is a link or no regular file");
      continue;
    }
    const auto header = PeekHeader(file.descriptor.path());
    if (header && header->run_id == 0) continue;  // a snapshot
    file.version = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, status.st_ino};
    try {
      file.is_running = InputFile(file.descriptor.path(), name).was_locked();
    } catch (const Error& cause) {
      WarnOnce(name, cause.what());
      continue;
    }
    files.push_back(std::move(file));
    std::ranges::sort(files, std::greater{},
                      [](const File& each) { return std::tie(each.is_running, each.version); });
    if (files.size() > kMostRecordings) {
      files.pop_back();
      ++too_many_;
    }
  }
  if (error) throw Error("cannot read the folder {}: {}", folder_, error.message());
  return files;
}

std::optional<Profile> RecordingFolder::Read(const File& file) {
  try {
    InputFile input(file.descriptor.path(), file.name);
    Profile profile = ReadRecording(input).profile;
    symbolizer_.Symbolize(profile);
    return profile;
  } catch (const Error& cause) {
    WarnOnce(file.name, cause.what());
    return std::nullopt;
  }
}

void RecordingFolder::WarnOnce(const std::string& name, const std::string& cause) {
  ++unreadable_;
  if (warned_files_.size() < kMostWarnedFiles && warned_files_.insert(name).second)
    PrintMessage("warning: " + cause);
}

std::string RecordingFolder::MetricsText() {
  Metrics all;
  auto known = std::exchange(finished_, {});
  for (const File& file : List("")) {
    auto entry = known.find(file.name);
    if (entry == known.end() || entry->second.first != file.version) {
      std::optional<Profile> profile = Read(file);
      if (!profile) continue;
      const Analysis analysis(std::move(*profile), criteria_);
      const Report report = analysis.MakeReport({ViewKind::kLive, {ViewKind::kLive}, Sites::kWith});
      entry = known.insert_or_assign(file.name, std::pair(file.version, Metrics(file.name, report)))
                  .first;
    }
    all.Add(entry->second.second);
    // A kill changes what a recording says, but not its file.
    if (!file.is_running) finished_.insert(known.extract(entry));
  }
  all.CountSkipped(unreadable_, too_many_);
  std::ostringstream text;
  all.Write(text);
  return text.str();
}

std::optional<std::string> RecordingFolder::Pprof(const std::string& name) {
  const std::vector<File> files = List(name);
  std::deque<Analysis> analyses;
  std::vector<Report> reports;
  for (const File& file : files) {
    std::optional<Profile> profile =
        file.is_running == files[0].is_running ? Read(file) : std::nullopt;
    const auto is_copy = [&](const Analysis& analysis) {
      return IsSameRun(analysis.profile(), *profile);
    };
    if (!profile || std::ranges::any_of(analyses, is_copy)) continue;
    const Analysis& analysis = analyses.emplace_back(std::move(*profile), criteria_);
    reports.push_back(
        analysis.MakeReport(ContentsFor(Format::kPprof, ViewKind::kLive, analysis.profile())));
  }
  if (reports.empty()) return std::nullopt;
  std::ostringstream bytes;
  Write(MergeReports(std::move(reports)), Format::kPprof, bytes);
  return bytes.str();
}

}  // namespace seep
