#include "jvm/agent/agent_options.h"

#include "interpose/base/system.h"
#include "interpose/format/environment.h"
#include "interpose/format/events.h"

namespace seep::jvm {

std::optional<Path> TranslateAgentOptions(std::string_view options) {
  format::EventSet events;
  std::string_view interval;
  std::string_view file;
  uint64_t frequency = 0;
  while (!options.empty()) {
    const std::string_view option = TakeUntil(options, ',');
    std::string_view value = option;
    const std::string_view name = TakeUntil(value, '=');
    const auto event = format::ParseEvent(name == "event" ? value : name);
    const auto period = format::ParsePeriodAsFrequency(value);
    const bool is_size = format::ParseInterval(value).has_value();
    if (event) events.Add(*event);
    if (name == "file") {
      file = value;
    } else if (name == "frequency" && format::ParseFrequency(value)) {
      frequency = format::ParseFrequency(value).value_or(0);
    } else if ((name == "interval" || name == "wall") && period) {
      frequency = *period;
    } else if ((name == "interval" || name == "nativemem") && is_size) {
      interval = value;
    } else if (!(event && (name == "event" || value.empty())) && !option.empty() &&
               option != "start" && option != "threads") {
      PrintError({"not recording: the agent does not take \"", option,
                  "\". It takes event=NAME or just NAME for each event, file=PATH, "
                  "interval=10ms or frequency=100, and nativemem=512k"});
      return std::nullopt;
    }
  }
  if (const std::string_view extension = From(BaseName(file), BaseName(file).rfind('.'));
      extension == ".html" || extension == ".collapsed" || extension == ".txt") {
    PrintError(
        {"not recording: file=", file,
         " is a name for a report. Give a .seep file, from which seep report -o makes that"});
    return std::nullopt;
  }
  Path text(interval);
  text.Append(';');
  for (const char* separator = ""; const format::Event event : format::kEvents) {
    if (events.Has(event)) text.Append(std::exchange(separator, ",")).Append(format::NameOf(event));
  }
  text.Append(';');
  if (frequency != 0) text.AppendNumber(frequency);
  return text.Append(";\n").Append(file);
}

}  // namespace seep::jvm
