// Allocates where a profiler is likely to crash, hang or lose its way. Each mode leaves 777 bytes,
// in KeepBlock, for every time that it calls it.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <new>
#include <vector>

#include "tests/programs/service.h"

extern "C" OWN_FRAME void KeepBlock() { Use(malloc(777), 777); }

// Its frame can be found only through a kept register, which no simple rule covers.
extern "C" void CallWithOddFrame(void (*function)());
extern "C" void CallWithoutUnwindTable(void (*function)());
#if defined(__aarch64__)
asm(R"(
        .text
        .type CallWithOddFrame, @function
CallWithOddFrame:
        .cfi_startproc
        stp x19, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x19, -16
        .cfi_offset x30, -8
        mov x19, sp
        .cfi_def_cfa_register x19
        and sp, x19, #-256
        blr x0
        mov sp, x19
        ldp x19, x30, [sp], #16
        .cfi_def_cfa sp, 0
        ret
        .cfi_endproc
        .size CallWithOddFrame, . - CallWithOddFrame

        .type CallWithoutUnwindTable, @function
CallWithoutUnwindTable:
        stp x29, x30, [sp, #-16]!
        mov x29, #8
        blr x0
        ldp x29, x30, [sp], #16
        ret
        .size CallWithoutUnwindTable, . - CallWithoutUnwindTable
)");
#else
asm(R"(
        .text
        .type CallWithOddFrame, @function
CallWithOddFrame:
        .cfi_startproc
        push %rbx
        .cfi_adjust_cfa_offset 8
        .cfi_offset rbx, -16
        mov %rsp, %rbx
        .cfi_def_cfa_register rbx
        and $-256, %rsp
        call *%rdi
        mov %rbx, %rsp
        .cfi_def_cfa_register rsp
        pop %rbx
        .cfi_adjust_cfa_offset -8
        ret
        .cfi_endproc
        .size CallWithOddFrame, . - CallWithOddFrame

        .type CallWithoutUnwindTable, @function
CallWithoutUnwindTable:
        push %rbp
        mov $8, %ebp
        call *%rdi
        pop %rbp
        ret
        .size CallWithoutUnwindTable, . - CallWithoutUnwindTable
)");
#endif

namespace {

void* early_block;

void BeforeAllConstructors() { early_block = realloc(Use(malloc(10), 10), 5000); }
[[gnu::used, gnu::section(".preinit_array")]] void (*const kPreinit)() = BeforeAllConstructors;

OWN_FRAME void Realigned(size_t size) {
  alignas(128) char fixed[128];
  Use(fixed, sizeof fixed);
  Use(__builtin_alloca(size), size);
  KeepBlock();
}

OWN_FRAME void Recurse(int depth) { depth == 0 ? KeepBlock() : Recurse(depth - 1); }

OWN_FRAME void RaiseSignal(int flags) {
  static std::vector<char> signal_stack(64 * kKiB);
  const stack_t stack{signal_stack.data(), 0, signal_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = [](int) { KeepBlock(); };
  action.sa_flags = flags;
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
}

void Fiber(char**) {
  for (int i = 0; i < 2; ++i) {
    void* stack =
        mmap(nullptr, 16 * kKiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t fiber;
    ucontext_t back;
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, 16 * kKiB};
    fiber.uc_link = &back;
    makecontext(&fiber, KeepBlock, 0);
    swapcontext(&back, &fiber);
    munmap(stack, 16 * kKiB);
  }
}

void* UseMostOfTheStack(void*) {
  pthread_attr_t attributes;
  // This allocates under the thread's lock.
  REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  // Some old releases of glibc count the guard page in.
  const bool has_guard = access(static_cast<char*>(lowest), F_OK) != 0 && errno == EFAULT;
  const size_t room = static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(lowest) -
                      (has_guard ? 4 * kKiB : 0);
  Use(__builtin_alloca(room - 2 * kKiB), 1);
  CallWithOddFrame(KeepBlock);
  return nullptr;
}

void SmallStack(char**) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &attributes, UseMostOfTheStack, nullptr) == 0);
  pthread_join(thread, nullptr);
}

