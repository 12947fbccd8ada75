#include <array>

#include "interpose/base/environment.h"
#include "interpose/base/real_function.h"
#include "interpose/format/environment.h"
#include "interpose/hooks/import_patching.h"
#include "interpose/hooks/platform/return_from_main.h"
#include "interpose/session/lifecycle.h"

namespace seep {
namespace {

using Main = int (*)(int, char**, char**);

constinit RealFunction real_start("__libc_start_main");
constinit Main real_main = nullptr;

int MainThenFinish(int argc, char** argv, char** environment) {
  const int status = real_main(argc, argv, environment);
  lifecycle::Finish(__builtin_frame_address(0));
  return status;
}

int StartMain(Main main, int argc, char** argv, void* init, void* fini, void* loader_fini,
              void* stack_end) {
  real_main = main;
  return real_start.Call<int>(&MainThenFinish, argc, argv, init, fini, loader_fini, stack_end);
}

}  // namespace

void FinishWhenMainReturns() {
  // From glibc 2.18 on, exit first runs the calling thread's thread-local destructors.
  using Register = int (*)(void (*destructor)(void*), void* argument, void* module);
  static constinit char in_this_module = 0;
  if (void* function = FindForeignDefinition("__cxa_thread_atexit_impl")) {
    reinterpret_cast<Register>(function)([](void*) { lifecycle::Finish(); }, nullptr,
                                         &in_this_module);
    // But by then exit's frames have covered main's, and keep some of its pointers.
    if (GetVariable(format::kReferencesVariable) != "1") return;
  }
  real_start.BindToFirst();
  const std::array redirection = {
      Redirection{real_start.symbol(), real_start.address(), reinterpret_cast<void*>(&StartMain)}};
  ForEachModule([&](const dl_phdr_info& program) {
    PatchModule(program, redirection);
    return true;
  });
}

}  // namespace seep
