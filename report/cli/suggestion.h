// Suggests what the user may have meant by a word that the command line does not know.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace seep {

// Each returns a message that names the word and the suggestion.
std::string ExplainUnknownCommand(const CLI::App& program, const std::string& word);
std::string ExplainUnknownOption(const CLI::App& command, const std::string& word);

std::string ExplainUnknownChoice(const std::string& word, const std::vector<std::string>& choices);

}  // namespace seep
