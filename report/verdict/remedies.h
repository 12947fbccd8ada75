// Well-known causes of leaks, and what to do about each.
#pragma once

#include <string_view>

#include "report/model/verdict.h"

namespace seep {

// What frees the memory.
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
  std::string_view unit;  // what a person counts, if each has a block from its heaviest call
  Kind kind = Kind::kMalloc;

  bool MustBeClosed() const {
    return release >= Release::kClose && release <= Release::kCloseUnlessAutomatic;
  }
  bool IsCollected() const {
    return release >= Release::kCloseOrCollection && release <= Release::kCollection;
  }
};

// Considers the frames up to the site's own. Null if none is known.
const Remedy* FindRemedy(const Site& site);

// What to try when the allocator keeps what the program frees.
std::string_view AdviceOnRetention(const Process& process);

}  // namespace seep
