#include "report/cli/options.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

#include "interpose/format/environment.h"
#include "interpose/format/quantity.h"
#include "report/cli/asprof_habits.h"
#include "report/cli/option_groups.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

CLI::Option* AddProcess(CLI::App& command, std::string& process) {
  return command.add_option("process", process, "A pid, a name, or jps for the only JVM")
      ->type_name("PID|NAME|jps")
      ->required();
}

void AddSource(CLI::App& command, std::string& source) {
  command.add_option("source", source, "A process that is being recorded, or a recording")
      ->type_name("PID|NAME|FILE")
      ->required();
}

CLI::Option* AddReferences(CLI::App& command, bool& scans, const std::string& when) {
  return command.add_flag(
      "--references", scans,
      when + ", scan memory to tell lost blocks from those that are still referenced");
}

void AddTree(CLI::App& command, bool& is_of_tree, const std::string& which) {
  command.add_flag("--tree", is_of_tree, "With " + which + ", as one service");
}

// Refuses options that need an event that is not recorded. A variable may have been set for other
// commands, so only the options themselves count.
void RefuseOptionsOfAbsentEvents(const CLI::App& command, const std::string& typed) {
  const EventSet events = format::ParseEvents(typed).value_or(format::kDefaultEvents);
  const auto refuse = [&](const char* name, const char* cure) {
    const CLI::Option* option = command.get_option(name);
    if (!option->empty() && std::getenv(option->get_envname().c_str()) == nullptr)
      throw CLI::ValidationError(name, cure);
  };
  if (!events.Has(Event::kMemory))
    refuse("--references", "it needs the event memory: add memory to -e");
  if (!events.Any(&EventInfo::has_frequency)) {
    refuse("--frequency", "it needs the event cpu, wall or a perf event: add one to -e");
    refuse("-i",
           "it needs the event cpu, wall or a perf event: add one to -e. For the bytes between "
           "samples of memory, use --interval");
  }
  if (events.Any(&EventInfo::counter) && !events.Has(Event::kCpu) && !events.Has(Event::kWall))
    refuse("-i", "seep chooses the period of a perf event: for more samples, raise --frequency");
}

// Parses "9737", "host", "host:9737", "[::1]:9737", or ":9737" for every interface.
void ParseAddress(const std::string& address, ServeOptions& options) {
  std::string_view host = address;
  std::string_view port;
  if (host.find_first_not_of("0123456789") == std::string_view::npos) {
    port = std::exchange(host, options.host);
  } else if (const size_t colon = host.rfind(':');
             colon != std::string_view::npos &&
             (colon == host.find(':') || host[colon - 1] == ']')) {
    port = host.substr(colon + 1);
    host = colon == 0 ? "0.0.0.0" : host.substr(0, colon);
  }
  auto number = static_cast<uint16_t>(options.port);
  const auto [end, error] = std::from_chars(port.begin(), port.end(), number);
  if (!port.empty() && (error != std::errc{} || end != port.end())) {
    throw CLI::ValidationError(
        "--listen", "\"" + address + "\" is not an address such as 9737 or 0.0.0.0:9737");
  }
  options.port = number;
  options.host = std::string(
      host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host);
}

}  // namespace

CLI::App* AddCommand(CLI::App& app, RunOptions& options) {
  CLI::App* run =
      app.add_subcommand("run", "Record a command, print the verdict, and exit as it did");
  AddRecordingOptions(*run, options.output, options.variables[format::kIntervalVariable]);
  AddEventOptions(*run, options.variables[format::kEventVariable],
                  options.variables[format::kFrequencyVariable]);
  run->add_option(
         "--allocator", options.allocator,
         "Run with jemalloc, tcmalloc, mimalloc or this library, to compare [the program's own]")
      ->type_name("NAME")
      ->envname("SEEP_ALLOCATOR");
  AddReferences(*run, options.scans, "At the end")
      ->envname(format::kReferencesVariable)
      ->transform([](const std::string& text) {
        const std::optional<bool> is_on = format::ParseSwitch(text);
        if (!is_on)
          throw CLI::ValidationError("\"" + text + "\" is not " + format::kExpectedSwitch);
        return *is_on ? "true" : "false";
      });
  run->final_callback([run, &options] {
    RefuseOptionsOfAbsentEvents(*run, options.variables[format::kEventVariable]);
    ResolveOutput(options);
  });
  AddPoolOption(*run, options.variables[format::kPoolVariable]);
  AddGuestSettings(*run, options.variables);
  AddLeakGate(*run, options.failing_bytes);
  AddSuppressions(*run, options.analysis);
  AddAnalysisOptions(*run, options.analysis);
  run->add_option("command", options.command, "The program and its arguments, after --")
      ->type_name("");
  run->positionals_at_end();
  run->footer(
      "Examples:\n  seep run -- java -jar orders.jar\n  seep run -o server.seep --interval 64k -- "
      "./server --port 8080");
  return run;
}

