#pragma once

#include <string>
#include <string_view>

namespace seep {

// A demangled C++ name without its return type, template arguments, parameters and compiler
// suffixes: "std::vector::push_back". Other names pass through.
std::string ShortName(std::string_view demangled);

}  // namespace seep
