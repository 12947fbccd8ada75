// The options that several commands share.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>

#include "report/cli/suggestion.h"
#include "report/commands/commands.h"
#include "report/process/target/target.h"

namespace seep {

// Takes a name of the map in any case, and otherwise says which there are.
template <typename Value>
CLI::Validator OneOf(const std::map<std::string, Value>& choices) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& [name, value] : choices) names.push_back(name);
  return {[names](std::string& typed) {
            typed = CLI::detail::to_lower(typed);
            return std::ranges::count(names, typed) > 0 ? "" : ExplainUnknownChoice(typed, names);
          },
          ""};
}

CLI::Validator ExistingFolder();

inline constexpr std::string_view kFailOnLeak = "--fail-on-leak";

template <typename Value, typename Target>
CLI::Option* AddChoice(CLI::App& command, const std::string& flag, Target& target,
                       const std::map<std::string, Value>& choices,
                       const std::string& description) {
  return command
      .add_option_function<std::string>(
          flag, [&target, choices](const std::string& name) { target = choices.at(name); },
          description)
      ->transform(OneOf(choices));
}

// Returns a name such as "seep report".
std::string FullName(const CLI::App& command);
// Returns the option's flags with their dashes. A positional argument has none.
std::vector<std::string> FlagsOf(const CLI::Option& option);
bool TakesValue(const CLI::Option& option);
// Returns the words that the option takes, if they can be listed.
std::vector<std::string> ChoicesOf(const CLI::Option& option);

using Check = std::function<std::string(const std::string&)>;
Check ExpectDuration();
Check ExpectCount();

void AddAnalysisOptions(CLI::App& command, AnalysisOptions& options);
void AddSuppressions(CLI::App& command, AnalysisOptions& options);
void AddSysroot(CLI::App& command, AnalysisOptions& options);
void AddLeakGate(CLI::App& command, std::optional<double>& failing_bytes);
void AddSelectionOptions(CLI::App& command, SelectionOptions& options, const std::string& from,
                         const std::string& to);
void AddRecordingOptions(CLI::App& command, std::string& output, std::string& interval);
void AddPoolOption(CLI::App& command, std::string& pool);
CLI::Option* AddEventOption(CLI::App& command, const std::string& description,
                            const std::function<void(const std::string&)>& take);
void AddEventOptions(CLI::App& command, std::string& events, std::string& frequency);
void AddGuestSettings(CLI::App& command, std::map<std::string, std::string>& variables);
void AddOutputOptions(CLI::App& command, OutputOptions& options);

}  // namespace seep
