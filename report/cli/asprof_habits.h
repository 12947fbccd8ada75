// Lets `run` and `attach` take async-profiler's options where those do not clash with seep's, and
// says what to type where they do.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "report/commands/commands.h"

namespace seep {

// Adds -f, -t and --nativemem.
void AddAsprofOptions(CLI::App& attach, AttachOptions& options);

// Call these once the options are parsed. They turn a format or a JFR file after -o into a report
// to write at the end. They throw CLI::ValidationError.
void ResolveOutput(AttachOptions& options);
void ResolveOutput(RunOptions& options);

// Returns what to type in place of an option or an action of async-profiler's.
std::optional<std::string> SpellingOfAsprof(const std::string& word);

}  // namespace seep
