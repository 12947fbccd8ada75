#include "report/cli/option_groups.h"

#include <cstdlib>

#include "interpose/format/environment.h"
#include "interpose/format/pools.h"
#include "interpose/format/quantity.h"
#include "interpose/format/signal_names.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

template <typename IsValid>
Check Expect(const std::string& expected, IsValid is_valid) {
  return [=](const std::string& text) {
    return is_valid(text) ? "" : "\"" + text + "\" is not " + expected;
  };
}

void AddKinds(CLI::App& command, std::vector<Kind>& kinds) {
  std::map<std::string, std::vector<Kind>> choices{
      {"all", {kKindsWithSites.begin(), kKindsWithSites.end()}}};
  for (const Kind kind : kKindsWithSites) choices.emplace(KindKey(kind), std::vector{kind});
  command
      .add_option_function<std::vector<std::string>>(
          "--kind",
          [&kinds, choices](const std::vector<std::string>& names) {
            for (const std::string& name : names)
              std::ranges::copy(choices.at(name), std::back_inserter(kinds));
          },
          "The kinds of memory to show: malloc, mapping, file, thread, metaspace, java_object, "
          "pool, memory_file or all [files and threads only if they grow or, in a diff, change]")
      ->type_name("KIND,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(OneOf(choices))
      ->transform([](const std::string& name) { return CLI::detail::trim_copy(name); });
}

}  // namespace

CLI::Validator ExistingFolder() {
  return {[](const std::string& path) {
            return CLI::ExistingDirectory(path).empty() ? "" : "there is no folder " + path;
          },
          ""};
}

std::string FullName(const CLI::App& command) {
  return command.get_parent() == nullptr ? command.get_name() : "seep " + command.get_name();
}

