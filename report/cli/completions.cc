#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/cli/generators.h"
#include "report/cli/option_groups.h"
#include "report/model/escaping.h"

namespace seep {
namespace {

// How each shell completes a value.
struct Completer {
  std::string bash;
  std::string zsh;
};

Completer CompleterOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  if (type == "FILE") return {"_seep_paths -f", "_files"};
  if (type == "FOLDER") return {"_seep_paths -d", "_files -/"};
  if (type == "PID|NAME|jps") return {"_seep_processes", "_seep_processes"};
  if (type == "PID|NAME|FILE") {
    return {"_seep_processes; _seep_paths -f", "{_seep_processes; _files}"};
  }
  if (type.empty()) return {"_seep_command", "_normal"};
  const std::string words = fmt::format("{}", fmt::join(ChoicesOf(option), " "));
  return words.empty() ? Completer{":", " "} : Completer{"_seep_words " + words, "(" + words + ")"};
}

std::string BashCases(const CLI::App& command) {
  std::string cases;
  std::vector<std::string> flags;
  std::string argument = ":";
  for (const CLI::Option* option : command.get_options()) {
    const std::vector<std::string> names = FlagsOf(*option);
    flags.insert(flags.end(), names.begin(), names.end());
    if (option->get_positional()) {
      argument = CompleterOf(*option).bash;
    } else if (TakesValue(*option)) {
      cases +=
          fmt::format("      {}:*) {} ;;\n", fmt::join(names, ":* | "), CompleterOf(*option).bash);
    }
  }
  return fmt::format(
      "    {}) case $previous:$word in\n{}      *:-*) _seep_words {} ;;\n      *) {} ;;\n    esac "
      ";;\n",
      command.get_name(), cases, fmt::join(flags, " "), argument);
}

// Returns the option's description without its default, which follows in square brackets.
std::string Summary(const CLI::Option& option) {
  return option.get_description().substr(0, option.get_description().find(" ["));
}

std::string ZshCase(const CLI::App& command) {
  std::vector<std::string> specifications;
  for (const CLI::Option* option : command.get_options()) {
    const bool repeats = option->get_items_expected_max() > 1;
    const std::string action = CompleterOf(*option).zsh;
    if (option->get_positional()) {
      const char* position = action == "_normal" ? "(-)*:" : repeats ? "*" : "";
      specifications.push_back(fmt::format("{}:{}:{}", position, option->get_name(), action));
    }
    for (const std::string& flag : FlagsOf(*option)) {
      const std::string value = fmt::format(":{}:{}", option->get_single_name(), action);
      const char* joint = flag.starts_with("--") ? "=" : "+";
      specifications.push_back(fmt::format(
          "{}{}{}[{}]{}", repeats ? "*" : fmt::format("({})", fmt::join(FlagsOf(*option), " ")),
          flag, TakesValue(*option) ? joint : "", Summary(*option),
          TakesValue(*option) ? value : ""));
    }
  }
  std::ranges::transform(specifications, specifications.begin(), ShellQuoted);
  return fmt::format("  {}) _arguments -S \\\n    {} ;;\n", command.get_name(),
                     fmt::join(specifications, " \\\n    "));
}

}  // namespace

std::string BashCompletion(const CLI::App& program) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : program.get_subcommands({})) {
    names += command->get_name() + " ";
    cases += BashCases(*command);
  }
  return fmt::format(R"script(# shellcheck shell=bash
# Completion for seep.
_seep_add() {{ mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen "$@" -- "$word"); }}
_seep_words() {{ _seep_add -W "$*"; }}
_seep_paths() {{ compopt -o filenames 2>/dev/null; _seep_add "$1"; }}
# compgen expands its words, and anyone can choose the name of a process.
_seep_processes() {{ _seep_words jps "$(grep -hsx '[[:alnum:]._+-]*' /proc/[0-9]*/comm)"; }}
_seep_command() {{ compopt -o filenames 2>/dev/null; _seep_add -c; }}

_seep() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  [[ $word == = ]] && word=''
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then _seep_words {}--help --version; return; fi
  if [[ " ${{COMP_WORDS[*]:0:COMP_CWORD - 1}} " == *" -- "* ]]; then _seep_paths -f; return; fi
  case ${{COMP_WORDS[1]}} in
{}  esac
}}
complete -F _seep seep
)script",
                     names, cases);
}

std::string ZshCompletion(const CLI::App& program) {
  std::string commands;
  std::string cases;
  for (const CLI::App* command : program.get_subcommands({})) {
    commands += "    " + ShellQuoted(command->get_name() + ":" + command->get_description()) + "\n";
    cases += ZshCase(*command);
  }
  return fmt::format(R"script(#compdef seep

_seep_processes() {{
  local -a names=(jps ${{(f)"$(cat /proc/<->/comm 2>/dev/null)"}})
  compadd -a names
}}

if ((CURRENT == 2)); then
  local -a subcommands=(
{}  )
  _describe command subcommands
  compadd -- --help --version
  return
fi
local -i skipped=${{words[(ie)--]}}
if [[ $words[2] == run ]] && ((skipped < CURRENT)); then
  shift $skipped words
  ((CURRENT -= skipped))
  _normal
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)script",
                     commands, cases);
}

}  // namespace seep
