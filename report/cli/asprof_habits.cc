#include "report/cli/asprof_habits.h"

#include <fmt/format.h>

#include <map>

#include "interpose/format/environment.h"

namespace seep {
namespace {

std::optional<Format> AsprofFormat(const std::string& word) {
  static const std::map<std::string, Format> kFormats = {
      {"jfr", Format::kJfr},   {"collapsed", Format::kCollapsed}, {"flamegraph", Format::kHtml},
      {"tree", Format::kHtml}, {"flat", Format::kTable},          {"traces", Format::kCollapsed}};
  const auto found = kFormats.find(word);
  return found != kFormats.end() ? std::optional(found->second) : std::nullopt;
}

void RecordBesideJfr(std::string& output, std::optional<OutputOptions>& report) {
  if (!output.ends_with(format::kJfrExtension)) return;
  if (report)
    throw CLI::ValidationError("-o", "it names a JFR file, and -f another report: give one");
  report = {Format::kJfr, output};
  output.replace(output.size() - format::kJfrExtension.size(), std::string::npos,
                 format::kExtension);
}

}  // namespace

void AddAsprofOptions(CLI::App& attach, AttachOptions& options) {
  attach
      .add_option_function<std::string>(
          "-f,--file",
          [&options](const std::string& path) {
            options.report = {std::nullopt, path};
          },
          "Also write a report at the end, in the format of its extension, or in that of -o jfr, "
          "collapsed, flamegraph or flat")
      ->type_name("FILE");
  attach.add_flag("-t,--threads", options.is_by_thread,
                  "Begin that report's stacks with their thread");
  attach
      .add_option_function<std::string>(
          "--nativemem",
          [&options](const std::string& size) {
            if (!format::ParseInterval(size))
              throw CLI::ValidationError("--nativemem",
                                         "\"" + size + "\" is not " + format::kExpectedInterval);
            options.interval = size;
            if (!options.events.empty()) options.events += ",memory";
          },
          "The event memory, at this --interval")
      ->type_name("SIZE");
}

void ResolveOutput(AttachOptions& options) {
  if (const std::optional<Format> format = AsprofFormat(options.output)) {
    if (!options.report && (format == Format::kJfr || format == Format::kHtml))
      throw CLI::ValidationError("-o " + options.output, "it needs a file: add -f FILE");
    options.report = {format, options.report ? options.report->path : ""};
    options.output.clear();
  } else if (options.report && options.report->path.ends_with(format::kExtension) &&
             options.output.empty()) {
    options.output = options.report->path;
    options.report.reset();
  } else if (options.report && FormatsByName().contains(options.report->path)) {
    throw CLI::ValidationError("-f", "here it takes a file, as in -f out.html, and not a format");
  }
  RecordBesideJfr(options.output, options.report);
}

void ResolveOutput(RunOptions& options) {
  if (AsprofFormat(options.output)) {
    throw CLI::ValidationError("-o",
                               "it takes a file, as in -o app.seep or -o app.jfr. seep report "
                               "makes the other formats from that");
  }
  RecordBesideJfr(options.output, options.report);
}

std::optional<std::string> SpellingOfAsprof(const std::string& word) {
  static const std::map<std::string, std::string> kSpellings = {
      {"start", "seep attach PID --background"},
      {"stop", "seep detach PID"},
      {"dump", "seep report on the recording, which may be running"},
      {"status", "seep top PID"},
      {"--all", "-e memory,cpu,wall,alloc,lock"},
      {"--alloc", "-e alloc, which adapts its interval"},
      {"--live", "-e alloc, which has what stays live too"},
      {"--lock", "-e lock, which counts every wait"},
      {"--nativelock", "-e lock, which counts every wait"},
      {"--wall", "-e wall, with -i for its interval"},
      {"--nofree", "seep report FILE --view allocated"},
      {"--total", "seep report FILE, which shows both totals and counts"},
      {"--reverse", "the key i on the page"},
      {"-I", "seep report FILE --focus REGEX"},
      {"--include", "seep report FILE --focus REGEX"},
      {"-X", "seep report FILE --ignore REGEX"},
      {"--exclude", "seep report FILE --ignore REGEX"},
      {"--loop", "one recording, which stays under its cap, and seep report --from and --to"},
      {"--cstack", "no option: stacks always have both Java and native frames"},
      {"-j", "no option: stacks have up to 1,000 frames"}};
  const auto found = kSpellings.find(word);
  if (found == kSpellings.end()) return std::nullopt;
  return fmt::format("{} is async-profiler's. With seep, use {}.", word, found->second);
}

}  // namespace seep