CLI::App* AddCommand(CLI::App& app, InspectOptions& options) {
  CLI::App* inspect = app.add_subcommand(
      "inspect", "Explain the memory of a process that has grown, or of a core file, from outside");
  inspect
      ->add_option("source", options.source, "A pid, a name, jps for the only JVM, or a core file")
      ->type_name("PID|NAME|FILE")
      ->required();
  AddTree(*inspect, options.is_of_tree, "all its descendants");
  inspect->add_flag("--examples", options.shows_examples,
                    "Show the first bytes of a few blocks of each group, which may be secrets");
  inspect->add_flag("--references", options.follows_all_references,
                    "Follow all references in the Java heap, however many there are");
  AddOutputOptions(*inspect, options.output);
  inspect->get_option("--output")
      ->description(
          "Where to write; a name that ends in .seep saves it for seep diff [standard output]");
  AddAnalysisOptions(*inspect, options.analysis);
  AddSysroot(*inspect, options.analysis);
  inspect->footer(
      "Examples:\n  seep inspect 4121\n  seep inspect jps -o before.seep\n  seep inspect core.4121 "
      "--sysroot image/ -o holders.html");
  return inspect;
}

CLI::App* AddCommand(CLI::App& app, AttachOptions& options) {
  CLI::App* attach =
      app.add_subcommand("attach", "Record a running process, detach, and print the verdict");
  AddProcess(*attach, options.process);
  attach
      ->add_option_function<std::string>(
          "-d,--duration",
          [&options](const std::string& text) { options.duration = format::ParseDuration(text); },
          "How long to record [until Ctrl-C]")
      ->type_name("DURATION")
      ->check(ExpectDuration());
  AddTree(*attach, options.is_of_tree, "all its descendants, also those that start later");
  attach->add_flag("-b,--background", options.in_background,
                   "Return at once, and record until seep detach");
  AddReferences(*attach, options.scans, "At the end")->excludes("--background");
  AddRecordingOptions(*attach, options.output, options.interval);
  AddEventOptions(*attach, options.events, options.frequency);
  AddAsprofOptions(*attach, options);
  attach->final_callback([attach, &options] {
    RefuseOptionsOfAbsentEvents(*attach, options.events);
    ResolveOutput(options);
  });
  AddPoolOption(*attach, options.pool);
  AddSuppressions(*attach, options.analysis);
  AddAnalysisOptions(*attach, options.analysis);
  attach->footer(
      "Examples:\n  seep attach jps -d 10m\n  seep attach redis-server --background -o "
      "redis.seep\n  seep attach postgres --tree -d 10m\n  seep attach -d 30 -e cpu -f cpu.html "
      "4121");
  return attach;
}

CLI::App* AddCommand(CLI::App& app, DetachOptions& options) {
  CLI::App* detach = app.add_subcommand(
      "detach", "End the recording of an attached process, and print the verdict");
  AddProcess(*detach, options.process);
  AddSuppressions(*detach, options.analysis);
  AddAnalysisOptions(*detach, options.analysis);
  detach->footer("Example:\n  seep detach 4121");
  return detach;
}

CLI::App* AddCommand(CLI::App& app, SnapshotOptions& options) {
  CLI::App* snapshot = app.add_subcommand(
      "snapshot", "Save the live heap and the breakdown of resident memory at one moment");
  AddSource(*snapshot, options.source);
  snapshot
      ->add_option("--at", options.when,
                   "The time since the recording began, peak, or a mark [now, or the end]")
      ->type_name("TIME");
  AddReferences(*snapshot, options.scans, "Now")->excludes("--at");
  snapshot->add_option("-o,--output", options.output, "The snapshot [%n.%p.snapshot-TIME.seep]")
      ->type_name("FILE");
  AddAnalysisOptions(*snapshot, options.analysis);
  AddSysroot(*snapshot, options.analysis);
  snapshot->footer(
      "Examples:\n  seep snapshot 4121 -o before.seep\n  seep snapshot java.4121.seep --at 10m");
  return snapshot;
}

CLI::App* AddCommand(CLI::App& app, DiffOptions& options) {
  CLI::App* diff = app.add_subcommand("diff", "Compare two snapshots, recordings or heap dumps");
  diff->add_option("before", options.before, "The earlier one")->type_name("FILE")->required();
  diff->add_option("after", options.after, "The later one [the same, with --from]")
      ->type_name("FILE");
  AddEventOption(
      *diff, "The event to compare [memory, or the first that both have]",
      [&options](const std::string& text) { options.events = format::ParseEvents(text); });
  AddSelectionOptions(*diff, options.selection,
                      "The moment of the earlier one: a time, peak or a mark [its end]",
                      "The moment of the later one [its end]");
  AddOutputOptions(*diff, options.output);
  AddAnalysisOptions(*diff, options.analysis);
  AddSysroot(*diff, options.analysis);
  diff->callback([&options] {
    if (!options.after.empty() || !options.selection.from.empty()) return;
    throw CLI::ValidationError("there is nothing to compare " + options.before +
                               " with: give a second file, or an earlier moment with --from");
  });
  diff->footer(
      "Examples:\n  seep diff before.seep after.seep\n  seep diff old-build.seep new-build.seep -o "
      "diff.html");
  return diff;
}

