#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "report/analyze/analysis.h"
#include "report/analyze/views.h"
#include "report/commands/commands.h"
#include "report/commands/recording_source.h"
#include "report/console/messages.h"
#include "report/ledger/ledger_builder.h"
#include "report/model/error.h"
#include "report/model/escaping.h"
#include "report/model/units.h"
#include "report/process/target/descendants.h"
#include "report/read/recording/chunk_file.h"
#include "report/save/recording_file.h"
#include "report/save/snapshot_encoder.h"
#include "report/timeline/snapshot.h"
#include "report/timeline/tick_lookup.h"
#include "report/write/text/text.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

Profile Cut(const Profile& profile, const std::string& when, bool is_now) {
  const AttributedProfile attributed(profile, {});
  const size_t tick = FindTick(attributed, when);
  return CutSnapshot(attributed, is_now ? profile.ticks.size() - 1 : tick,
                     profile.snapshot_reason.value_or(when.empty() ? "seep snapshot"
                                                                   : "seep snapshot --at " + when));
}

// Has the process scan its memory now, and returns the recording with that scan.
Profile ReadScanned(RecordingSource& source, const std::string& name) {
  if (!source.is_process())
    throw Error("--references needs a running process, and {} is a file", name);
  if (!source.ScanReferences())
    throw Error("{} did not respond, so its memory was not scanned", name);
  Profile profile = source.Read();
  RequireMemory(profile);
  if (!profile.HasRequestedScan() || !profile.LastScan()->IsAt(profile.ticks.back().seconds)) {
    throw Error("{} did not scan its memory: it is ending, or has an older libseep.so.{}{}", name,
                profile.warnings.empty() ? "" : " ", fmt::join(TextsOf(profile.warnings), " "));
  }
  source.Symbolize(profile);
  return profile;
}

Profile TakeSnapshot(RecordingSource& source, const std::string& when) {
  const bool is_now = source.is_process() && when.empty();
  const bool is_fresh = !is_now || source.BringUpToDate();
  Profile snapshot = Cut(source.Read(), when, is_now);
  source.Symbolize(snapshot);
  if (!is_fresh) {
    snapshot.warnings.push_back(
        {"no_response",
         "The process did not respond, so this snapshot has the last state that it recorded."});
  }
  return snapshot;
}

}  // namespace

int SnapshotCommand(const SnapshotOptions& options) {
  RecordingSource source(options.source, options.analysis);
  std::optional<Profile> scanned;
  if (options.scans) scanned = ReadScanned(source, options.source);
  const Profile snapshot = scanned ? Cut(*scanned, "", true) : TakeSnapshot(source, options.when);
  const double seconds = snapshot.ticks.back().seconds;
  std::string program = snapshot.process.program;
  std::ranges::replace(program, '/', '_');
  const fs::path path = ExpandName(
      options.output.empty() ? fmt::format("%n.%p.snapshot-{:.1f}s.seep", seconds) : options.output,
      program, snapshot.process.pid);
  // A recording holds every moment, and cannot be made again.
  if (const auto header = PeekHeader(path); header && header->run_id != 0) {
    throw Error("{} is a recording, and -o would overwrite it", path.string());
  }
  CheckRecordingPath(path, path);
  WriteFully(CreateRecording(path), path, EncodeSnapshot(snapshot));

  const AttributedProfile attributed(snapshot, {});
  const Amount live = BuildView(attributed, {}, ViewKind::kLive, {}, Sites::kWithout).total;
  const auto resident = static_cast<double>(BuildLedger(attributed).last().resident);
  std::cout << Printable(fmt::format(
                   "{}: {} after {}, with {} live{}", path.string(), ProcessName(snapshot.process),
                   FormatDuration(seconds), AmountText(live),
                   resident > 0 ? " and " + FormatBytes(resident) + " resident" : ""))
            << '\n';
  if (scanned) {
    try {
      source.InspectHolders(*scanned, options.analysis);
    } catch (const Error& error) {
      PrintMessage(fmt::format("the full paths to the holders are missing: {}", error.what()));
    }
    scanned->children = {.count = Descendants(source.target()).members().size(),
                         .were_watched = false};
    std::cout << '\n';
    WriteText(Analysis(std::move(*scanned), ReadCriteria(options.analysis)).MakeReport(),
              std::cout);
    return 0;
  }
  for (const Warning& warning : snapshot.AllWarnings()) PrintMessage("warning: " + warning.text);
  return 0;
}

}  // namespace seep
