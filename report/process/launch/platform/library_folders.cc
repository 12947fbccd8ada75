#include "report/process/launch/platform/library_folders.h"

#include <dlfcn.h>

#include <span>

extern "C"
    [[gnu::weak]] const char kDynamicSection[] asm("_DYNAMIC");  // NOLINT(modernize-avoid-c-arrays)

namespace seep {

// The caller searches these itself, because loading an allocator to learn where it is would fail
// for want of static thread-local storage.
std::vector<std::filesystem::path> LibraryFolders() {
  // A static seep has no loader to ask.
  if (static_cast<const void*>(kDynamicSection) == nullptr) {
    return {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib",
            "/usr/local/lib"};
  }
  void* self = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes);
  std::vector<Dl_serinfo> buffer(sizes.dls_size / sizeof sizes + 1, sizes);
  dlinfo(self, RTLD_DI_SERINFO, buffer.data());
  std::vector<std::filesystem::path> folders;
  for (const Dl_serpath& path : std::span(&buffer[0].dls_serpath[0], sizes.dls_cnt)) {
    folders.emplace_back(path.dls_name);
  }
  folders.insert(folders.end(), {"/usr/local/lib", "/usr/local/lib64"});
  return folders;
}

}  // namespace seep
