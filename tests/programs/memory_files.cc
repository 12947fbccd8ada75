// Memory behind descriptors, which is no part of RSS.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <string>

#include "tests/programs/service.h"

constexpr size_t kFrame = 80 * kKiB;

int Fill(int file) {
  static const std::string kContent(kFrame, 'x');
  REQUIRE(write(file, kContent.data(), kFrame) == kFrame);
  return file;
}

std::string SegmentName(int step) {
  return "/seep-test-" + std::to_string(getpid()) + "-" + std::to_string(step);
}

int NewMemfd() { return static_cast<int>(syscall(SYS_memfd_create, "frame", 0)); }

OWN_FRAME void DecoyFrame() { close(Fill(NewMemfd())); }

OWN_FRAME void LeakMemfd() { Fill(memfd_create("frame", 0)); }

OWN_FRAME void LeakDuplicate() {
  const int file = Fill(NewMemfd());
  REQUIRE(dup(file) >= 0 && close(file) == 0);
}

OWN_FRAME void LeakDeleted() {
  std::string path = "/dev/shm/seep-test-XXXXXX";
  Fill(mkstemp(path.data()));
  unlink(path.c_str());
}

OWN_FRAME void LeakSegment(int step) {
  close(Fill(shm_open(SegmentName(step).c_str(), O_CREAT | O_RDWR, 0600)));
}

OWN_FRAME void LeakMapping() {
  const int file = Fill(NewMemfd());
  Use(mmap(nullptr, kFrame, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), kFrame);
}

// Stands in for the kernel, in a cgroup whose other members fill a tmpfs.
void RunInGrowingCgroup(char**) {
  const auto put = [](const char* path, const std::string& text) {
    const int file = open(path, O_WRONLY | O_CREAT, 0600);
    REQUIRE(write(file, text.data(), text.size()) > 0 && close(file) == 0);
  };
  Serve([&](int step) {
    const size_t anonymous = 80 * kMiB;
    const size_t shared = step * kMiB;
    const std::string used = std::to_string(anonymous + shared) + "\n";
    const auto statistics = [&](const std::string& first, const std::string& second) {
      return first + std::to_string(anonymous) + second + std::to_string(shared) + "\n";
    };
    put("cgroup/memory.current", used);
    put("cgroup/memory/memory.usage_in_bytes", used);
    put("cgroup/memory.stat", statistics("anon ", "\nshmem "));
    put("cgroup/memory/memory.stat", statistics("total_rss ", "\ntotal_shmem "));
  });
}

template <void (*kLeak)()>
void Run(char**) {
  Serve([](int) {
    DecoyFrame();
    kLeak();
  });
}

int main(int, char** argv) {
  return RunMode(argv, {{"none", Run<DecoyFrame>},
                        {"memfd", Run<LeakMemfd>},
                        {"duplicate", Run<LeakDuplicate>},
                        {"deleted", Run<LeakDeleted>},
                        {"mapping", Run<LeakMapping>},
                        {"cgroup", RunInGrowingCgroup},
                        {"segment", [](char**) {
                           Serve(LeakSegment);
                           for (int step = 0; step < kSteps; ++step)
                             shm_unlink(SegmentName(step).c_str());
                         }}});
}
