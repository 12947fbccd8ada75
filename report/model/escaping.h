// Makes text from the profiled program safe to print, or to paste into a shell.
#pragma once

#include <string>
#include <string_view>

namespace seep {

// Returns text that is safe to print. Control characters and bytes that are not UTF-8 become
// escapes, so that a name from the profiled program cannot steer a terminal or break a line.
std::string Printable(std::string_view text);

// Returns at most that many characters of UTF-8 text. The last is "…" if some are left out.
std::string Clipped(std::string_view text, size_t most);

// Returns the text as one word of a shell command.
std::string ShellQuoted(std::string_view text);

}  // namespace seep
