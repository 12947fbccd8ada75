// Services that each leak 40,000 KiB in their own way, or nothing.
#include <dlfcn.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <vector>

#include "tests/programs/service.h"

namespace {

constexpr size_t kPerStep = 80 * kKiB;

OWN_FRAME void LeakHeaders() {
  for (int i = 0; i < 80; ++i) Use(malloc(kKiB), kKiB);  // line of LeakHeaders
}

[[gnu::always_inline]] inline void LeakInlined() {
  Use(calloc(1, kPerStep), kPerStep);  // line of LeakInlined
}

OWN_FRAME void CallInlined() {
  LeakInlined();  // line of CallInlined
}

using Orders = std::deque<std::vector<char>>;

namespace shop {
template <typename Byte>
struct Book {
  OWN_FRAME static void Remember(Orders& orders) { orders.emplace_back(kPerStep, Byte{1}); }
};
}  // namespace shop

OWN_FRAME void AppendToJournal(int step) {
  static void* journal;
  journal = realloc(journal, (step + 1) * kPerStep);
  Use(static_cast<char*>(journal) + step * kPerStep, kPerStep);
}

OWN_FRAME void* Grab(size_t size) { return Use(malloc(size), size); }
OWN_FRAME void LeakThroughWrapper() { Grab(kPerStep); }
OWN_FRAME void CacheThroughWrapper(int step) {
  static void* slots[100];
  free(slots[step % 100]);
  slots[step % 100] = Grab(4 * kPerStep);
}

OWN_FRAME void* ProduceMessage() { return Use(malloc(8 * kKiB), 8 * kKiB); }

// Another thread frees nine messages in ten.
void CrossThread(char**) {
  Serve([](int) {
    std::vector<void*> messages(100);
    for (void*& message : messages) message = ProduceMessage();
    std::thread([&messages] {
      for (size_t i = 10; i < messages.size(); ++i) free(messages[i]);
    }).join();
  });
}

using Process = void (*)(size_t);

// With "delete" as a second argument, the library's file is removed before its first use.
void Plugin(char** arguments) {
  void* plugin = dlopen(arguments[0], RTLD_NOW);
  REQUIRE(plugin != nullptr);
  if (arguments[1] != nullptr) REQUIRE(unlink(arguments[0]) == 0);
  const auto process = reinterpret_cast<Process>(dlsym(plugin, "Process"));
  Serve([process](int) { process(kPerStep); });
  dlclose(plugin);
}

// Each library leaks its position in the list, in KiB, and is unloaded before the next is loaded.
void PluginsInTurn(char** arguments) {
  for (size_t i = 0; arguments[i] != nullptr; ++i) {
    void* plugin = dlopen(arguments[i], RTLD_NOW);
    const auto process = reinterpret_cast<Process>(dlsym(plugin, "Process"));
    process((i + 1) * kKiB);
    printf("%p\n", reinterpret_cast<void*>(process));
    dlclose(plugin);
  }
}

OWN_FRAME void FillBatch(int step) {
  static Orders batch;
  if (step % 130 == 0) batch.clear();
  batch.emplace_back(4 * kPerStep);
}

OWN_FRAME void Spike() { free(Use(malloc(200 * kMiB), kKiB)); }

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {
                           {"malloc", [](char**) { Serve([](int) { LeakHeaders(); }); }},
                           {"inlined", [](char**) { Serve([](int) { CallInlined(); }); }},
                           {"global",
                            [](char**) {
                              static Orders orders;
                              Serve([](int) { shop::Book<char>::Remember(orders); });
                            }},
                           {"local",
                            [](char**) {
                              Orders orders;
                              Serve([&orders](int) { shop::Book<char>::Remember(orders); });
                            }},
                           {"realloc", [](char**) { Serve(AppendToJournal); }},
                           {"wrapper",
                            [](char**) {
                              Serve([](int step) {
                                CacheThroughWrapper(step);
                                LeakThroughWrapper();
                              });
                            }},
                           {"cross_thread", CrossThread},
                           {"plugin", Plugin},
                           {"plugins_in_turn", PluginsInTurn},
                           {"killed",
                            [](char**) {
                              Serve([](int) { LeakHeaders(); });
                              raise(SIGKILL);
                            }},
                           {"waits_twice",
                            [](char**) {
                              Serve([](int step) {
                                if (step == 150 || step == 300) AwaitTest();
                                LeakHeaders();
                              });
                            }},
                           {"for_ever",
                            [](char**) {
                              for (;; PauseInRealTime(kStepLength)) {
                                LeakHeaders();
                              }
                            }},
                           {"none", [](char**) { Serve(FillBatch); }},
                           {"spike",
                            [](char**) {
                              DecoyTable();
                              Spike();
                            }},
                       });
}
