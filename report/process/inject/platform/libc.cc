#include "report/process/inject/platform/libc.h"

#include <dlfcn.h>

#include <algorithm>

#include "report/model/frames.h"

namespace seep {

// Debian's is a link to a file of the second name. In glibc, that name is a linker script.
bool UsesMusl(const Target& target) {
  return std::ranges::any_of(target.MappedFiles(), [](const Target::MappedFile& file) {
    return FileName(file.path).starts_with("ld-musl") || FileName(file.path) == "libc.so";
  });
}

bool HasSupportedLibc(const Target& target) {
  return target.HasLibrary("libc.so.6") || target.HasLibrary("libc-2.") || UsesMusl(target);
}

bool HasSupportedLoader(const Target& target) {
  return target.HasLibrary("ld-") || UsesMusl(target);
}

// They begin at 32. To glibc, the third is the program's SIGRTMIN.
uint64_t SignalsOfLibc(const Target& target) { return uint64_t{UsesMusl(target) ? 7U : 3U} << 31; }

void FindLibcFunctions(const RemoteModules& modules, StubPage& page) {
  // Before glibc 2.34, dlopen is in a library that the program may lack.
  constexpr uint64_t kAsDlopen = 0x80000000;
  const bool has_dlopen = modules.LibcFunction("dlopen") != 0;
  page.dlopen = modules.LibcFunction(has_dlopen ? "dlopen" : "__libc_dlopen_mode");
  page.dlopen_flags = RTLD_NOW | (has_dlopen ? 0 : kAsDlopen);
  page.dlsym = modules.LibcFunction(has_dlopen ? "dlsym" : "__libc_dlsym");
  page.dlerror = modules.LibcFunction("dlerror");
  page.errno_location = modules.LibcFunction("__errno_location");
  page.loader_error = modules.BesideErrno("__libc_dlerror_result");
  page.pthread_detach = modules.LibcFunction("pthread_detach");
}

std::string_view AdviceOnLoaderError(std::string_view message) {
  return message.ends_with("static TLS block")
             ? "Start it under seep, or with GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4096"
             : "";
}

}  // namespace seep
