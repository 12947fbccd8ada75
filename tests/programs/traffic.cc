// Services whose curves mislead, so that only ages or a scan tell whether they leak.

#include <unistd.h>

#include <cmath>
#include <deque>
#include <utility>
#include <vector>

#include "tests/programs/service.h"

namespace {

using namespace std::chrono_literals;

constexpr size_t kSession = 16 * kKiB;
constexpr int kTrafficSteps = 1500;

// It is never destroyed, so its blocks are still referenced at the exit.
auto& forgotten = *new std::vector<void*>;

OWN_FRAME void* OpenSession() { return Use(malloc(kSession), 64); }

// Each depth is a stack of its own, and makes the recording larger.
OWN_FRAME void Parse(int depth) {
  free(Use(malloc(64), 64));
  if (depth > 0) Parse(depth - 1);
}

// Sessions last 20 steps, but one in every `period` stays. Prints the bytes of those.
template <typename Load>
void ServeSessions(Load load, int period) {
  std::deque<std::pair<int, void*>> open;
  for (int step = 0, opened = 0; step < kTrafficSteps; ++step) {
    for (int left = static_cast<int>(load(1.0 * step / kTrafficSteps)); left > 0; --left) {
      void* session = OpenSession();
      if (period != 0 && ++opened % period == 0) {
        forgotten.push_back(session);
      } else {
        open.emplace_back(step, session);
      }
    }
    for (; open.front().first <= step - 20; open.pop_front()) free(open.front().second);
    Parse(40);
    Pause(3ms);
  }
  printf("%zu\n", forgotten.size() * kSession);
}

OWN_FRAME void LoseReply() { Use(malloc(8 * kKiB), 64); }
OWN_FRAME void KeepReply() { forgotten.push_back(Use(malloc(8 * kKiB), 64)); }

// Until it is killed.
void LoseAndKeep(char**) {
  for (;; PauseInRealTime(1ms)) {
    LoseReply();
    KeepReply();
  }
}

// A full cache, a few of whose entries are promoted and stay.
void Promote(char**) {
  std::deque<void*> probation;
  for (int step = 0; step < 20 * kTrafficSteps; ++step) {
    void* entry = OpenSession();
    if (probation.size() + forgotten.size() >= 1000) {
      free(probation.front());
      probation.pop_front();
    }
    if (step % 40 == 0) {
      forgotten.push_back(entry);
    } else {
      probation.push_back(entry);
    }
    if (step % 20 == 0) Pause(3ms);
  }
  _exit(0);
}

void LoseAFew(char**) {
  for (int step = 0; step < 250; ++step, Pause(10ms)) {
    if (step >= 50 && step < 55) Use(malloc(4 * kMiB), 64);
    Parse(3);
  }
}

void EndWithoutHandlers(char**) {
  Serve([](int) {
    for (int i = 0; i < 10; ++i) KeepReply();
  });
  _exit(0);
}

OWN_FRAME void ParseHeader() { Use(malloc(100), 100); }
OWN_FRAME void Validate() { forgotten.push_back(Use(malloc(200), 200)); }

}  // namespace

int main(int, char** argv) {
  return RunMode(
      argv,
      {{"ramp", [](char**) { ServeSessions([](double t) { return 5 + 60 * t; }, 0); }},
       {"tide",
        [](char**) { ServeSessions([](double t) { return 40 + 35 * std::sin(4.6 * t); }, 40); }},
       {"lose_and_keep", LoseAndKeep},
       {"promote", Promote},
       {"lose_a_few", LoseAFew},
       {"raw_exit", EndWithoutHandlers},
       {"one_block",
        [](char**) {
          ParseHeader();
          Validate();
        }},
       {"no_block", [](char**) { Validate(); }}});
}
