#include "interpose/hooks/loader_hooks.h"

#include <dlfcn.h>

#include <cstring>
#include <optional>

#include "interpose/base/real_function.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/hooks/coverage.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/import_patching.h"
#include "interpose/hooks/jvm_hook.h"
#include "interpose/pool_hooks/pool_hooks.h"
#include "interpose/session/current_session.h"

extern "C" void* seep_dlopen(const char* path, int flags);
extern "C" void* seep_dlsym(void* handle, const char* symbol);

namespace seep {
namespace {

constinit RealFunction real_dlopen("dlopen");
constinit RealFunction real_dlsym("dlsym");

// seep's own lookups go straight to the real dlsym, so that they do not come back here.
void* Lookup(void* handle, const char* symbol) { return real_dlsym.Call<void*>(handle, symbol); }

std::optional<Redirection> HookNamed(const char* symbol) {
  for (size_t index = 0; index < kHookCount && coverage::ExportsGetAllocatorCalls(); ++index) {
    const HookInfo hook = Describe(static_cast<Hook>(index));
    if (std::strcmp(hook.symbol, symbol) == 0)
      return {{symbol, bindings.definitions[index], hook.address}};
  }
  std::optional<Redirection> found;
  ForEachSystemHook([&](const SystemHook& hook) {
    if (std::strcmp(hook.real->symbol(), symbol) == 0)
      found = {symbol, hook.real->address(), hook.address};
  });
  return found;
}

void* LookUpHookedFunction(void* handle, const char* symbol) {
  const std::optional<Redirection> hook = HookNamed(symbol);
  void* found = Lookup(handle, symbol);
  return hook && found != nullptr && found == hook->from ? hook->to : found;
}

// A program that probes for a JVM must not find seep's hook in place of one. RTLD_NEXT would fail
// too, but sets no dlerror before glibc 2.36.
void* LookUpNothing(void* handle, const char*) { return Lookup(handle, "JNI_CreateJavaVM "); }

void* LookUpCreateJavaVm(void* handle, const char* symbol) {
  return WrapCreateJavaVm(Lookup(handle, symbol));
}

}  // namespace

std::span<const SystemHook> LoaderHooks() {
  static const std::array kHooks = {SystemHook{&real_dlopen, reinterpret_cast<void*>(&seep_dlopen)},
                                    SystemHook{&real_dlsym, reinterpret_cast<void*>(&seep_dlsym)}};
  return kHooks;
}

extern "C" void* seep_route_dlopen(const char* path, int flags) {
  if ((flags & RTLD_NOLOAD) == 0 && !ReentryGuard::Inside()) {
    const ReentryGuard guard;
    if (const SessionRef session{SessionRef::kRecording}) session->saved_symbols.Consider(path);
    pool_hooks::ExpectNewModules();
    if ((flags & RTLD_DEEPBIND) != 0) coverage::NoteDeepBinding();
  }
  return real_dlopen.address();
}

extern "C" void* seep_route_dlsym(void* handle, const char* symbol) {
  // Other interposers ask for RTLD_NEXT, perhaps for the very string functions that are used below.
  if (handle == RTLD_NEXT || symbol == nullptr || ReentryGuard::Inside()) {
    return real_dlsym.address();
  }
  const ReentryGuard guard;
  const bool creates_jvm = std::strcmp(symbol, "JNI_CreateJavaVM") == 0;
  const bool is_hooked = creates_jvm || HookNamed(symbol);
  if (creates_jvm && FindForeignDefinition(symbol) == nullptr) {
    return reinterpret_cast<void*>(&LookUpNothing);
  }
  if (handle == RTLD_DEFAULT) return real_dlsym.address();
  // A lookup usually follows a dlopen.
  if (current_session::IsRecording()) coverage::PatchNewModules();
  pool_hooks::HookNewModules();
  if (!is_hooked) return real_dlsym.address();
  return reinterpret_cast<void*>(creates_jvm ? &LookUpCreateJavaVm : &LookUpHookedFunction);
}

}  // namespace seep
