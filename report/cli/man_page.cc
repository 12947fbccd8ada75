#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "report/cli/generators.h"
#include "report/cli/option_groups.h"
#include "report/commands/exit_status.h"

namespace seep {
namespace {

std::string Roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    escaped += letter == '\\'   ? "\\e"
               : letter == '-'  ? "\\-"
               : letter == '\n' ? "\n\\&"
                                : std::string(1, letter);
  }
  return escaped;
}

std::string Term(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", Roff(term), Roff(meaning));
}

std::string Synopsis(const CLI::App& command) {
  std::string line = fmt::format("\\fB{}\\fR [\\fIoptions\\fR]", FullName(command));
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_positional()) continue;
    line += fmt::format(" \\fI{}\\fR{}", option->get_name(),
                        option->get_items_expected_max() > 1 ? "..." : "");
  }
  return line + "\n.br\n";
}

std::string Section(const CLI::App& command) {
  std::string text =
      fmt::format(".SS {}\n{}.\n", FullName(command), Roff(command.get_description()));
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    const std::string names = option->get_positional()
                                  ? option->get_name()
                                  : fmt::format("{}", fmt::join(FlagsOf(*option), ", "));
    text += Term(names + (TakesValue(*option) ? " " + option->get_type_name() : ""),
                 option->get_description());
  }
  return text + fmt::format(".PP\n.EX\n{}\n.EE\n", Roff(command.get_footer()));
}

}  // namespace

std::string ManPage(const CLI::App& program) {
  std::string synopses;
  std::string sections;
  std::map<std::string, std::string> variables;
  for (const CLI::App* command : program.get_subcommands({})) {
    synopses += Synopsis(*command);
    sections += Section(*command);
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_envname().empty()) continue;
      variables.emplace(option->get_envname(),
                        fmt::format("As {} of {}", option->get_name(), FullName(*command)));
    }
  }
  std::string environment = Term("NO_COLOR", "If it is not empty, seep top uses no colour") +
                            Term("DEBUGINFOD_URLS", "Servers to ask for debug files");
  for (const auto& [name, meaning] : variables) environment += Term(name, meaning);
  std::string statuses;
  for (const auto& [status, meaning] : exit_status::kMeanings) statuses += Term(status, meaning);
  return fmt::format(R"(.TH SEEP 1 "" "seep {}" "User Commands"
.nh
.ad l
.SH NAME
seep \- find native memory leaks in JVM and C++ processes
.SH SYNOPSIS
{}.SH DESCRIPTION
{}
.PP
A program that is started with \fBlibseep.so\fR in \fBLD_PRELOAD\fR makes the same recording as under
\fBseep run\fR, and reads the variables for its name, interval, caps and snapshots.
Defaults are shown in square brackets.
.SH COMMANDS
{}.SH ENVIRONMENT
{}.SH EXIT STATUS
{}.SH SEE ALSO
The manual, which begins at \fIshare/doc/seep/docs/README.md\fR beside the folder of the program.
)",
                     SEEP_VERSION, synopses, Roff(program.get_description()), sections, environment,
                     statuses);
}

}  // namespace seep
