#include "jvm/agent/java_events.h"

#include <atomic>
#include <bit>
#include <optional>
#include <utility>

#include "interpose/base/system.h"
#include "interpose/format/ages.h"
#include "jvm/agent/allocation_sampling.h"
#include "jvm/vm/jvmti_calls.h"
#include "jvm/vm/vm_flags.h"

namespace seep::jvm {
namespace {

using format::Event;
using format::Resource;

constexpr int kSeriesBits = 22;

// The interval is a power of two that keeps the samples between these rates.
constexpr uint32_t kFinestShift = 16;
constexpr uint32_t kCoarsestShift = 28;
constexpr uint64_t kSamplesPerReview = 128;
constexpr uint64_t kMostPerSecond = 800;
constexpr uint64_t kFewestPerSecond = 200;

// An object's tag holds all that is needed when the object dies, so that no table has to keep it.
struct Tag {
  // The size and the birth are rounded to fit, by 0.05% and 0.001% at most.
  using SizeScale = format::LogScale<11, 8>;
  using BirthScale = format::LogScale<17>;

  uint64_t series : kSeriesBits;
  uint64_t doublings : 4;  // of the finest interval
  uint64_t size : 16;
  uint64_t birth : 22;
};

struct Wait {
  uint64_t series : kSeriesBits;
  uint64_t start_micros : 64 - kSeriesBits;
};

constinit std::atomic<jvmtiEnv*> current{nullptr};
constinit jvmtiEnv* latest = nullptr;
constinit std::atomic<const char*> obstacle{nullptr};
// A tag is a weak root, and generational ZGC takes those for strong ones in a young collection.
// Tags would make the heap fill up with garbage.
constinit std::atomic<bool> is_tagging_harmful{false};
constinit std::atomic<uint32_t> shift{kFinestShift};
constinit std::atomic<uint64_t> samples{0};
constinit std::atomic<uint64_t> last_review{0};
constinit std::atomic<bool> has_locks{false};
constinit std::atomic<int64_t> open_waits{0};

void SetMode(jvmtiEnv* jvmti, jvmtiEventMode mode, std::initializer_list<int> events) {
  for (const int event : events) {
    jvmti->SetEventNotificationMode(mode, static_cast<jvmtiEvent>(event), nullptr);
  }
}

// Only one environment at a time may sample allocations.
void SwitchOff(jvmtiEnv* jvmti) {
  SetMode(jvmti, JVMTI_DISABLE,
          {allocation_sampling::kEvent, JVMTI_EVENT_MONITOR_CONTENDED_ENTER,
           JVMTI_EVENT_MONITOR_CONTENDED_ENTERED});
  const jvmtiCapabilities sampling = allocation_sampling::Capability();
  jvmti->RelinquishCapabilities(&sampling);
}

uint32_t SeriesFor(jvmtiEnv* jvmti, uint32_t generation, Resource resource, jclass type) {
  JvmtiMemory<char> name(jvmti);
  if (jvmti->GetClassSignature(type, name.out(), nullptr) != JVMTI_ERROR_NONE) return 0;
  return recorder->series_for(generation, resource, name.get());
}

void Pace(jvmtiEnv* jvmti) {
  if (++samples % kSamplesPerReview != 0) return;
  const uint64_t now = recorder->now();
  const uint64_t rate = kSamplesPerReview * kSecond / (now - last_review.exchange(now) + 1);
  const uint32_t before = shift;
  if (rate > kMostPerSecond && before < kCoarsestShift) shift = before + 1;
  if (rate < kFewestPerSecond && before > kFinestShift) shift = before - 1;
  if (shift != before) allocation_sampling::SetInterval(jvmti, 1 << shift);
}

void Count(uint32_t generation, Tag tag, bool is_new) {
  recorder->count_object(generation,
                         {static_cast<uint32_t>(tag.series), Tag::SizeScale::StartOf(tag.size),
                          1U << (kFinestShift + tag.doublings),
                          static_cast<uint32_t>(Tag::BirthScale::StartOf(tag.birth))},
                         is_new);
}

void JNICALL Allocated(jvmtiEnv* jvmti, JNIEnv*, jthread, jobject object, jclass type, jlong size) {
  const auto generation = GenerationOf(jvmti);
  if (!generation) return SwitchOff(jvmti);
  const Tag tag{SeriesFor(jvmti, *generation, Resource::kJavaObject, type), shift - kFinestShift,
                Tag::SizeScale::BucketOf(size), Tag::BirthScale::BucketOf(recorder->birth_time())};
  if (tag.series != 0 && is_tagging_harmful) {
    Count(*generation, tag, true);
    Count(*generation, tag, false);
  } else if (tag.series != 0 &&
             jvmti->SetTag(object, std::bit_cast<jlong>(tag)) == JVMTI_ERROR_NONE) {
    Count(*generation, tag, true);
  }
  Pace(jvmti);
}

// May run inside a collection, so it calls nothing in the JVM.
void JNICALL Collected(jvmtiEnv* jvmti, jlong tag) {
  if (const auto generation = GenerationOf(jvmti))
    Count(*generation, std::bit_cast<Tag>(tag), false);
}

// The stack is taken before the wait, since afterwards the thread holds the monitor. A virtual
// thread may wake on another carrier, and JVMTI's storage goes with it.
void JNICALL Blocked(jvmtiEnv* jvmti, JNIEnv* jni, jthread, jobject monitor) {
  const auto generation = GenerationOf(jvmti);
  if (!generation) return SwitchOff(jvmti);
  const uint64_t micros = MonotonicNanos() / kMicrosecond;
  jclass type = jni->GetObjectClass(monitor);
  const Wait wait{BeginLockWait(jvmti, *generation, type), micros};
  jni->DeleteLocalRef(type);
  jvmti->SetThreadLocalStorage(nullptr, std::bit_cast<void*>(wait));
}

void JNICALL Entered(jvmtiEnv* jvmti, JNIEnv*, jthread, jobject) {
  const auto generation = GenerationOf(jvmti);
  void* stored = nullptr;
  if (!generation || jvmti->GetThreadLocalStorage(nullptr, &stored) != JVMTI_ERROR_NONE) return;
  const auto wait = std::bit_cast<Wait>(stored);
  if (wait.series == 0) return;
  jvmti->SetThreadLocalStorage(nullptr, nullptr);
  const Wait elapsed{0, MonotonicNanos() / kMicrosecond - uint64_t{wait.start_micros}};
  EndLockWait(*generation, wait.series, uint64_t{elapsed.start_micros} * kMicrosecond);
}

bool StartLock(jvmtiEnv* jvmti) {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_monitor_events = 1;
  if (jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) return false;
  SetMode(jvmti, JVMTI_ENABLE,
          {JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, JVMTI_EVENT_MONITOR_CONTENDED_ENTER});
  return true;
}

bool StartAlloc(jvmtiEnv* jvmti) {
  jint version = 0;
  jvmti->GetVersionNumber(&version);
  if (version < allocation_sampling::kVersion) {
    obstacle = "this JVM lacks sampled allocation events, which came with JDK 11";
    return false;
  }
  jvmtiCapabilities capabilities = allocation_sampling::Capability();
  capabilities.can_tag_objects = 1;
  capabilities.can_generate_object_free_events = 1;
  if (jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) {
    obstacle = "another agent samples this JVM's allocations, and only one can";
    return false;
  }
  is_tagging_harmful =
      UsesGenerationalZgc((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR);
  shift = kFinestShift;
  last_review = recorder->now();
  allocation_sampling::SetInterval(jvmti, 1 << kFinestShift);
  SetMode(jvmti, JVMTI_ENABLE, {JVMTI_EVENT_OBJECT_FREE, allocation_sampling::kEvent});
  return true;
}

}  // namespace

// The generation is read first, since an environment is withdrawn before the next recording begins.
std::optional<uint32_t> GenerationOf(jvmtiEnv* jvmti) {
  const uint32_t generation = recorder->generation();
  return jvmti == current ? std::optional(generation) : std::nullopt;
}

jvmtiEnv* LockEnvironment() { return has_locks ? current.load() : nullptr; }

uint32_t BeginLockWait(jvmtiEnv* jvmti, uint32_t generation, jclass type) {
  const uint32_t series = SeriesFor(jvmti, generation, Resource::kLock, type);
  if (series != 0) ++open_waits;
  return series;
}

void EndLockWait(uint32_t generation, uint32_t series, uint64_t nanos) {
  if (generation == recorder->generation()) --open_waits;
  recorder->count_event(generation, series, nanos);
}

bool HasLockWaits() { return open_waits != 0; }

void StartJavaEvents(JavaVM* vm, format::EventSet events) {
  if (latest != nullptr) SwitchOff(std::exchange(latest, nullptr));
  if (!events.Has(Event::kAlloc) && !events.Has(Event::kLock)) return;
  jvmtiEnv* jvmti = NewJvmti(vm);
  if (jvmti == nullptr) return;
  current = latest = jvmti;
  jvmtiEventCallbacks callbacks{};
  callbacks.ObjectFree = Collected;
  callbacks.MonitorContendedEnter = Blocked;
  callbacks.MonitorContendedEntered = Entered;
  allocation_sampling::SetCallbacks(jvmti, callbacks, Allocated);
  open_waits = 0;
  has_locks = events.Has(Event::kLock) && StartLock(jvmti);
  recorder->set_provided(Event::kAlloc, events.Has(Event::kAlloc) && StartAlloc(jvmti));
  ExplainJavaEvents();
}

void ExplainJavaEvents() {
  if (is_tagging_harmful) {
    const bool sees_more = recorder->wanted_events().Has(Event::kMemory);
    recorder->intern(
        sees_more ? format::TextKind::kWarning : format::TextKind::kBlindSpot,
        {sees_more ? "java_objects:" : "",
         "seep counts the Java objects that are allocated, but not which stay live: "
         "under generational ZGC, following them would keep them alive. To find a leak "
         "in the Java heap, use another collector, such as G1."});
  }
  if (const char* reason = obstacle) {
    recorder->intern(format::TextKind::kWarning,
                     {"java_objects:Java objects are not recorded: ", reason, "."});
  }
}

void EndJavaEvents() {
  is_tagging_harmful = false;
  obstacle = nullptr;
  if (current.exchange(nullptr) == nullptr) return;
  recorder->set_provided(Event::kAlloc, false);
}

}  // namespace seep::jvm
