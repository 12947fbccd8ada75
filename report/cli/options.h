// Defines each command and its options for the parser.
#pragma once

#include <CLI/CLI.hpp>

#include "report/commands/commands.h"

namespace seep {

CLI::App* AddCommand(CLI::App& app, RunOptions& options);
CLI::App* AddCommand(CLI::App& app, InspectOptions& options);
CLI::App* AddCommand(CLI::App& app, AttachOptions& options);
CLI::App* AddCommand(CLI::App& app, DetachOptions& options);
CLI::App* AddCommand(CLI::App& app, SnapshotOptions& options);
CLI::App* AddCommand(CLI::App& app, DiffOptions& options);
CLI::App* AddCommand(CLI::App& app, ReportOptions& options);
CLI::App* AddCommand(CLI::App& app, TopOptions& options);
CLI::App* AddCommand(CLI::App& app, ListOptions& options);
CLI::App* AddCommand(CLI::App& app, ServeOptions& options);

}  // namespace seep
