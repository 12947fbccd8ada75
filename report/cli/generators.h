// Generates the man page and the shells' completions from the definition of the command line, so
// that they cannot fall behind it.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace seep {

std::string ManPage(const CLI::App& program);
std::string BashCompletion(const CLI::App& program);
std::string ZshCompletion(const CLI::App& program);

}  // namespace seep
