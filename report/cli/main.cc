// Parses the command line and runs the command.
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <span>

#include "interpose/format/quantity.h"
#include "report/cli/asprof_habits.h"
#include "report/cli/generators.h"
#include "report/cli/option_groups.h"
#include "report/cli/options.h"
#include "report/cli/suggestion.h"
#include "report/commands/exit_status.h"
#include "report/console/messages.h"
#include "report/model/error.h"
#include "report/model/escaping.h"

namespace seep {
namespace {

using exit_status::kUsageError;

int Fail(const std::string& message, int status) {
  PrintMessage(message);
  return status;
}

void Describe(CLI::App& app) {
  app.set_version_flag("--version", "seep " SEEP_VERSION);
  using Generator = std::string (*)(const CLI::App&);
  const std::map<std::string, Generator> generators{
      {"man", ManPage}, {"bash", BashCompletion}, {"zsh", ZshCompletion}};
  app.add_option_function<std::string>(
         "--generate",
         [&app, generators](const std::string& name) {
           std::cout << generators.at(name)(app);
           throw CLI::Success();
         },
         "Print the man page, or a shell's completion")
      ->type_name("man|bash|zsh")
      ->check(CLI::IsMember(generators).description(""));
  std::string footer =
      "Examples:\n  seep run -- java -jar orders.jar\n  seep attach 4121 -d 10m\n  seep report "
      "java.4121.seep -o leak.html\n  seep report --help\n\nExit status:";
  for (const auto& [status, meaning] : exit_status::kMeanings) {
    footer += fmt::format("\n  {:<10}{}", status, meaning);
  }
  app.footer(footer);
}

std::string Explain(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  std::vector<std::string> words = command.remaining();
  if (command.get_name() == "attach")
    std::ranges::copy(command.get_option("process")->results(), std::back_inserter(words));
  for (const std::string& word :
       command.get_name() == "attach" || &command == &app ? words : std::vector<std::string>()) {
    if (const auto spelling = SpellingOfAsprof(word)) return *spelling;
  }
  // An unknown word is often the reason for another complaint.
  if (const std::vector<std::string> unknown = app.remaining(); !unknown.empty()) {
    return unknown[0].starts_with('-') ? ExplainUnknownOption(app, unknown[0])
                                       : ExplainUnknownCommand(app, unknown[0]);
  }
  if (const std::vector<std::string> unknown = command.remaining(); !unknown.empty()) {
    if (unknown[0].starts_with('-')) return ExplainUnknownOption(command, unknown[0]);
    if (command.get_name() == "diff") {
      return "seep diff compares two files. For a series of dumps, use seep report.";
    }
  }
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_required() || !option->empty() || error.get_name() != "RequiredError")
      continue;
    return fmt::format("{0} needs an argument: {1}. See {0} --help.", FullName(command),
                       option->get_type_name());
  }
  return fmt::format("{}. See {} --help.", error.what(), FullName(command));
}

// From 2.4 on, CLI11 passes over a variable whose value is invalid. This makes that an error.
void CheckVariables(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    const char* value = std::getenv(option->get_envname().c_str());
    if (!option->empty() || value == nullptr || *value == '\0') continue;
    option->add_result(value);
    option->run_callback();
  }
}

// Returns the arguments in reverse, as CLI11 takes them. It joins a size to the --fail-on-leak
// before it, which the parser could not tell from a file.
std::vector<std::string> Reversed(std::span<char*> arguments) {
  std::vector<std::string> words;
  for (const char* argument : arguments) {
    if (!words.empty() && words.back() == kFailOnLeak && format::ParseSize(argument)) {
      words.back().append("=").append(argument);
    } else {
      words.emplace_back(argument);
    }
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  return {words.rbegin(), words.rend()};
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Finds native memory leaks in JVM and C++ processes: what leaks, how fast, and from which "
      "line.",
      "seep");
  app.require_subcommand(0, 1);
  RunOptions run_options;
  InspectOptions inspect_options;
  AttachOptions attach_options;
  DetachOptions detach_options;
  SnapshotOptions snapshot_options;
  DiffOptions diff_options;
  ReportOptions report_options;
  TopOptions top_options;
  ListOptions list_options;
  ServeOptions serve_options;
  const CLI::App* run = AddCommand(app, run_options);
  const CLI::App* inspect = AddCommand(app, inspect_options);
  const CLI::App* attach = AddCommand(app, attach_options);
  const CLI::App* detach = AddCommand(app, detach_options);
  const CLI::App* snapshot = AddCommand(app, snapshot_options);
  const CLI::App* diff = AddCommand(app, diff_options);
  const CLI::App* report = AddCommand(app, report_options);
  const CLI::App* top = AddCommand(app, top_options);
  const CLI::App* list = AddCommand(app, list_options);
  const CLI::App* serve = AddCommand(app, serve_options);
  Describe(app);

  // All after the first "--" is the command, whatever it looks like.
  char** const end = argv + argc;
  const bool is_run = argc > 1 && std::string_view(argv[1]) == run->get_name();
  char** const dashes = is_run ? std::find(argv, end, std::string_view("--")) : end;
  // A reader such as head may leave early. The command of `run` must inherit what seep did.
  if (!is_run) std::signal(SIGPIPE, SIG_IGN);
  try {
    app.parse(Reversed({argv + 1, dashes}));
    for (CLI::App* command : app.get_subcommands()) CheckVariables(*command);
  } catch (const CLI::CallForHelp& request) {
    if (!app.remaining().empty()) return Fail(Explain(app, request), kUsageError);
    return app.exit(request);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Fail(Explain(app, error), kUsageError);
  }
  if (inspect->parsed()) return InspectCommand(inspect_options);
  if (attach->parsed()) return AttachCommand(attach_options);
  if (detach->parsed()) return DetachCommand(detach_options);
  if (snapshot->parsed()) return SnapshotCommand(snapshot_options);
  if (diff->parsed()) return DiffCommand(diff_options);
  if (report->parsed()) return ReportCommand(report_options);
  if (top->parsed()) return TopCommand(top_options);
  if (list->parsed()) return ListCommand(list_options);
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
    const int status = seep::Main(argc, argv);
    seep::FlushStandardOutput();
    return status;
  } catch (const seep::Error& error) {
    seep::PrintMessage(error.what());
    for (const std::string& line : error.lines()) std::cerr << seep::Printable(line) << '\n';
  } catch (const std::bad_alloc&) {
    seep::PrintMessage(
        "the seep command ran out of memory. Give it more (see ulimit -v and the container's "
        "limit), or copy the recording to a larger machine and run seep report there");
  } catch (const std::exception& error) {
    seep::PrintMessage(fmt::format("the command failed unexpectedly: {}", error.what()));
  }
  return seep::exit_status::kFailure;
}
