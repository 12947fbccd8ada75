// Turns the linker's names of C++ and Rust functions into readable ones.
#pragma once

#include <string>
#include <string_view>

namespace seep {

// Demangles C++ names and both of Rust's schemes. It drops Rust's hashes and any symbol version. A
// name that is not mangled passes through.
std::string Demangle(std::string_view symbol);

}  // namespace seep
