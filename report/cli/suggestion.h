// Suggests what the user may have meant by a word that the command line does not know.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace seep {

// Each returns a message that names the word and the suggestion.
std::string ExplainUnknownCommand(const CLI::App& program, const std::string& word);
std::string ExplainUnknownOption(const CLI::App& command, const std::string& word);

}  // namespace seep
