// The commands of `seep`. Each returns the exit status, or throws Error.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/commands/report_output.h"
#include "report/load/analysis_options.h"
#include "report/sites/stack_filter.h"

namespace seep {

// The options that choose what `report` and `diff` take from their files.
struct SelectionOptions {
  std::string from;
  std::string to;
  Filters filters;
  std::vector<Kind> kinds;
  std::string perf_map;
};

struct RunOptions {
  std::vector<std::string> command;
  std::string output;
  std::map<std::string, std::string> variables;  // for the guest; an empty one is not set
  std::string allocator;
  std::optional<OutputOptions> report;  // what to write at the end, besides the verdict
  bool scans = false;
  std::optional<double> failing_bytes;
  AnalysisOptions analysis;
};

struct ReportOptions {
  std::vector<std::string> files;
  std::optional<ViewKind> view;
  std::optional<EventSet> events;
  bool is_alone = false;
  bool is_by_thread = false;
  std::vector<std::string> source_folders;
  std::optional<double> failing_bytes;
  SelectionOptions selection;
  OutputOptions output;
  AnalysisOptions analysis;
};

struct AttachOptions {
  std::string process;
  std::optional<double> duration;
  bool in_background = false;
  bool is_of_tree = false;
  bool scans = false;
  std::string output;
  std::string interval;
  std::string events;
  std::string frequency;
  std::string pool;
  std::optional<OutputOptions> report;  // what to write at the end, besides the verdict
  bool is_by_thread = false;
  AnalysisOptions analysis;
};

struct InspectOptions {
  std::string source;
  bool shows_examples = false;
  bool is_of_tree = false;
  bool follows_all_references = false;
  OutputOptions output;
  AnalysisOptions analysis;
};

struct DetachOptions {
  std::string process;
  AnalysisOptions analysis;
};

struct SnapshotOptions {
  std::string source;
  std::string when;
  bool scans = false;
  std::string output;
  AnalysisOptions analysis;
};

struct ListOptions {
  std::string process;  // empty to list all events
};

struct DiffOptions {
  std::string before;
  std::string after;
  std::optional<EventSet> events;
  SelectionOptions selection;
  OutputOptions output;
  AnalysisOptions analysis;
};

struct TopOptions {
  std::string source;
  double delay = 1;
  bool is_of_tree = false;
  size_t frames = 0;  // 0 for no limit
  AnalysisOptions analysis;
};

struct ServeOptions {
  std::string folder;
  std::string host = "127.0.0.1";
  int port = 9737;
  AnalysisOptions analysis;
};

int RunCommand(const RunOptions& options);
int InspectCommand(const InspectOptions& options);
int AttachCommand(const AttachOptions& options);
int DetachCommand(const DetachOptions& options);
int SnapshotCommand(const SnapshotOptions& options);
int DiffCommand(const DiffOptions& options);
int ReportCommand(const ReportOptions& options);
// Writes the report that `run` or `attach` was asked for, and says where it is.
void ReportOnRecording(const std::string& recording, const OutputOptions& output,
                       const AnalysisOptions& analysis, bool is_by_thread = false);
int TopCommand(const TopOptions& options);
int ServeCommand(const ServeOptions& options);
int ListCommand(const ListOptions& options);

}  // namespace seep
