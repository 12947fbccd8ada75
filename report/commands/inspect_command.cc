#include <filesystem>
#include <iostream>

#include "report/commands/commands.h"
#include "report/commands/process_inspection.h"
#include "report/console/messages.h"
#include "report/inspect/image/core_image.h"
#include "report/load/profile_loader.h"
#include "report/model/error.h"
#include "report/model/escaping.h"
#include "report/model/holder_stacks.h"
#include "report/process/attach/live_process.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"
#include "report/save/inspection_encoder.h"
#include "report/save/recording_file.h"
#include "report/save/snapshot_encoder.h"

namespace seep {
namespace {

// A name may be both a process's and that of its program's file, in the current folder.
bool IsFileToInspect(const std::string& source) {
  if (source.find_first_not_of("0123456789") == std::string::npos) return false;
  if (std::error_code absent; !std::filesystem::is_regular_file(source, absent))
    return source.find('/') != std::string::npos && !std::filesystem::exists(source, absent);
  return access(source.c_str(), X_OK) != 0 || PeekHeader(source) || IsCoreFile(source);
}

// Returns a profile that holds nothing but the inspection.
Profile TakeInspection(const InspectOptions& options, StatusLine& status) {
  InspectionRequest request{.wants_examples = options.shows_examples,
                            .follows_all_references = options.follows_all_references,
                            .show_progress = [&](const std::string& step) { status.Show(step); }};
  Profile profile{.path = options.source, .snapshot_reason = "seep inspect", .ticks = {{}}};
  if (!IsFileToInspect(options.source)) {
    const Target target = FindTarget(options.source, options.is_of_tree);
    target.CheckAccess();
    const LiveProcess process(target);
    request.paths = process.PathsFor(options.analysis.debug_folders);
    profile.process = process.process();
    profile.process.pid = target.pid();
    profile.inspection =
        options.is_of_tree ? InspectTree(target, request) : InspectProcess(target, request);
    if (!options.is_of_tree) WarnOfDescendants(target, *profile.inspection);
  } else if (options.is_of_tree) {
    throw Error("--tree needs a running process, and {} is a file", options.source);
  } else if (PeekHeader(options.source)) {
    Profile saved = ReadRecording(options.source).profile;
    if (!saved.inspection)
      throw Error("{} is a recording, and was not written by seep inspect: use seep report",
                  options.source);
    profile.process = {.pid = saved.process.pid,
                       .program = saved.process.program,
                       .title = saved.process.title,
                       .command_line = saved.process.command_line};
    profile.inspection = std::move(saved.inspection);
  } else {
    status.Show("reading " + options.source);
    CoreImage core(options.source, options.analysis.sysroot);
    request.paths = SearchPathsOf(options.analysis);
    profile.process = core.process();
    profile.inspection = Inspect(core, request);
    profile.inspection->unix_seconds = core.written_unix_seconds();
  }
  profile.process.runtime = profile.inspection->runtime;
  profile.process.start_unix_seconds = profile.inspection->unix_seconds;
  profile.ticks[0].resident_bytes = profile.inspection->memory.resident;
  return profile;
}

// A name that stands for no format is that of a file to save.
bool IsToBeSaved(const OutputOptions& output) {
  return !output.format && !output.path.empty() && output.path != "-" &&
         !output.path.starts_with("/dev/") &&
         (!FormatOfName(output.path) || !std::filesystem::path(output.path).has_extension());
}

}  // namespace

int InspectCommand(const InspectOptions& options) {
  const std::string& path = options.output.path;
  const bool saves = IsToBeSaved(options.output);
  if (saves) {
    if (const auto header = PeekHeader(path); (header && header->run_id != 0) || IsCoreFile(path))
      throw Error("{} is a recording or a core file, and -o would overwrite it", path);
    CheckRecordingPath(path, path);
  }
  ReportOutput output(saves ? OutputOptions{} : options.output, {options.source});

  StatusLine status;
  Profile profile = TakeInspection(options, status);
  if (saves) {
    Profile bare = profile;
    bare.inspection.reset();
    WriteFully(CreateRecording(path), path,
               EncodeSnapshot(bare) + EncodeInspection(*profile.inspection));
  }
  AddHolderStacks(profile);
  const Analysis analysis(std::move(profile), {});
  const Report report =
      analysis.MakeReport(ContentsFor(output.format(), ViewKind::kLive, analysis.profile()));
  output.Write(report, status);
  if (!ShowsWarnings(output.format())) {
    for (const Warning& warning : report.verdict.warnings) PrintMessage("warning: " + warning.text);
  }
  if (saves) {
    std::cout << "\nFlame graph: seep report " << Printable(ShellQuoted(path))
              << " -o holders.html\n";
  }
  return 0;
}

}  // namespace seep
