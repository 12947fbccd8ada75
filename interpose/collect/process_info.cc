#include "interpose/collect/process_info.h"

#include "interpose/base/environment.h"
#include "interpose/base/hash.h"
#include "interpose/format/environment.h"

namespace seep {
namespace {

void StartClock(ProcessInfo& process) {
  process.parent_pid = static_cast<int>(Syscall(SYS_getppid));
  process.start_nanos = clock::Now();
  process.start_unix_nanos = UnixNanos();
  process.pid = ProcessId();
}

void ReadArguments(std::span<char*> arguments, ProcessInfo& process) {
  for (const char* argument : arguments) {
    if (argument != nullptr) process.command_line.Append(argument).Append('\0');
  }
  std::string_view program = BaseName(process.command_line.c_str());
  if (program.starts_with('-')) program.remove_prefix(1);  // a login shell
  process.program.Append(program.empty() ? "program" : program);
}

void JoinRun(std::string_view run, ProcessInfo& process) {
  process.run_id = TakeNumber(run);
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
  run.AppendNumber(process.run_id).Append(':').AppendNumber(process.pid).Append(':');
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
  BeginRun(*this);
}

void ProcessInfo::RestartAfterFork() {
  StartClock(*this);
  origin = format::Origin::kForked;
  forks = 0;
}

void ProcessInfo::ExpandPath(std::string_view pattern, std::string_view for_program,
                             bool make_unique, Path& path) const {
  FixedString<24> digits;
  format::ExpandOutput(pattern, for_program, digits.AppendNumber(pid).view(), make_unique,
                       [&path](std::string_view piece) { path.Append(piece); });
}

}  // namespace seep
