#include "interpose/core/thread_names.h"

#include <sys/prctl.h>

#include <array>

#include "interpose/base/fixed_string.h"
#include "interpose/base/hash.h"
#include "interpose/base/hash_index.h"
#include "interpose/base/lock.h"
#include "interpose/base/system.h"
#include "interpose/core/texts.h"

namespace seep::thread_names {
namespace {

constexpr uint64_t kNamedPerFamily = 4;
constexpr uint32_t kMaxNames = 1024;

using KernelName = std::array<char, 16>;

struct Cached {
  KernelName kernel_name;
  uint32_t text;
  uint32_t generation;
  uint32_t long_name_start;  // a hash, if the runtime gave a name that the kernel cannot hold
};
constinit thread_local Cached cached{};

// Asking the kernel takes a tenth as long as mapping a page does. So a thread that records at a
// high rate asks only this often, and its samples may lag a renaming by as much.
constexpr uint64_t kFreshNanos = 100 * kMicrosecond;
constexpr uint32_t kCallsInBurst = 16;
constinit thread_local uint64_t asked_nanos = 0;
constinit thread_local uint32_t calls_since_pause = 0;

constinit Lock lock;
constinit HashIndex texts_by_name;  // also holds a mark for each place taken in a family
constinit uint32_t names = 0;
constinit uint32_t generation = 1;
constinit FixedString<256> family;

KernelName ReadKernelName() {
  KernelName name{};
  Syscall(SYS_prctl, PR_GET_NAME, name.data());
  return name;
}

// Runtimes shorten a long name by cutting off its end or its middle.
uint32_t StartIfLong(std::string_view name) {
  return name.size() < sizeof(KernelName) - 1 ? 0 : MixBytes(0, First(name, 7)) | 1;
}

bool TakePlaceInFamily() {
  for (uint64_t place = 1; place <= kNamedPerFamily; ++place) {
    const uint64_t hash = MixBytes(place, family.view());
    if (texts_by_name.Find(hash) != 0 || !texts_by_name.Reserve()) continue;
    texts_by_name.Insert(hash, 1);
    return true;
  }
  return false;
}

uint32_t TextFor(std::string_view name) {
  const Holding holding(lock);
  if (!holding) return 0;
  const uint64_t hash = MixBytes(0, name);
  if (const uint32_t text = texts_by_name.Find(hash)) return text;
  if (names == kMaxNames) return texts::Intern(format::TextKind::kThreadName, {"*"});

  family.Clear();
  for (const char c : name) {
    if (c < '0' || c > '9') {
      family.Append(c);
    } else if (!family.view().ends_with('*')) {
      family.Append('*');
    }
  }
  if (!TakePlaceInFamily()) return texts::Intern(format::TextKind::kThreadName, {family.view()});
  ++names;
  const uint32_t text = texts::Intern(format::TextKind::kThreadName, {name});
  if (text != 0 && texts_by_name.Reserve()) texts_by_name.Insert(hash, text);
  return text;
}

}  // namespace

uint32_t Current() {
  const KernelName name = ReadKernelName();
  if (cached.generation != generation) cached = {};
  if (name == cached.kernel_name) return cached.text;
  const bool is_shortened =
      cached.long_name_start != 0 && cached.long_name_start == StartIfLong(name.data());
  cached = {name, is_shortened ? cached.text : TextFor(name.data()), generation, 0};
  if (Impatience::HasRefused()) cached = {};
  return cached.text;
}

uint32_t Recent() {
  const uint64_t now = MonotonicNanos();
  const bool is_fresh = now - asked_nanos < kFreshNanos && cached.generation == generation;
  if (is_fresh && ++calls_since_pause > kCallsInBurst) return cached.text;
  if (now - asked_nanos > 2 * kFreshNanos) calls_since_pause = 0;
  asked_nanos = now;
  return Current();
}

void SetCurrent(std::string_view name) {
  cached = {ReadKernelName(), TextFor(name), generation, StartIfLong(name)};
}

void Forget() {
  texts_by_name.Clear();
  names = 0;
  ++generation;
}

void ResetAfterFork() { lock.ResetAfterFork(); }

}  // namespace seep::thread_names
