#include "interpose/runtime/identity.h"

#include <algorithm>
#include <memory>

#include "interpose/base/environment.h"
#include "interpose/base/hash.h"
#include "interpose/base/system.h"
#include "interpose/format/environment.h"

namespace seep {

constinit Identity identity;

namespace {

constinit FixedString<4352> run_entry;

void StartClock() {
  identity.pid = ProcessId();
  identity.parent_pid = static_cast<int>(Syscall(SYS_getppid));
  identity.start_nanos = MonotonicNanos();
  identity.start_unix_nanos = UnixNanos();
}

void JoinRun(std::string_view run) {
  identity.run_id = TakeNumber(run);
  if (TakeNumber(run) != static_cast<uint64_t>(identity.pid)) {
    identity.origin = format::Origin::kExecuted;
  }
  identity.previous_program.Append(First(run, run.find('/')));
  identity.folder.Append(From(run, run.find('/')));
}

void BeginRun() {
  static constinit std::array<char, 4096> folder{};
  identity.run_id = Mix(identity.start_unix_nanos, identity.pid);
  identity.folder.Append(WorkingFolder(folder));
}

void TellDescendants() {
  run_entry.Append(format::kRunVariable).Append('=');
  run_entry.AppendNumber(identity.run_id).Append(':').AppendNumber(identity.pid).Append(':');
  run_entry.Append(identity.program.view()).Append(identity.folder.view());
  PutVariable(format::kRunVariable, run_entry.c_str());
}

void Describe(std::span<char*> arguments, std::string_view output, bool reads_environment) {
  std::construct_at(&identity);
  StartClock();
  for (const char* argument : arguments) {
    if (argument != nullptr) identity.command_line.Append(argument).Append('\0');
  }
  std::string_view program = BaseName(identity.command_line.c_str());
  if (program.starts_with('-')) program.remove_prefix(1);  // a login shell
  identity.program.Append(program.empty() ? "program" : program);
  identity.output.Append(output.empty() ? format::kDefaultOutput : output);
  const std::string_view cgroup_root =
      reads_environment ? GetVariable(format::kCgroupRootVariable) : "";
  identity.cgroup_root.Append(cgroup_root.empty() ? "/sys/fs/cgroup" : cgroup_root);
  if (reads_environment) {
    identity.max_file_bytes = ReadSetting(format::kMaxFileSizeVariable, format::ParseMaxFileSize,
                                          format::kExpectedMaxFileSize);
    identity.scans_at_end =
        ReadSetting(format::kReferencesVariable, format::ParseSwitch, format::kExpectedSwitch) != 0;
    identity.scans_unasked = GetVariable(format::kReferencesVariable) != "0";
    identity.forces_collections =
        ReadSetting(format::kCollectVariable, format::ParseSwitch, format::kExpectedSwitch) != 0;
  }
}

}  // namespace

void ExpandPath(std::string_view pattern, std::string_view program, bool shared, Path& path) {
  FixedString<24> digits;
  format::ExpandOutput(pattern, program, digits.AppendNumber(identity.pid).view(), shared,
                       [&path](std::string_view piece) { path.Append(piece); });
}

void Identity::OutputPath(std::string_view for_program, bool shared, Path& path) const {
  path.Clear();
  if (!output.view().starts_with('/')) path.Append(folder.view()).Append('/');
  ExpandPath(output.view(), for_program, shared, path);
}

void LearnIdentity(std::span<char*> arguments, bool tell_descendants) {
  Describe(arguments, GetVariable(format::kOutputVariable), true);
  const std::string_view run = GetVariable(format::kRunVariable);
  if (run.find('/') != std::string_view::npos) {
    JoinRun(run);
  } else {
    BeginRun();
  }
  if (identity.origin == format::Origin::kFirst && tell_descendants) TellDescendants();
}

void LearnLateIdentity(std::span<char*> arguments, std::string_view output, bool is_attached) {
  // An attached host may be changing its environment, and may have freed or reused its arguments.
  // The tool reads those from /proc.
  Describe(is_attached ? std::span<char*>() : arguments, output, !is_attached);
  identity.began_late = true;
  identity.is_attached = is_attached;
  BeginRun();
}

void RenewIdentityAfterFork() {
  StartClock();
  identity.origin = format::Origin::kForked;
}

}  // namespace seep
