#include "report/process/target/target.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "interpose/format/command_line.h"
#include "interpose/platform/newer_linux.h"
#include "interpose/platform/proc_stat.h"
#include "report/model/command_line.h"
#include "report/model/error.h"
#include "report/model/frames.h"
#include "report/model/verdict.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

std::optional<int> AsPid(const std::string& text) {
  int pid = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), pid);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(pid)
                                                                  : std::nullopt;
}

std::vector<int> NumberedEntries(const std::string& folder) {
  std::vector<int> numbers;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone), end; !gone && entry != end;
       entry.increment(gone)) {
    if (const auto number = AsPid(entry->path().filename())) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

bool IsJvm(const Target& target) {
  return target.Name() == "java" || target.HasLibrary("libjvm.so");
}

bool IsCalled(const Target& target, const std::string& name) {
  const std::vector<std::string> words = target.CommandLine();
  if (words.empty()) return false;  // a kernel thread, or dead
  if (target.Name() == name || words[0] == name || FileName(words[0]) == name) return true;
  if (name.find(' ') != std::string::npos && words[0].starts_with(name)) return true;
  return FileName(words[0]) == "java" && std::ranges::any_of(words, [&](const std::string& word) {
           return !word.starts_with('-') && (FileName(word) == name || word.ends_with("." + name));
         });
}

bool HasAncestorAmong(const Target& target, const std::set<int>& pids) {
  for (int pid = target.ReadStat().parent; pid != 0; pid = Target(pid).ReadStat().parent) {
    if (pids.contains(pid)) return true;
  }
  return false;
}

}  // namespace

std::string Target::Path(const std::string& name) const {
  return fmt::format("/proc/{}/{}", pid_, name);
}

std::string Target::Read(const std::string& name) const {
  std::ostringstream content;
  content << std::ifstream(Path(name), std::ios::binary).rdbuf();
  return content.str();
}

std::string Target::Name() const {
  const std::string line = Read("comm");
  return line.substr(0, line.find('\n'));
}

std::string Target::ProgramName() const {
  const std::string name = Name();
  const std::string_view safe = format::SafeThreadName(name, true);
  std::error_code unknown;
  const std::string file = FileName(fs::read_symlink(Path("exe"), unknown));
  return safe == name || file.empty() ? std::string(safe)
                                      : file.substr(0, file.rfind(" (deleted)"));
}

std::string Target::ThreadName(int thread) const {
  const std::string name = Target(thread).Name();
  return std::string(format::SafeThreadName(name, name == Name()));
}

std::string Target::Title() const {
  const std::vector<std::string> words = CommandLine();
  if (words.empty()) return "";
  std::error_code unknown;
  const std::string program = FileName(fs::read_symlink(Path("exe"), unknown));
  const std::string file = FileName(words[0]);
  const bool is_program =
      file == program ||
      (file.find(' ') == std::string::npos &&
       (file != words[0] || file.starts_with(Name()) || program.starts_with(file)));
  return is_program ? "" : std::string(format::TitleOf(words[0], "", ""));
}

std::string Target::Describe() const {
  const std::string title = Title();
  const std::string name = title.empty() ? ProgramName() : title;
  return name.empty() ? fmt::format("process {}", pid_) : fmt::format("{} (pid {})", name, pid_);
}

std::vector<std::string> Target::CommandLine() const {
  std::vector<std::string> words;
  std::istringstream text(Read("cmdline"));
  for (std::string word; std::getline(text, word, '\0');) words.push_back(word);
  // A title that is shorter than the arguments is padded.
  while (!words.empty() && words.back().empty()) words.pop_back();
  return words;
}

Target::Status Target::ReadStatus() const {
  Status status{.inner_pid = pid_};
  std::istringstream lines(Read("status"));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string label;
    fields >> label;
    if (label == "State:") fields >> status.state;
    if (label == "Tgid:") fields >> status.process;
    if (label == "TracerPid:") fields >> status.tracer;
    if (label == "Uid:") fields >> status.user >> status.user;
    if (label == "Gid:") fields >> status.group >> status.group;
    if (label == "VmRSS:") fields >> status.resident_kib;
    if (uint64_t kib = 0; (label == "RssAnon:" || label == "VmSwap:") && fields >> kib)
      status.private_kib += kib;
    if (label == "Threads:") fields >> status.threads;
    if (label == "Seccomp:") fields >> status.seccomp_mode;
    if (label == "Seccomp_filters:") fields >> status.seccomp_filters;
    if (label == "SigCgt:") fields >> std::hex >> status.caught_signals;
    if (label == "SigBlk:") fields >> std::hex >> status.blocked_signals;
    if (uint64_t set = 0; (label == "SigPnd:" || label == "ShdPnd:") && fields >> std::hex >> set)
      status.pending_signals |= set;
    for (int pid = 0; label == "NStgid:" && fields >> pid;) status.inner_pid = pid;
  }
  return status;
}

