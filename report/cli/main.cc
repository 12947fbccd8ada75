// The command line.
#include <iostream>
#include <span>

#include "interpose/format/quantity.h"
#include "report/cli/option_groups.h"
#include "report/cli/options.h"
#include "report/cli/output.h"
#include "report/model/error.h"
#include "report/write/wording.h"

namespace seep {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

int Fail(const std::string& message, int status) {
  Say(message);
  return status;
}

// As the parser takes them. It cannot tell that a size after --fail-on-leak belongs to that.
std::vector<std::string> Reversed(std::span<char*> arguments) {
  std::vector<std::string> words;
  for (const char* argument : arguments) {
    if (!words.empty() && words.back() == kFailOnLeak && format::ParseSize(argument)) {
      words.back().append("=").append(argument);
    } else {
      words.emplace_back(argument);
    }
  }
  return {words.rbegin(), words.rend()};
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Finds native memory leaks in JVM and C++ processes: what leaks, how fast, and from which "
      "line.",
      "seep");
  app.set_version_flag("--version", "seep " SEEP_VERSION);
  app.require_subcommand(0, 1);
  RunOptions run_options;
  AttachOptions attach_options;
  DetachOptions detach_options;
  SnapshotOptions snapshot_options;
  DiffOptions diff_options;
  ReportOptions report_options;
  TopOptions top_options;
  ServeOptions serve_options;
  const CLI::App* run = AddCommand(app, run_options);
  const CLI::App* attach = AddCommand(app, attach_options);
  const CLI::App* detach = AddCommand(app, detach_options);
  const CLI::App* snapshot = AddCommand(app, snapshot_options);
  const CLI::App* diff = AddCommand(app, diff_options);
  const CLI::App* report = AddCommand(app, report_options);
  const CLI::App* top = AddCommand(app, top_options);
  const CLI::App* serve = AddCommand(app, serve_options);

  // All after the first "--" is the command, whatever it looks like.
  char** const end = argv + argc;
  const bool is_run = argc > 1 && std::string_view(argv[1]) == run->get_name();
  char** const dashes = is_run ? std::find(argv, end, std::string_view("--")) : end;
  try {
    app.parse(Reversed({argv + 1, dashes}));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    if (diff->parsed() && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr &&
        !diff->remaining().empty() && !diff->remaining()[0].starts_with('-')) {
      return Fail("seep diff compares two files. For a series of dumps, use seep report.",
                  kUsageError);
    }
    return Fail(std::string(error.what()) + ". See seep " + command + "--help.", kUsageError);
  }
  if (attach->parsed()) return AttachCommand(attach_options);
  if (detach->parsed()) return DetachCommand(detach_options);
  if (snapshot->parsed()) return SnapshotCommand(snapshot_options);
  if (diff->parsed()) return DiffCommand(diff_options);
  if (report->parsed()) return ReportCommand(report_options);
  if (top->parsed()) return TopCommand(top_options);
  if (serve->parsed()) return ServeCommand(serve_options);
  if (!run->parsed()) {
    std::cerr << app.help();
    return kUsageError;
  }

  auto& command = run_options.command;
  if (dashes != end) command.insert(command.end(), command.empty() ? dashes + 1 : dashes, end);
  if (command.empty()) {
    return Fail("the command to run is missing: seep run -- COMMAND...", kUsageError);
  }
  return RunCommand(run_options);
}

}  // namespace
}  // namespace seep

int main(int argc, char** argv) {
  try {
    return seep::Main(argc, argv);
  } catch (const seep::Error& error) {
    seep::Say(error.what());
    for (const std::string& line : error.lines()) std::cerr << seep::Printable(line) << '\n';
  } catch (const std::exception& error) {
    seep::Say(error.what());
  }
  return seep::kFailure;
}
