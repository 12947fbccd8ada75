#include "report/model/process_name.h"

#include <fmt/core.h>

#include "interpose/format/command_line.h"
#include "report/model/frames.h"

namespace seep {

std::string ProgramName(const Process& process) {
  const auto& arguments = process.command_line;
  if (process.program != "java") return process.program.empty() ? "the process" : process.program;
  for (size_t at = 1; at < arguments.size(); ++at) {
    const std::string& argument = arguments[at];
    const bool takes_value =
        argument == "-cp" || argument == "-classpath" || argument == "-p" ||
        (argument.starts_with("--") && argument.find('=') == std::string::npos &&
         (argument.ends_with("-path") || argument.starts_with("--add-") || argument == "--source" ||
          argument == "--enable-native-access" || argument == "--patch-module" ||
          argument == "--limit-modules"));
    if (takes_value) {
      ++at;
    } else if (!argument.starts_with('-') && !argument.starts_with('@')) {
      return argument == format::kHidden ? process.program : FileName(argument);
    }
  }
  return process.program;
}

std::string ProcessName(const Process& process) {
  const std::string name = process.title.empty() ? ProgramName(process) : process.title;
  return process.pid == 0 ? name : fmt::format("{} (pid {})", name, process.pid);
}

}  // namespace seep
