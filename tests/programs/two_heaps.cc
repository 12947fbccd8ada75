// A service that calls a linked-in jemalloc by its own names, and glibc's malloc beside it. With
// INLINED it frees as link-time optimisation would have it: by the allocator's slow path.
#include <sys/prctl.h>

#include <csignal>

#include "tests/programs/service.h"

extern "C" {
void* JeMalloc(size_t size) asm("je_malloc");
void* JeRealloc(void* block, size_t size) asm("je_realloc");
#ifdef INLINED
void JeFree(void* block) asm("je_free_default");
#else
void JeFree(void* block) asm("je_free");
#endif
}

namespace {

std::atomic<bool> is_ending{false};

OWN_FRAME void LeakKey() { Use(JeMalloc(80 * kKiB), 80 * kKiB); }

OWN_FRAME void DecoyReply() { JeFree(Use(JeRealloc(JeMalloc(100), 200 * kKiB), 200 * kKiB)); }

void Work(char**) {
  Serve([](int) {
    LeakKey();
    DecoyReply();
  });
}

// With an argument it has a second thread.
void WorkWhenTold(char** arguments) {
  if (arguments[0] != nullptr) std::thread(pause).detach();
  signal(SIGTERM, [](int) { is_ending = true; });
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  puts("ready");
  while (AwaitTest(is_ending)) Work(arguments);
}

}  // namespace

int main(int, char** argv) { return RunMode(argv, {{"now", Work}, {"when_told", WorkWhenTold}}); }
