#pragma once

#include <string>
#include <string_view>

namespace seep {

// For C++, and for both of Rust's schemes, whose hashes it leaves out. Also drops a symbol version.
// Names that are not mangled pass through.
std::string Demangle(std::string_view symbol);

}  // namespace seep
