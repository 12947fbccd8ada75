// Programs that allocate where libc, the loader or the allocator is in the midst of something.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/programs/service.h"

extern "C" void __register_frame(void* tables);    // NOLINT(bugprone-reserved-identifier)
extern "C" void __deregister_frame(void* tables);  // NOLINT(bugprone-reserved-identifier)

namespace {

OWN_FRAME void KeepBlock() { Use(malloc(777), 777); }

// Runs `work` while two threads allocate, and throw.
template <typename Work>
void Amid(Work work) {
  std::atomic<bool> is_done{false};
  const auto churn = [&] {
    while (!is_done) {
      try {
        throw std::runtime_error("long enough to be allocated on the heap");
      } catch (const std::runtime_error&) {
        free(Use(malloc(100), 1));
      }
    }
  };
  const std::array threads{std::jthread(churn), std::jthread(churn)};
  work();
  is_done = true;
}

// Before any constructor, libc's too.
std::array<void*, 2> earliest;
void AllocateFirst(int, char**, char**) { earliest = {malloc(100), calloc(1, 100)}; }
[[gnu::used, gnu::section(".preinit_array")]] auto* const kFirst = AllocateFirst;

void Bootstrap(char**) {
  free(Use(realloc(earliest[0], 5000), 5000));
  free(earliest[1]);
  KeepBlock();
}

// In a program that is not position-independent, that address is a stub in the program itself.
void AddressOfMalloc(char**) {
  void* (*volatile allocate)(size_t) = malloc;
  void (*volatile release)(void*) = free;
  release(Use(allocate(10), 10));
  free(Use(allocate(10), 10));
  release(strdup("text"));
  KeepBlock();
}

// The allocator maps more under its own lock.
void Growth(char**) {
  const auto grow = [] {
    std::vector<void*> blocks(300);
    for (size_t i = 0; i < blocks.size(); ++i)
      blocks[i] = Use(malloc((i % 30 + 1) * 100 * kKiB), 1);
    for (void* block : blocks) free(block);
  };
  Amid([&] { const std::array threads{std::jthread(grow), std::jthread(grow)}; });
  KeepBlock();
}

void* OpenCopy(const char* library, int number, int flags = RTLD_NOW) {
  const std::string copy = "./" + std::to_string(number) + ".so";
  std::filesystem::copy_file(library, copy);
  return dlopen(copy.c_str(), flags);
}

// Each library outgrows the threads' tables of dynamic storage, which the loader then reallocates.
void ThreadStorage(char** arguments) {
  Amid([&] {
    for (int number = 0; number < 60; ++number) {
      const auto storage =
          reinterpret_cast<char* (*)()>(dlsym(OpenCopy(arguments[0], number), "Storage"));
      *storage() = 1;
      std::thread([storage] { *storage() = 1; }).join();
    }
  });
  KeepBlock();
}

// Takes libraries with ever less initial-exec storage, and loads each until no more fits.
void NoStaticStorage(char** arguments) {
  for (int number = 0; *arguments != nullptr; ++arguments) {
    while (OpenCopy(*arguments, number++) != nullptr) {
    }
  }
  signal(SIGTERM, [](int) { _exit(0); });
  puts("ready");
  fflush(stdout);
  for (;; usleep(1000)) free(Use(malloc(100), 1));
}

// As a JIT does: one entry for a function that only returns.
void RegisterFrames(char**) {
  static std::array<uint32_t, 12> tables = {12,     0, 0x78010001, 0x08070c10, 20, 20,
                                            0x1000, 0, 16,         0,          0,  0};
  Amid([] {
    for (int round = 0; round < 20000; ++round) {
      __register_frame(tables.data());
      free(Use(malloc(100), 1));
      __deregister_frame(tables.data());
    }
  });
  KeepBlock();
}

// It allocates while it holds the thread's own lock.
void AskForStackFirst(char**) {
  const auto ask = [] {
    pthread_attr_t attributes;
    REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_destroy(&attributes);
  };
  for (int round = 0; round < 20; ++round) std::thread(ask).join();
  ask();
  KeepBlock();
}

// Every write of seep's fails while another thread keeps the streams locked.
void HoldStreams(char**) {
  KeepBlock();
  usleep(200000);
  const rlimit nothing{1, 1};
  REQUIRE(setrlimit(RLIMIT_FSIZE, &nothing) == 0);
  std::atomic<bool> has_locked{false};
  std::thread([&] {
    flockfile(stdout);
    flockfile(stderr);
    has_locked = true;
    for (time_t now = 0;; ++now) localtime(&now);
  }).detach();
  while (!has_locked) usleep(1000);
  raise(SIGUSR1);
  Amid([] { usleep(300000); });
  _exit(0);
}

// The children share the parent's memory until they execute.
void Spawn(char**) {
  std::array<char*, 2> command{const_cast<char*>("/bin/true")};
  Amid([&] {
    for (int round = 0; round < 30; ++round) {
      pid_t child = 0;
      REQUIRE(posix_spawn(&child, command[0], nullptr, nullptr, command.data(), environ) == 0);
      REQUIRE(waitpid(child, nullptr, 0) == child);
      child = vfork();
      if (child == 0) _exit(0);
      REQUIRE(waitpid(child, nullptr, 0) == child && system("true") == 0);
    }
  });
  KeepBlock();
}

// The library binds to libc's allocator directly, and blocks pass both ways.
void DeepBinding(char** arguments) {
  void* library = OpenCopy(arguments[0], 0, RTLD_NOW | RTLD_DEEPBIND);
  const auto swap = reinterpret_cast<void* (*)(void*)>(dlsym(library, "Swap"));
  for (int round = 0; round < 1000; ++round) free(swap(Use(malloc(1234), 1)));
  KeepBlock();
}

}  // namespace

int main(int, char** argv) {
  return RunMode(argv, {{"bootstrap", Bootstrap},
                        {"address_of_malloc", AddressOfMalloc},
                        {"growth", Growth},
                        {"thread_storage", ThreadStorage},
                        {"no_static_storage", NoStaticStorage},
                        {"register_frames", RegisterFrames},
                        {"ask_for_stack_first", AskForStackFirst},
                        {"hold_streams", HoldStreams},
                        {"spawn", Spawn},
                        {"deep_binding", DeepBinding}});
}
