#include "interpose/collect/process_info.h"

#include "interpose/base/environment.h"
#include "interpose/base/hash.h"
#include "interpose/format/command_line.h"
#include "interpose/format/environment.h"

namespace seep {
namespace {

void StartClock(ProcessInfo& process) {
  process.parent_pid = static_cast<int>(Syscall(SYS_getppid));
  process.start_nanos = clock::Now();
  process.start_unix_nanos = UnixNanos();
  process.pid = ProcessId();
}

uint32_t HashOfWord(std::string_view word) { return MixBytes(0, word) | 1; }

void ReadArguments(std::span<char*> arguments, ProcessInfo& process) {
  // An attached host, which has no arguments here, may be changing its environment.
  const bool keeps_all =
      !arguments.empty() && format::ParseSwitch(GetVariable(format::kCommandLineVariable)) == true;
  format::ArgumentFilter filter;
  size_t hidden = 0;
  for (const char* argument : arguments) {
    if (argument == nullptr) continue;
    const auto [kept, has_hidden_rest] =
        keeps_all ? format::ArgumentFilter::Word{argument} : filter.Next(argument);
    process.command_line.Append(kept).Append(has_hidden_rest ? format::kHidden : "").Append('\0');
    if (kept.empty() && has_hidden_rest && hidden < process.hidden_arguments.size())
      process.hidden_arguments[hidden++] =
          HashOfWord(First(argument, std::string_view(argument).find(' ')));
  }
  const bool has_name = !arguments.empty() && arguments[0] != nullptr;
  std::string_view program = has_name ? format::SafeTitle(BaseName(arguments[0])) : "";
  if (program.starts_with('-')) program.remove_prefix(1);  // a login shell
  process.program.Append(program.empty() ? "program" : program);
}

void JoinRun(std::string_view run, ProcessInfo& process) {
  process.run_id = TakeNumber(run);
  process.tool_pid = static_cast<int>(TakeNumber(run));
  if (TakeNumber(run) != static_cast<uint64_t>(process.pid)) {
    process.origin = format::Origin::kExecuted;
  }
  process.previous_program.Append(First(run, run.find('/')));
  process.folder.Append(From(run, run.find('/')));
}

void BeginRun(ProcessInfo& process) {
  std::array<char, 4096> buffer;
  process.run_id = Mix(process.start_unix_nanos, process.pid);
  process.folder.Append(WorkingFolder(buffer));
}

void TellDescendants(const ProcessInfo& process) {
  FixedString<4352> run;
  run.AppendNumber(process.run_id).Append(':').AppendNumber(process.tool_pid).Append(':');
  run.AppendNumber(process.pid).Append(':');
  run.Append(process.program.view()).Append(process.folder.view());
  PutVariable(format::kRunVariable, run.view());
}

}  // namespace

void ProcessInfo::LearnAtLaunch(std::span<char*> arguments, bool tell_descendants) {
  StartClock(*this);
  ReadArguments(arguments, *this);
  const std::string_view run = GetVariable(format::kRunVariable);
  if (run.find('/') != std::string_view::npos) {
    JoinRun(run, *this);
  } else {
    BeginRun(*this);
  }
  if (IsFirst() && tell_descendants) TellDescendants(*this);
}

void ProcessInfo::LearnLate(std::span<char*> arguments) {
  StartClock(*this);
  ReadArguments(arguments, *this);
  began_late = true;
  is_fork = IsForkWithoutExec();
  BeginRun(*this);
}

void ProcessInfo::RestartAfterFork() {
  parent_age_at_fork = Age();
  is_fork = true;
  // The processes of a run keep one time line, even if the wall clock has been set since.
  const uint64_t unix_nanos = start_unix_nanos + parent_age_at_fork;
  StartClock(*this);
  start_unix_nanos = unix_nanos;
  origin = format::Origin::kForked;
  forks = 0;
}

std::string_view ProcessInfo::WithoutArguments(std::string_view title) const {
  return format::CutTitle(title, [this](std::string_view word, bool is_first) {
    return !is_first && std::ranges::count(hidden_arguments, HashOfWord(word)) > 0;
  });
}

void ProcessInfo::ExpandPath(std::string_view pattern, std::string_view for_program,
                             bool make_unique, Path& path) const {
  FixedString<24> digits;
  format::ExpandOutput(pattern, for_program, digits.AppendNumber(pid).view(), make_unique,
                       [&path](std::string_view piece) { path.Append(piece); });
}

}  // namespace seep