// The fields are counted from the end of the name, which may hold anything.
Target::Stat Target::ReadStat() const {
  const std::string line = Read("stat");
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  Stat stat;
  std::string field;
  for (int number = 3; number <= kStatStartTime && fields >> field; ++number) {
    if (number == kStatParent) stat.parent = std::stoi(field);
    if (number == kStatFlags) stat.is_fork = (std::stoull(field) & kForkWithoutExecFlag) != 0;
    if (number == kStatSystemTime) stat.system_ticks = std::stoull(field);
    if (number == kStatStartTime) stat.start_ticks = std::stoull(field);
  }
  return stat;
}

bool Target::IsAlive() const {
  const Status status = ReadStatus();
  return status.state != 'X' && (status.state != 'Z' || status.threads > 1);
}

std::vector<int> Target::Threads() const { return NumberedEntries(Path("task")); }

std::vector<Target::MappedFile> Target::MappedFiles() const {
  std::vector<MappedFile> files;
  std::set<std::string> seen;
  std::istringstream lines(Read("maps"));
  for (std::string line; std::getline(lines, line);) {
    if (line.find('/') == std::string::npos) continue;
    std::istringstream fields(line);
    MappedFile file;
    std::string skipped;
    std::string permissions;
    fields >> file.range >> permissions >> skipped >> skipped >> file.inode >> std::ws;
    std::getline(fields, file.path);
    file.is_accessible = !permissions.starts_with("---");
    if (seen.insert(file.path).second) files.push_back(file);
  }
  return files;
}

bool Target::HasLibrary(std::string_view name_start) const {
  return std::ranges::any_of(MappedFiles(), [&](const MappedFile& file) {
    return FileName(file.path).starts_with(name_start);
  });
}

Descriptor Target::OpenRoot() const {
  return Descriptor(open(Path("root").c_str(), kOpenPath | O_DIRECTORY | O_CLOEXEC));
}

void Target::CheckAccess() const {
  const Status status = ReadStatus();
  if (status.state == 'X') {
    throw Error(
        "there is no process {}: check the pid with ps. In a container, a process has another pid "
        "than on its host",
        pid_);
  }
  if (status.state == 'Z') {
    throw Error("{} {}", Describe(),
                status.threads > 1
                    ? "has lost its main thread, so seep cannot attach: restart it under seep run"
                    : "has ended, and waits for its parent to reap it");
  }
  if (OpenRoot()) return;
  if (errno != EACCES && errno != EPERM)
    throw Error("cannot look into {}: {}", Describe(), std::strerror(errno));
  throw Error(
      "no permission to look into {}: {}", Describe(),
      geteuid() == 0 ? "root needs CAP_SYS_PTRACE for that, as with docker run --cap-add SYS_PTRACE"
      : status.user != geteuid()
          ? fmt::format("it belongs to user {}. Run seep as that user, or as root", status.user)
          : "it has changed its credentials, or is not dumpable. Run seep as root");
}

std::vector<int> AllPids() { return NumberedEntries("/proc"); }

Target FindTarget(const std::string& name, bool takes_root) {
  constexpr size_t kLongestLine = 100;
  if (const auto pid = AsPid(name)) {
    const int process = Target(*pid).ReadStatus().process;  // top -H shows threads' ids
    return Target(process != 0 ? process : *pid);
  }
  std::vector<Target> found;
  std::set<int> pids;
  for (const int pid : AllPids()) {
    const Target target(pid);
    const bool matches = name == "jps" ? IsJvm(target) : IsCalled(target, name);
    if (!matches || pid == getpid() || !target.IsAlive()) continue;
    found.push_back(target);
    pids.insert(pid);
  }
  std::erase_if(found,
                [&](const Target& target) { return takes_root && HasAncestorAmong(target, pids); });
  if (found.size() == 1) return found[0];
  if (found.empty()) {
    throw Error(
        "{}: check with ps, and give its pid",
        name == "jps" ? "no JVM is running" : fmt::format("there is no process named {}", name));
  }
  Error several("{} processes match {}: give one of their pids", found.size(), name);
  for (const Target& target : found) {
    several.AddLine(
        fmt::format("{:>8}  {}", target.pid(),
                    fmt::format("{}", fmt::join(SafeCommandLine(target.CommandLine()), " "))
                        .substr(0, kLongestLine)));
  }
  throw Error(several);
}

}  // namespace seep