CLI::App* AddCommand(CLI::App& app, ReportOptions& options) {
  CLI::App* report =
      app.add_subcommand("report", "Show a recording as a verdict, a table or a flame graph");
  report
      ->add_option(
          "recording", options.files,
          "Recordings, finished or not; jemalloc or gperftools heap dumps; pprof or JFR files; "
          "collapsed stacks")
      ->type_name("FILE")
      ->required();
  report->add_flag("--no-tree", options.is_alone,
                   "Only these files, without the recordings of their processes' descendants");
  std::map<std::string, ViewKind> views;
  for (const ViewKind kind : kViewKinds) views.emplace(ViewKey(kind), kind);
  AddChoice(*report, "--view", options.view, views,
            "leaks, live, peak or allocated [leaks; live for one moment, pprof and table]")
      ->type_name("VIEW");
  AddEventOption(
      *report, "The events to show [text, json and jfr: all that were recorded; else the first]",
      [&options](const std::string& text) { options.events = format::ParseEvents(text); });
  report->add_flag("-t,--threads", options.is_by_thread,
                   "Begin the stacks of a picture, a page or collapsed stacks with their thread");
  report
      ->add_option("--source", options.source_folders,
                   "Show each suspect's source lines in the text or the page, from the files under "
                   "this folder; can be repeated")
      ->type_name("FOLDER")
      ->allow_extra_args(false)
      ->check(ExistingFolder());
  AddSelectionOptions(*report, options.selection, "Begin at this time, at peak or at a mark",
                      "End at this time, at peak or at a mark");
  AddOutputOptions(*report, options.output);
  AddLeakGate(*report, options.failing_bytes);
  AddSuppressions(*report, options.analysis);
  AddAnalysisOptions(*report, options.analysis);
  AddSysroot(*report, options.analysis);
  report->footer(
      "Examples:\n  seep report java.4121.seep -o leak.html\n  seep report server.seep --view peak "
      "-f collapsed\n  seep report jeprof.*.heap\n  seep report pod-*.seep --from 10m "
      "--fail-on-leak=50M");
  return report;
}

CLI::App* AddCommand(CLI::App& app, TopOptions& options) {
  CLI::App* top = app.add_subcommand(
      "top", "Watch the growing sites and the resident memory of a running recording");
  AddSource(*top, options.source);
  AddTree(*top, options.is_of_tree, "those of its descendants that are being recorded");
  top->add_option_function<std::string>(
         "-d,--delay",
         [&options](const std::string& text) {
           options.delay = format::ParseDuration(text).value();
         },
         "The time between two updates [1s]")
      ->type_name("DURATION")
      ->check(ExpectDuration());
  top->add_option("-n,--iterations", options.frames,
                  "How many updates to show [until q; one if not on a terminal]")
      ->type_name("N")
      ->check(ExpectCount());
  AddSuppressions(*top, options.analysis);
  AddAnalysisOptions(*top, options.analysis);
  AddSysroot(*top, options.analysis);
  top->footer("Examples:\n  seep top 4121\n  seep top java.4121.seep -d 10s");
  return top;
}

CLI::App* AddCommand(CLI::App& app, ListOptions& options) {
  CLI::App* list = app.add_subcommand(
      "list", "Show the events that -e can record, or those that a process offers");
  AddProcess(*list, options.process)->required(false);
  list->footer("Examples:\n  seep list\n  seep list jps");
  return list;
}

CLI::App* AddCommand(CLI::App& app, ServeOptions& options) {
  CLI::App* serve =
      app.add_subcommand("serve", "Offer a folder's recordings to Prometheus, Pyroscope and Parca");
  serve->add_option("folder", options.folder, "Where the recordings are")
      ->type_name("FOLDER")
      ->required()
      ->check(ExistingFolder());
  serve
      ->add_option_function<std::string>(
          "-l,--listen", [&options](const std::string& text) { ParseAddress(text, options); },
          "Where to listen; port 0 takes a free one [127.0.0.1:9737]")
      ->type_name("[HOST:]PORT")
      ->envname("SEEP_LISTEN");
  AddSuppressions(*serve, options.analysis);
  AddAnalysisOptions(*serve, options.analysis);
  AddSysroot(*serve, options.analysis);
  serve->footer("Examples:\n  seep serve /var/lib/seep\n  seep serve . --listen 0.0.0.0:9737");
  return serve;
}

}  // namespace seep
