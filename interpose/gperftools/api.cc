// The functions of gperftools' profiler.h and heap-profiler.h.
#include <atomic>

#include "interpose/base/reentry_guard.h"
#include "interpose/gperftools/cpu_profile.h"
#include "interpose/gperftools/heap_profile.h"
#include "interpose/gperftools/profilers.h"
#include "interpose/gperftools/real_library.h"
#include "interpose/session/lifecycle.h"

// Where the real library is there too, seep's export may come first, and passes the call on.
#define SEEP_STAND_IN(Result, name, parameters, arguments)                                 \
  static Result Own##name parameters;                                                      \
  extern "C" [[gnu::visibility("default")]] Result name parameters {                       \
    static constinit std::atomic<void*> real{nullptr};                                     \
    if (real == nullptr) real = FindReal(#name);                                           \
    auto* function =                                                                       \
        real != nullptr ? reinterpret_cast<decltype(&Own##name)>(real.load()) : Own##name; \
    return function arguments;                                                             \
  }                                                                                        \
  static Result Own##name parameters

namespace seep::gperftools {

SEEP_STAND_IN(int, ProfilerStart, (const char* path), (path)) {
  return path != nullptr && StartCpuProfile(path, {}) ? 1 : 0;
}

SEEP_STAND_IN(int, ProfilerStartWithOptions, (const char* path, const CpuFilter* options),
              (path, options)) {
  return path != nullptr && StartCpuProfile(path, options != nullptr ? *options : CpuFilter{}) ? 1
                                                                                               : 0;
}

SEEP_STAND_IN(void, ProfilerStop, (), ()) { StopCpuProfile(); }

SEEP_STAND_IN(void, ProfilerFlush, (), ()) {
  const ReentryGuard guard;
  cpu_profile::Flush();
}

SEEP_STAND_IN(void, ProfilerRegisterThread, (), ()) {
  const ReentryGuard guard;
  if (CpuSource::IsSampling()) lifecycle::WatchThread();
}

SEEP_STAND_IN(int, ProfilingIsEnabledForAllThreads, (), ()) { return cpu_profile::IsOn() ? 1 : 0; }

SEEP_STAND_IN(void, ProfilerGetCurrentState, (cpu_profile::State * state), (state)) {
  const ReentryGuard guard;
  cpu_profile::Describe(*state);
}

// These two do nothing in gperftools either.
SEEP_STAND_IN(void, ProfilerEnable, (), ()) {}
SEEP_STAND_IN(void, ProfilerDisable, (), ()) {}

SEEP_STAND_IN(void, HeapProfilerStart, (const char* prefix), (prefix)) {
  if (prefix != nullptr) StartHeapProfile(prefix);
}

SEEP_STAND_IN(void, HeapProfilerDump, (const char* reason), (reason)) {
  DumpHeapProfile(reason != nullptr ? reason : "");
}

SEEP_STAND_IN(void, HeapProfilerStop, (), ()) { StopHeapProfile(); }

SEEP_STAND_IN(int, IsHeapProfilerRunning, (), ()) { return heap_profile::IsOn() ? 1 : 0; }

SEEP_STAND_IN(char*, GetHeapProfile, (), ()) {
  const ReentryGuard guard;
  return heap_profile::Text();
}

}  // namespace seep::gperftools
