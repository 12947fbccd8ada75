#include "report/load/source_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "report/model/error.h"
#include "report/model/escaping.h"
#include "report/read/input_file.h"

namespace seep {
namespace {

using Path = std::filesystem::path;

constexpr int kContextLines = 3;
constexpr size_t kMostLineCharacters = 160;
constexpr size_t kTabWidth = 4;

// A class file has only the name of its source. The folders are those of its package.
Path RecordedPath(const Frame& frame) {
  if (frame.kind != FrameKind::kJava) return Path(frame.file).lexically_normal();
  std::string type = frame.function.substr(0, frame.function.rfind('.'));
  std::ranges::replace(type, '.', '/');
  return Path(type).parent_path() / Path(frame.file).filename();
}

// Returns how many names the two paths share at their ends, or 0 unless one is the end of the
// other. So lib/util.cc is never taken for app/util.cc.
size_t SharedEnd(const Path& one, const Path& other) {
  const std::vector<Path> first(one.begin(), one.end());
  const std::vector<Path> second(other.begin(), other.end());
  const auto [in_first, in_second] =
      std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend());
  const bool is_whole = in_first == first.rend() || in_second == second.rend() || *in_first == "..";
  return is_whole ? in_first - first.rbegin() : 0;
}

class SourceIndex {
 public:
  // Lists the files that have one of the names. It follows no symbolic link below a folder.
  SourceIndex(const std::vector<std::string>& folders, const std::set<Path>& names) {
    for (const std::string& folder : folders) {
      std::error_code error;
      for (std::filesystem::recursive_directory_iterator entry(
               folder, std::filesystem::directory_options::skip_permission_denied, error);
           !error && entry != end(entry); entry.increment(error)) {
        const Path& path = entry->path();
        if (names.contains(path.filename()) && is_regular_file(entry->symlink_status()))
          files_.try_emplace(canonical(path), Entry{path, path.lexically_relative(folder)});
      }
      if (error) throw Error("cannot search {} for source files: {}", folder, error.message());
    }
  }

  // Returns the files that fit best. Several mean that it is not known which one was compiled.
  std::vector<Path> Find(const Path& recorded) const {
    if (const auto exact = files_.find(recorded); exact != files_.end())
      return {exact->second.path};
    std::vector<Path> best;
    for (size_t longest = 1; const auto& [absolute, file] : files_) {
      const size_t length =
          std::max(SharedEnd(recorded, file.relative), SharedEnd(recorded, absolute));
      if (length > longest) best.clear();
      if (length >= longest) best.push_back(file.path);
      longest = std::max(longest, length);
    }
    return best;
  }

 private:
  struct Entry {
    Path path;
    Path relative;  // to the folder in which it was found
  };

  std::map<Path, Entry> files_;
};

std::string WithoutTabs(std::string_view line) {
  std::string text;
  for (const char c : line) {
    c == '\t' ? text.append(kTabWidth - text.size() % kTabWidth, ' ') : text.append(1, c);
  }
  return text;
}

// Throws Error if the file cannot be read, or is too short to be the one that was compiled.
SourceExcerpt ReadExcerpt(const Path& path, int site_line, const Process& process) {
  SourceExcerpt excerpt{path, std::max(1, site_line - kContextLines), site_line};
  std::ifstream file(path);
  if (!file) throw Error("cannot open {}: {}", excerpt.path, std::strerror(errno));
  std::string line;
  for (int number = 1; number - kContextLines <= site_line && std::getline(file, line); ++number) {
    if (number < excerpt.first_line) continue;
    if (line.find('\0') != std::string::npos)
      throw Error("{} is UTF-16 or not text. Save it as UTF-8", excerpt.path);
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (line.ends_with('\r')) line.pop_back();
    excerpt.lines.push_back(Clipped(WithoutTabs(line), kMostLineCharacters));
  }
  if (excerpt.first_line + std::ssize(excerpt.lines) <= site_line)
    throw Error("{} has no line {}, so it is not the file that was compiled", excerpt.path,
                site_line);
  struct stat status {};
  excerpt.is_newer = process.start_unix_seconds > 0 && stat(path.c_str(), &status) == 0 &&
                     static_cast<double>(status.st_mtime) > process.start_unix_seconds;
  return excerpt;
}

}  // namespace

void AddSourceExcerpts(const std::vector<std::string>& folders, Report& report) {
  std::vector<Finding*> wanting;
  std::set<Path> names;
  for (auto* findings : {&report.verdict.suspects, &report.verdict.undecided}) {
    for (Finding& finding : *findings) {
      const Frame* frame = finding.site.NamingFrame();
      if (frame == nullptr || frame->file.empty() || frame->line <= 0) continue;
      wanting.push_back(&finding);
      names.insert(Path(frame->file).filename());
    }
  }
  if (wanting.empty()) return;
  const SourceIndex index(folders, names);
  for (Finding* finding : wanting) {
    const Frame& frame = *finding->site.NamingFrame();
    const Path recorded = RecordedPath(frame);
    const std::vector<Path> found = index.Find(recorded);
    try {
      if (found.empty())
        throw Error("it is not under {}. Give --source the top folder of its project",
                    fmt::join(folders, " or "));
      if (found.size() > 1) {
        throw Error("both {} and {} fit. Give --source the folder of the right one",
                    found[0].string(), found[1].string());
      }
      finding->source = ReadExcerpt(found[0], frame.line, report.profile.process);
    } catch (const Error& error) {
      report.verdict.warnings.push_back(
          {"no_source", fmt::format("{} is not shown: {}.", recorded.string(), error.what())});
    }
  }
  CountRepeats(report.verdict.warnings);
}

}  // namespace seep
