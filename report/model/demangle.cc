#include "report/model/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

// Without this, libiberty declares a basename that conflicts with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace seep {

std::string Demangle(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@')));
  // Only mangled names go on, because the demangler would take "f" for the type float.
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return name;
  // Rust goes first, since its older names are valid in C++ too, but read badly as such.
  std::unique_ptr<char, void (*)(void*)> demangled(rust_demangle(name.c_str(), DMGL_NO_OPTS),
                                                   std::free);
  if (!demangled && name.starts_with("_Z")) {
    demangled.reset(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
  }
  return demangled ? demangled.get() : name;
}

}  // namespace seep
