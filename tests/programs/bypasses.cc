// Programs whose calls of the allocator go through no import that seep exports.
#include <dlfcn.h>

#include <array>
#include <string>

#include "tests/programs/service.h"

namespace {

constexpr size_t kPerStep = 80 * kKiB;

OWN_FRAME void LeakText(const std::string& text) { Use(strdup(text.c_str()), 1); }

void CopyTexts(char**) {
  const std::string text(kPerStep - 1, 'x');
  Serve([&](int) { LeakText(text); });
}

// seep sees none of these frees, and the sizes differ, so that few addresses come again.
void FreeUnseen(char**) {
  const auto release = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "__libc_free"));
  std::array<void*, 997> queue{};
  unsigned seed = 1;
  for (int step = 0; step < kSteps; ++step) {
    for (int block = 0; block < 100; ++block) {
      void*& slot = queue[rand_r(&seed) % queue.size()];
      release(slot);
      const size_t size = 100 + rand_r(&seed) % 4000;
      slot = Use(malloc(size), size);
    }
    Pause(kStepLength);
  }
}

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {{"copy_texts", CopyTexts}, {"free_unseen", FreeUnseen}});
}
