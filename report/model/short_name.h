// Shortens the names of functions for reading.
#pragma once

#include <string>
#include <string_view>

namespace seep {

// Returns a demangled C++ name without its return type, template arguments, parameters and compiler
// suffixes, as in "std::vector::push_back". A Rust name loses its generic arguments, as in
// "<alloc::vec::Vec as core::ops::Drop>::drop". Other names pass through.
std::string ShortName(std::string_view demangled);

}  // namespace seep
