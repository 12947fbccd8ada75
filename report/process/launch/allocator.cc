#include "report/process/launch/allocator.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <string_view>

#include "report/model/error.h"
#include "report/process/launch/platform/library_folders.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

struct Allocator {
  std::string_view name;
  std::array<std::string_view, 2> libraries;
  std::string_view packages;
};

constexpr auto kAllocators = std::to_array<Allocator>({
    {"jemalloc", {"libjemalloc.so.2", "libjemalloc.so.1"}, "libjemalloc2 or jemalloc"},
    {"tcmalloc",
     {"libtcmalloc_minimal.so.4", "libtcmalloc.so.4"},
     "libtcmalloc-minimal4 or gperftools-libs"},
    {"mimalloc", {"libmimalloc.so.3", "libmimalloc.so.2"}, "libmimalloc2.0 or mimalloc"},
});

fs::path CheckLibrary(const std::string& name) {
  std::string magic(4, '\0');
  std::ifstream(name, std::ios::binary).read(magic.data(), std::ssize(magic));
  if (magic == "\177ELF") return fs::absolute(name);
  throw Error("cannot use the allocator {}: {}", name,
              fs::exists(name) ? "it is not a shared library that can be read"
                               : "give jemalloc, tcmalloc, mimalloc or the path of a library");
}

}  // namespace

fs::path FindAllocator(const std::string& name) {
  const auto* known = std::ranges::find(kAllocators, name, &Allocator::name);
  if (known == kAllocators.end()) return CheckLibrary(name);
  for (const fs::path& folder : LibraryFolders()) {
    for (const std::string_view library : known->libraries) {
      std::error_code unreadable;
      if (fs::exists(folder / library, unreadable)) return fs::absolute(folder / library);
    }
  }
  throw Error("{} is not installed: install the package {}, or give the path of its library", name,
              known->packages);
}

}  // namespace seep