void ThreadDestructors(char**) {
  struct AllocatesLast {
    ~AllocatesLast() { KeepBlock(); }
  };
  pthread_key_t key;
  pthread_key_create(&key, [](void*) { KeepBlock(); });
  for (int i = 0; i < 100; ++i) {
    std::thread([&key] {
      static thread_local AllocatesLast last;
      pthread_setspecific(key, &last);
    }).join();
  }
}

void KeepsErrno(char**) {
  errno = EDOM;
  free(realloc(Use(calloc(1, 100), 1), 1000));
  operator delete(Use(operator new(10), 1));
  CallWithOddFrame(KeepBlock);
  REQUIRE(errno == EDOM);
  REQUIRE(dlerror() == nullptr);
}

void NewHandler(char**) {
  static int calls = 0;
  std::set_new_handler([] {
    if (++calls == 2) throw std::bad_alloc();
  });
  try {
    Use(operator new (size_t{1} << 62), 1);
  } catch (const std::bad_alloc&) {
    REQUIRE(calls == 2);
    KeepBlock();
  }
}

// Loads, unloads, throws, and allocates under the loader's lock, all at once.
void LoaderStorm(char** arguments) {
  std::vector<std::thread> threads;
  for (char** library = arguments; *library != nullptr; ++library) {
    threads.emplace_back([library] {
      for (int i = 0; i < 200; ++i) {
        void* plugin = dlopen(*library, RTLD_NOW);
        REQUIRE(reinterpret_cast<int (*)()>(dlsym(plugin, "ThrowAndCatch"))() == 2);
        dlclose(plugin);
      }
    });
  }
  for (int i = 0; i < 1000; ++i) {
    dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return CallWithOddFrame(KeepBlock), 1; },
                    nullptr);
  }
  for (std::thread& thread : threads) thread.join();
}

// With one arena and no thread cache, an address that one thread frees is another's at once.
void AddressReuse(char**) {
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int i = 0; i < 50000; ++i) {
        free(realloc(Use(malloc(777), 1), 3000));
        if (i % 100 == 0) KeepBlock();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// By its bare name, which only this program's RUNPATH can resolve.
void OpenSibling(char**) {
  REQUIRE(dlopen("libplugin_a.so", RTLD_NOW) != nullptr);
  REQUIRE(dlsym(RTLD_NEXT, "KeepBlock") == nullptr && dlsym(RTLD_NEXT, "seep_version") != nullptr);
  KeepBlock();
}

void ProbeForAbsentFunctions(char**) {
  for (const char* name : {"mallocx", "JNI_CreateJavaVM"}) {
    REQUIRE(dlsym(RTLD_DEFAULT, name) == nullptr && dlerror() != nullptr);
  }
  KeepBlock();
}

void FreeFoundInLibc(char**) {
  void* libc = dlopen("libc.so.6", RTLD_NOW);
  reinterpret_cast<void (*)(void*)>(dlsym(libc, "free"))(Use(malloc(kMiB), 1));
  KeepBlock();
}

}  // namespace

int main(int, char** argv) {
  free(early_block);
  return RunMode(
      argv,
      {
          {"realigned", [](char**) { Realigned(100); }},
          {"odd_frame", [](char**) { CallWithOddFrame(KeepBlock); }},
          {"no_unwind_table", [](char**) { CallWithoutUnwindTable(KeepBlock); }},
          {"recursion",
           [](char** arguments) { Recurse(static_cast<int>(strtol(arguments[0], nullptr, 10))); }},
          {"signal", [](char**) { RaiseSignal(0); }},
          {"signal_stack", [](char**) { RaiseSignal(SA_ONSTACK); }},
          {"fiber", Fiber},
          {"small_stack", SmallStack},
          {"thread_destructors", ThreadDestructors},
          {"errno", KeepsErrno},
          {"new_handler", NewHandler},
          {"loader_storm", LoaderStorm},
          {"address_reuse", AddressReuse},
          {"open_sibling", OpenSibling},
          {"probe", ProbeForAbsentFunctions},
          {"free_found_in_libc", FreeFoundInLibc},
          {"odd_name",
           [](char** arguments) {
             pthread_setname_np(pthread_self(), arguments[0]);
             Serve([](int) {
               for (int i = 0; i < 100; ++i) KeepBlock();
             });
           }},
      });
}
