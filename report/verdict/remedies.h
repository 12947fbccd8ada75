// Well-known causes of leaks, and what to do about each.
#pragma once

#include <string_view>

#include "report/model/verdict.h"

namespace seep {

// What it takes to free the memory.
enum class Release {
  kUnknown,
  kClose,                 // a call that the program must make
  kCloseOrCollection,     // the same, or else a collection that finds its Java owner unreachable
  kCloseUnlessAutomatic,  // one or the other, and the stack does not say which
  kCollection,
  kEviction,  // it is a cache or a pool with a limit of its own
};

struct Remedy {
  std::string_view function;  // the beginning of a function's name
  std::string_view advice;
  Release release = Release::kUnknown;
  // What a person counts, such as "stream", if each has one block from the site's heaviest call.
  std::string_view unit;
  Kind kind = Kind::kMalloc;

  bool MustBeClosed() const {
    return release >= Release::kClose && release <= Release::kCloseUnlessAutomatic;
  }
  bool IsCollected() const {
    return release >= Release::kCloseOrCollection && release <= Release::kCollection;
  }
};

// Returns the remedy that matches any frame up to the site's own, or null.
const Remedy* FindRemedy(const Site& site);

// Returns what to try when the allocator keeps what the program frees.
std::string_view AdviceOnRetention(const Process& process);

}  // namespace seep
