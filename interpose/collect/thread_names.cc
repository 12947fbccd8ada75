#include "interpose/collect/thread_names.h"

#include <sys/prctl.h>

#include <array>

#include "interpose/base/arena.h"
#include "interpose/base/hash.h"
#include "interpose/base/system.h"
#include "interpose/collect/runtime_agent.h"
#include "interpose/format/command_line.h"
#include "interpose/format/control.h"

namespace seep {
namespace {

constexpr uint64_t kNamedPerPool = 4;
constexpr uint32_t kMaxNames = 1024;

struct Cached {
  KernelThreadName kernel_name;
  uint32_t text;
  uint32_t generation;
  uint32_t long_name_start;  // a hash, if the runtime gave a name that the kernel cannot hold
  uint32_t asked_nanos;      // the clock's lower half, since thread-local storage is scarce
  uint32_t calls_since_pause;
};
constinit thread_local Cached cached{};

// Asking the kernel takes a tenth as long as mapping a page does. So a thread that records at a
// high rate asks only this often, and its samples may lag a renaming by as much.
constexpr uint64_t kFreshNanos = 100 * kMicrosecond;
constexpr uint32_t kCallsInBurst = 16;

KernelThreadName ReadKernelName() {
  KernelThreadName name{};
  Syscall(SYS_prctl, PR_GET_NAME, name.data());
  return name;
}

// Runtimes shorten a long name by cutting off its end or its middle.
uint32_t StartIfLong(std::string_view name) {
  return name.size() < sizeof(KernelThreadName) - 1 ? 0 : MixBytes(0, First(name, 7)) | 1;
}

// Returns what tells an entry of this thread under this name in the kernel.
uint32_t CheckOf(int thread, std::string_view kernel_name) {
  const uint32_t start = StartIfLong(kernel_name);
  return Mix(start != 0 ? start : MixBytes(0, kernel_name), thread);
}

}  // namespace

bool ThreadNames::TakePlaceInPool() {
  for (uint64_t place = 1; place <= kNamedPerPool; ++place) {
    const uint64_t hash = MixBytes(place, pool_.view());
    if (texts_by_name_.Find(hash) != 0 || !texts_by_name_.Reserve()) continue;
    texts_by_name_.Insert(hash, 1);
    return true;
  }
  return false;
}

uint32_t ThreadNames::TextFor(std::string_view name) {
  const LockGuard guard(lock_);
  if (!guard) return 0;
  const uint64_t hash = MixBytes(0, name);
  if (const uint32_t text = texts_by_name_.Find(hash)) return text;
  if (names_ == kMaxNames) return texts_.Intern(format::TextKind::kThreadName, {"*"});

  pool_.Clear();
  for (const char c : name) {
    if (c < '0' || c > '9') {
      pool_.Append(c);
    } else if (!pool_.view().ends_with('*')) {
      pool_.Append('*');
    }
  }
  if (!TakePlaceInPool()) return texts_.Intern(format::TextKind::kThreadName, {pool_.view()});
  ++names_;
  const uint32_t text = texts_.Intern(format::TextKind::kThreadName, {name});
  if (text != 0 && texts_by_name_.Reserve()) texts_by_name_.Insert(hash, text);
  return text;
}

void ThreadNames::KeepRuntimeName(int thread, std::string_view name, uint32_t text) {
  if (const LockGuard guard(lock_); guard && runtime_names_ == nullptr)
    runtime_names_ =
        static_cast<RuntimeNames*>(arena::Map(sizeof(RuntimeNames), arena::Priority::kNames));
  if (RuntimeNames* names = runtime_names_)
    (*names)[thread % names->size()] = uint64_t{CheckOf(thread, name)} << 32 | text;
}

std::optional<uint32_t> ThreadNames::FindRuntimeName(int thread,
                                                     std::string_view kernel_name) const {
  const RuntimeNames* names = runtime_names_;
  const uint64_t entry = names != nullptr ? (*names)[thread % names->size()].load() : 0;
  const bool is_known = entry >> 32 == CheckOf(thread, kernel_name);
  return is_known ? std::optional<uint32_t>(entry & UINT32_MAX) : std::nullopt;
}

uint32_t ThreadNames::Of(int thread, const KernelThreadName& kernel_name) {
  const std::optional<uint32_t> text = FindRuntimeName(thread, kernel_name.data());
  if (text && *text != 0) return *text;
  const uint64_t hash = MixBytes(0, kernel_name.data());
  if (thread == ProcessId()) main_name_hash_ = hash;
  const std::string_view name = format::SafeThreadName(kernel_name.data(), hash == main_name_hash_);
  if (StartIfLong(kernel_name.data()) == 0) return TextFor(name);
  // The agent is asked once for each thread, since it does not know all of them.
  if (const auto ask = runtime_agent.on_short_name.load(); ask != nullptr && !text) {
    KeepRuntimeName(thread, kernel_name.data(), 0);
    ask();
  }
  return TextFor(name);
}

uint32_t ThreadNames::Current() {
  const KernelThreadName name = ReadKernelName();
  if (cached.generation != generation_) cached = {};
  const uint32_t start = StartIfLong(name.data());
  if (cached.long_name_start == 0 && runtime_names_ != nullptr) {
    if (const uint32_t text = FindRuntimeName(ThreadId(), name.data()).value_or(0))
      cached = {name, text, generation_, start, cached.asked_nanos, cached.calls_since_pause};
  }
  if (name == cached.kernel_name) return cached.text;
  if (start != 0 && cached.long_name_start == start) {
    cached.kernel_name = name;
  } else {
    cached = {name, Of(ThreadId(), name), generation_, 0};
  }
  if (NonBlockingScope::HasFailed()) cached = {};
  return cached.text;
}

bool ThreadNames::IsOfAgent(uint32_t text) const {
  return text != 0 && From(texts_.Get(text), 1) == format::kJavaThreadName;
}

uint32_t ThreadNames::Recent() {
  const auto now = static_cast<uint32_t>(MonotonicNanos());
  const uint32_t age = now - cached.asked_nanos;
  const bool is_fresh = age < kFreshNanos && cached.generation == generation_;
  if (is_fresh && ++cached.calls_since_pause > kCallsInBurst) return cached.text;
  if (age > 2 * kFreshNanos) cached.calls_since_pause = 0;
  cached.asked_nanos = now;
  return Current();
}

void ThreadNames::SetCurrent(std::string_view name) {
  cached = {ReadKernelName(), TextFor(name), generation_, StartIfLong(name)};
  if (cached.long_name_start != 0) {
    KeepRuntimeName(ThreadId(), name, cached.text);
  } else if (name != cached.kernel_name.data() || runtime_names_ != nullptr) {
    KeepRuntimeName(ThreadId(), cached.kernel_name.data(), cached.text);
  }
}

void ThreadNames::Set(int thread, std::string_view name) {
  if (StartIfLong(name) != 0) return KeepRuntimeName(thread, name, TextFor(name));
  // HotSpot does not tell the kernel the names of threads that it has not started, such as main.
  const KernelThreadName kernel_name = KernelNameOf(thread);
  if (kernel_name[0] != '\0' && name != kernel_name.data())
    KeepRuntimeName(thread, kernel_name.data(), TextFor(name));
}

}  // namespace seep
