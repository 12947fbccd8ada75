// The tarball's bin/seep is static, so that it runs in any container. A static program cannot load
// debuginfod's library, so where glibc is at hand it gives way to a dynamic twin, if there is one.
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <ctime>

namespace {

// Alpine's gcompat has glibc's loader too, but not its cache.
[[gnu::constructor(101)]] void PreferDynamicTwin(int, char** argv) {
  constexpr std::array<char, 17> kFromOwnFolder = {"/../libexec/seep"};
  std::array<char, PATH_MAX + kFromOwnFolder.size()> path{};
  if (access("/etc/ld.so.cache", F_OK) != 0 ||
      readlink("/proc/self/exe", path.data(), PATH_MAX) <= 0)
    return;
  std::memcpy(std::strrchr(path.data(), '/'), kFromOwnFolder.data(), kFromOwnFolder.size());
  execv(path.data(), argv);
}

}  // namespace

// A library would bring a second libc along. libdw does without debuginfod's.
extern "C" void* OpenNoLibrary(const char*, int) asm("__wrap_dlopen");
void* OpenNoLibrary(const char*, int) { return nullptr; }

// A static glibc 2.12 would call these two in a page that today's kernels no longer map.
extern "C" int TimeOfDay(timeval* now, void* zone) asm("__wrap_gettimeofday");
int TimeOfDay(timeval* now, void* zone) {
  return static_cast<int>(syscall(SYS_gettimeofday, now, zone));
}

extern "C" time_t Time(time_t* result) asm("__wrap_time");
time_t Time(time_t* result) {
  timeval now{};
  TimeOfDay(&now, nullptr);
  if (result != nullptr) *result = now.tv_sec;
  return now.tv_sec;
}
