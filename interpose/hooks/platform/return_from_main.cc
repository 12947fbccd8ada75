#include "interpose/hooks/platform/return_from_main.h"

#include "interpose/base/environment.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/real_function.h"
#include "interpose/format/environment.h"
#include "interpose/session/lifecycle.h"

namespace seep {
namespace {

using Main = int (*)(int, char**, char**);

constinit RealFunction real_start("__libc_start_main");
constinit Main real_main = nullptr;
constinit std::span<char*> arguments_of_main;
constinit bool wraps_main = false;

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
    if (format::ParseSwitch(GetVariable(format::kReferencesVariable)) != true) return;
  }
  wraps_main = true;
}

std::span<char*> ArgumentsOfMain() { return arguments_of_main; }

extern "C" void* seep_route_start_main(Main, int argc, char** argv) {
  arguments_of_main = {argv, static_cast<size_t>(argc)};
  return wraps_main || IsMusl() ? reinterpret_cast<void*>(&StartMain) : real_start.address();
}

}  // namespace seep
