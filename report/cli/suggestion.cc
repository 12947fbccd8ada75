#include "report/cli/suggestion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "interpose/format/quantity.h"
#include "report/cli/option_groups.h"
#include "report/model/escaping.h"
#include "report/os/executable.h"

namespace seep {
namespace {

// Returns the number of letters that are added, dropped, changed, or swapped with the next.
size_t TypingErrors(std::string_view typed, std::string_view meant) {
  std::vector errors(typed.size() + 1, std::vector<size_t>(meant.size() + 1));
  for (size_t i = 0; i <= typed.size(); ++i) {
    for (size_t j = 0; j <= meant.size(); ++j) {
      size_t& least = errors[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      least = std::min({errors[i - 1][j] + 1, errors[i][j - 1] + 1,
                        errors[i - 1][j - 1] + (typed[i - 1] == meant[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1]) {
        least = std::min(least, errors[i - 2][j - 2] + 1);
      }
    }
  }
  return errors.back().back();
}

std::optional<std::string> Nearest(const std::string& word, const std::vector<std::string>& names) {
  const std::string typed = CLI::detail::to_lower(word);
  const auto errors = [&](const std::string& name) {
    return typed.size() > 2 && name.starts_with(typed) ? 0 : TypingErrors(typed, name);
  };
  const auto best = std::ranges::min_element(names, {}, errors);
  const size_t tolerated = typed.size() < 5 ? 1 : 2;
  return best != names.end() && errors(*best) <= tolerated ? std::optional(*best) : std::nullopt;
}

// Returns the command that takes this word as its argument. Users of other profilers are used to
// giving no command.
std::optional<std::string> CommandThatTakes(const std::string& word) {
  if (format::ParseCount(word) || word == "jps") return "attach";
  if (FindExecutable(word).error == 0) return "run --";
  std::error_code absent;
  return std::filesystem::is_regular_file(word, absent) ? std::optional("report") : std::nullopt;
}

}  // namespace

std::string ExplainUnknownCommand(const CLI::App& program, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : program.get_subcommands({})) names.push_back(command->get_name());
  std::optional<std::string> meant = word == "record" ? "run" : Nearest(word, names);
  if (word == "version") meant = "--version";
  if (const std::optional<std::string> command = CommandThatTakes(word); command && !meant) {
    meant = *command + " " + ShellQuoted(word);
  }
  return fmt::format("\"{}\" is not a command. {}", word,
                     meant ? fmt::format("Did you mean: seep {}", *meant) : "See seep --help.");
}

std::string ExplainUnknownOption(const CLI::App& command, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    std::ranges::copy(option->get_lnames(), std::back_inserter(names));
  }
  const std::string flag = word.substr(0, word.find('='));
  if (flag == "--version") return "--version takes no command: seep --version";
  const std::optional<std::string> meant =
      Nearest(flag.substr(std::min(flag.find_first_not_of('-'), flag.size())), names);
  return fmt::format("{} is not an option of {}. {}", flag, FullName(command),
                     meant ? fmt::format("Did you mean --{}?", *meant)
                           : fmt::format("See {} --help.", FullName(command)));
}

std::string ExplainUnknownChoice(const std::string& word, const std::vector<std::string>& choices) {
  const std::optional<std::string> meant = Nearest(word, choices);
  return fmt::format("\"{}\" is not one of {}{}", word, fmt::join(choices, ", "),
                     meant ? ". The nearest is " + *meant : "");
}

}  // namespace seep