std::vector<std::string> FlagsOf(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

bool TakesValue(const CLI::Option& option) { return option.get_items_expected_max() > 0; }

std::vector<std::string> ChoicesOf(const CLI::Option& option) {
  std::vector<std::string> words;
  if (option.check_lname("format")) {
    for (const auto& [name, format] : FormatsByName()) words.push_back(name);
  } else if (option.check_lname("view")) {
    for (const ViewKind kind : kViewKinds) words.emplace_back(ViewKey(kind));
  } else if (option.check_lname("kind")) {
    for (const Kind kind : kKindsWithSites) words.emplace_back(KindKey(kind));
    words.emplace_back("all");
  } else if (option.check_lname("event")) {
    for (const Event event : ListOf(AllEvents())) words.emplace_back(format::NameOf(event));
  } else if (option.check_lname("allocator")) {
    words = {"jemalloc", "tcmalloc", "mimalloc"};
  } else if (option.get_type_name() == "TIME") {
    words = {"start", "peak", "end"};
  }
  return words;
}

void AddAnalysisOptions(CLI::App& command, AnalysisOptions& options) {
  command
      .add_option("--package", options.own_prefixes,
                  "Your own Java packages or C++ namespaces; sites are named by their frames")
      ->type_name("NAME,...")
      ->envname("SEEP_PACKAGE")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform([](const std::string& name) { return CLI::detail::trim_copy(name); });
  command
      .add_option("--debug-dir", options.debug_folders,
                  "Another folder with debug files, besides /usr/lib/debug")
      ->type_name("FOLDER")
      ->envname("SEEP_DEBUG_DIR")
      ->allow_extra_args(false)
      ->check(ExistingFolder());
}

void AddSuppressions(CLI::App& command, AnalysisOptions& options) {
  command
      .add_option("--suppressions", options.suppression_files,
                  "Patterns for the frames of known leaks, one a line; can be repeated")
      ->type_name("FILE")
      ->envname("SEEP_SUPPRESSIONS")
      ->allow_extra_args(false);
}

void AddSysroot(CLI::App& command, AnalysisOptions& options) {
  command
      .add_option("--sysroot", options.sysroot,
                  "A copy of the recorded machine's files, for binaries and debug files")
      ->type_name("FOLDER")
      ->envname("SEEP_SYSROOT")
      ->check(ExistingFolder());
}

void AddLeakGate(CLI::App& command, std::optional<double>& failing_bytes) {
  static constexpr const char* kVariable = "SEEP_FAIL_ON_LEAK";
  command.add_flag(std::string(kFailOnLeak) + "{true}")
      ->description(
          "Exit with 23 if memory leaks or keeps growing, or with =SIZE if it does by that much; "
          "with 24 if there is no verdict. A run that is undecided or under a second passes")
      ->envname(kVariable)
      ->check(Expect("a size such as 10M, or true or false",
                     [](const std::string& text) {
                       return format::ParseSwitch(text).has_value() || format::ParseSize(text);
                     }))
      ->each([&failing_bytes](const std::string& text) {
        // As the option's value, 0 is a size. As the variable's, it is a switch.
        const char* variable = std::getenv(kVariable);
        const std::optional<uint64_t> size = format::ParseSize(text);
        const bool is_switch = !size || (variable != nullptr && text == variable);
        if (!is_switch || format::ParseSwitch(text) != false) failing_bytes = size.value_or(0);
      });
}

void AddSelectionOptions(CLI::App& command, SelectionOptions& options, const std::string& from,
                         const std::string& to) {
  command.add_option("--from", options.from, from)->type_name("TIME");
  command.add_option("--to", options.to, to)->type_name("TIME");
  const auto add_filter = [&](const char* flag, std::vector<std::string>& patterns,
                              const char* description) {
    command.add_option(flag, patterns, description)
        ->type_name("REGEX")
        ->allow_extra_args(false)
        ->check([](const std::string& pattern) {
          const std::string fault = CheckPattern(pattern);
          return fault.empty() ? "" : "\"" + pattern + "\" is not a regular expression: " + fault;
        });
  };
  add_filter("--focus", options.filters.focus, "Only stacks with such a function, file or module");
  add_filter("--ignore", options.filters.ignore, "No stacks with such a function, file or module");
  AddKinds(command, options.kinds);
  command
      .add_option("--perf-map", options.perf_map, "Names for a JIT's code, as in /tmp/perf-PID.map")
      ->type_name("FILE");
}

Check ExpectDuration() {
  return Expect("a duration above 0, such as 90, 30s or 1h30m", [](const std::string& text) {
    return format::ParseDuration(text).value_or(0) > 0;
  });
}

Check ExpectCount() { return Expect("a whole number of at least 1", format::ParseCount); }

void AddRecordingOptions(CLI::App& command, std::string& output, std::string& interval) {
  command
      .add_option("-o,--output", output,
                  "The recording; %p is the pid, %n the program. For NAME.jfr, it is NAME.seep, "
                  "and is converted at the end [%n.%p.seep]")
      ->type_name("FILE")
      ->envname(format::kOutputVariable);
  command
      .add_option("--interval", interval,
                  "Mean bytes between samples; 0 records everything [adapts to the load]")
      ->type_name("SIZE")
      ->envname(format::kIntervalVariable)
      ->check([](const std::string& text) {
        const bool is_time = !format::ParseInterval(text) && format::ParsePeriodAsFrequency(text);
        return is_time ? "it counts bytes. For the time between samples, use -i " + text
                       : Expect(format::kExpectedInterval, format::ParseInterval)(text);
      });
}

void AddPoolOption(CLI::App& command, std::string& pool) {
  command
      .add_option_function<std::string>(
          "--pool",
          [&pool](const std::string& text) {
            if (!format::ParsePool(text))
              throw CLI::ValidationError("--pool",
                                         "\"" + text + "\" is not " + format::kExpectedPool);
            pool = text;
            std::ranges::replace(pool, '\n', ' ');
          },
          "The functions of a custom memory pool, to record its blocks, as in 'get(pool,size) "
          "put(pool,block) clear(pool)'")
      ->type_name("FUNCTIONS")
      ->envname(format::kPoolVariable)
      ->join(' ');
}

CLI::Option* AddEventOption(CLI::App& command, const std::string& description,
                            const std::function<void(const std::string&)>& take) {
  return command.add_option_function<std::string>("-e,--event", take, description)
      ->type_name("EVENT,...")
      ->join(',')
      ->check(Expect(format::kExpectedEvents, format::ParseEvents));
}

void AddEventOptions(CLI::App& command, std::string& events, std::string& frequency) {
  AddEventOption(command,
                 "What to record: memory, cpu, wall, lock, alloc, page-faults, or another event "
                 "of seep list [memory]",
                 [&events](const std::string& text) { events = text; })
      ->envname(format::kEventVariable);
  command
      .add_option(
          "--frequency", frequency,
          "Samples for each second, with cpu or wall; perf events follow it in proportion [100]")
      ->type_name("HZ")
      ->envname(format::kFrequencyVariable)
      ->check(Expect(format::kExpectedFrequency, format::ParseFrequency));
  command
      .add_option_function<std::string>(
          "-i",
          [&frequency](const std::string& text) {
            frequency = std::to_string(format::ParsePeriodAsFrequency(text).value());
          },
          "The time between two samples, in place of --frequency [10ms]")
      ->type_name("PERIOD")
      ->check(Expect(
          std::string(format::kExpectedPeriod) + ". For the bytes between samples, use --interval",
          format::ParsePeriodAsFrequency));
}

void AddGuestSettings(CLI::App& command, std::map<std::string, std::string>& variables) {
  const auto add = [&](const char* flag, const char* variable, const char* type,
                       const char* description, const auto& check) {
    command.add_option(flag, variables[variable], description)
        ->type_name(type)
        ->envname(variable)
        ->check(check);
  };
  add("--max-memory", format::kMaxMemoryVariable, "SIZE",
      "The most memory that seep uses in the process [64M]",
      Expect(format::kExpectedMaxMemory, format::ParseMaxMemory));
  add("--max-file-size", format::kMaxFileSizeVariable, "SIZE",
      "Older measurements are merged to keep the recording within this size [64M]",
      Expect(format::kExpectedMaxFileSize, format::ParseMaxFileSize));
  add("--max-folder-size", format::kMaxFolderSizeVariable, "SIZE",
      "The least useful of seep's finished recordings are deleted to keep within this [1G]",
      Expect(format::kExpectedMaxFolderSize, format::ParseMaxFolderSize));
  add("--snapshot-every", format::kSnapshotEveryVariable, "DURATION",
      "Save a snapshot beside the recording this often", ExpectDuration());
  add("--snapshot-growth", format::kSnapshotGrowthVariable, "SIZE",
      "Save a snapshot at each peak that is this much above the last",
      Expect("a size above 0, such as 100M",
             [](const std::string& text) { return format::ParseSize(text).value_or(0) > 0; }));
  add("--snapshot-signal", format::kSnapshotSignalVariable, "SIGNAL",
      "Save a snapshot on this signal, which the program must not use",
      Expect("one of HUP, USR1, USR2, URG, WINCH, PWR and RTMIN+N", format::ParseSignal));
  add("--snapshot-keep", format::kSnapshotKeepVariable, "N", "How many snapshots to keep [10]",
      ExpectCount());
}

void AddOutputOptions(CLI::App& command, OutputOptions& options) {
  AddChoice(
      command, "-f,--format", options.format, FormatsByName(),
      "text, json, html, collapsed, pprof, jfr, table (flat and cumulative), svg (flame graph), "
      "or the call graph as dot, callgraph (SVG) or pdf [by the extension of -o, else text]")
      ->type_name("FORMAT");
  command.add_option("-o,--output", options.path, "Where to write [standard output]")
      ->type_name("FILE");
}

}  // namespace seep
