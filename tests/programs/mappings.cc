// Services that each hold 40,000 KiB in their own way, other than in blocks that the hooks see.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <future>
#include <string>
#include <vector>

#include "interpose/platform/syscall.h"
#include "tests/programs/newer_system.h"
#include "tests/programs/service.h"

namespace {

constexpr size_t kPerStep = 80 * kKiB;
constexpr size_t kInAll = kSteps * kPerStep;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

[[gnu::always_inline]] inline char* Map(size_t bytes, int protection = kReadWrite,
                                        int flags = kAnonymous, int file = -1) {
  void* pages = mmap(nullptr, bytes, protection, flags, file, 0);
  REQUIRE(pages != MAP_FAILED);
  return static_cast<char*>(pages);
}

char* Touch(void* pages, size_t bytes = kPerStep) { return static_cast<char*>(Use(pages, bytes)); }

OWN_FRAME char* Reserve(size_t bytes) { return Map(bytes, PROT_NONE, kAnonymous | MAP_NORESERVE); }

OWN_FRAME void DecoyScratch() { REQUIRE(munmap(Touch(Map(kMiB), kKiB), kMiB) == 0); }

template <typename Step>
void ServeMapping(Step step) {
  Serve([&](int index) {
    DecoyScratch();
    step(index);
  });
}

OWN_FRAME void LeakMiddles(int) {
  char* pages = Touch(Map(4 * kPerStep), 4 * kPerStep);
  munmap(pages, kPerStep);
  munmap(pages + kPerStep + 32 * kKiB, kPerStep);
  munmap(pages + 3 * kPerStep, kPerStep);
}

OWN_FRAME void Commit(int step) {
  static char* const arena = Reserve(1024 * kMiB);
  REQUIRE(mprotect(arena + step * kPerStep, kPerStep, kReadWrite) == 0);
  Touch(arena + step * kPerStep);
}

OWN_FRAME void LeakBySyscall(int) {
  Touch(reinterpret_cast<void*>(syscall(SYS_mmap, 0, kPerStep, kReadWrite, kAnonymous, -1, 0)));
}

OWN_FRAME void GrowJournal(int step) {
  static void* journal = Map(4 * kKiB);
  journal = mremap(journal, step == 0 ? 4 * kKiB : step * kPerStep, (step + 1) * kPerStep,
                   MREMAP_MAYMOVE);
  Touch(static_cast<char*>(journal) + step * kPerStep);
}

OWN_FRAME void MoveBreak(int) { Touch(sbrk(kPerStep)); }

OWN_FRAME void LeakShared(int) { Touch(Map(kPerStep, kReadWrite, MAP_SHARED | MAP_ANONYMOUS)); }

OWN_FRAME void FillArena(int step) {
  static char* const arena = Map(1024 * kMiB, kReadWrite, kAnonymous | MAP_NORESERVE);
  Touch(arena + step * kPerStep);
}

OWN_FRAME void FillArenaBeyondMemory(int step) {
  static char* const arena = Map(sysconf(_SC_PHYS_PAGES) * getpagesize() + 1024 * kMiB, kReadWrite,
                                 kAnonymous | MAP_NORESERVE);
  Touch(arena + step * kPerStep);
}

// A census of it is slow, so there are few.
OWN_FRAME void FillVastArena(int step) {
  static char* const arena = Map(size_t{8} << 40, kReadWrite, kAnonymous | MAP_NORESERVE);
  Touch(arena + step * kPerStep);
}

OWN_FRAME void LeakSegment(int step) {
  static const int file = open("segments of a log", O_RDWR | O_CREAT, 0600);
  if (step == 0) REQUIRE(ftruncate(file, kPerStep) == 0);
  if (step == kSteps / 2) REQUIRE(unlink("segments of a log") == 0);
  Touch(Map(kPerStep, kReadWrite, MAP_SHARED, file));
}

OWN_FRAME void WritePrivately(int step) {
  static char* const pages = [] {
    const int file = open("table", O_RDWR | O_CREAT, 0600);
    REQUIRE(ftruncate(file, kInAll) == 0);
    return Map(kInAll, kReadWrite, MAP_PRIVATE, file);
  }();
  Touch(pages + step * kPerStep);
}

void ProtectBlock(int) {
  char* block = Touch(valloc(kPerStep));
  REQUIRE(mprotect(block, kPerStep, PROT_NONE) == 0);
}

// Idle threads end in the last quarter, while blocks go on leaking.
void DrainThreads(char**) {
  std::vector<std::pair<std::promise<void>, std::thread>> threads(20);
  for (auto& [end, thread] : threads)
    thread = std::thread([ended = end.get_future()] { ended.wait(); });
  Serve([&threads](int step) {
    Touch(malloc(kPerStep));
    if (step < 420 || step % 4 != 0) return;
    threads.back().first.set_value();
    threads.back().second.join();
    threads.pop_back();
  });
}

size_t SignalFrameBytes() {
  constexpr size_t kMinSigStkSz = 51;
  const int file = open("/proc/self/auxv", O_RDONLY);
  std::array<size_t, 2> entry{};
  while (read(file, entry.data(), sizeof entry) > 0 && entry[0] != kMinSigStkSz) continue;
  close(file);
  return entry[1];
}

// A write barrier, on a signal stack that has room for the kernel's frame and little more.
void CommitInHandler(char**) {
  static char* const arena = Reserve(kMiB);
  const size_t bytes = SignalFrameBytes() + 1536;
  char* stack = Reserve(128 * kKiB) + 64 * kKiB;
  REQUIRE(mprotect(stack, 64 * kKiB, kReadWrite) == 0);
  const stack_t signal_stack{stack, 0, bytes};
  struct sigaction action {};
  action.sa_handler = [](int) { mprotect(arena, kMiB, kReadWrite); };
  action.sa_flags = SA_ONSTACK;
  REQUIRE(sigaltstack(&signal_stack, nullptr) == 0 && sigaction(SIGSEGV, &action, nullptr) == 0);
  Touch(arena);
}

// These cost no memory, and the holes keep them from merging.
OWN_FRAME void LeakReservations(int) {
  const size_t page = getpagesize();
  for (int i = 0; i < 4; ++i) munmap(Reserve(2 * page) + page, page);
}

OWN_FRAME void NeverTouch(int) {
  static char* next = Reserve(kInAll);
  REQUIRE(mmap(next, kPerStep, kReadWrite, kAnonymous | MAP_FIXED, -1, 0) == next);
  next += kPerStep;
}

OWN_FRAME void GiveBack(int step, int advice) {
  static char* const arena = Reserve(kInAll);
  char* pages = arena + step * kPerStep;
  REQUIRE(mprotect(pages, kPerStep, kReadWrite) == 0);
  REQUIRE(madvise(Touch(pages), kPerStep, advice) == 0);
}

OWN_FRAME void Uncommit(int step) {
  static char* const arena = Reserve(kInAll);
  char* pages = arena + step * kPerStep;
  for (const int protection : {kReadWrite, PROT_NONE}) {
    REQUIRE(mmap(pages, kPerStep, protection, kAnonymous | MAP_FIXED, -1, 0) == pages);
    if (protection != PROT_NONE) Touch(pages);
  }
}

void FillBlock(int step) {
  static auto* const block = static_cast<char*>(malloc(1024 * kMiB));
  Touch(block + step * kPerStep);
}

// Doubles once, halfway.
void FillAndDoubleBlock(int step) {
  static char* block = nullptr;
  if (step % (kSteps / 2) == 0)
    block = static_cast<char*>(realloc(block, (step + kSteps / 2) * kPerStep));
  Touch(block + step * kPerStep);
}

void MapUnseen(int step) {
  static const long arena = seep::Syscall(SYS_mmap, 0, kInAll, PROT_NONE, kAnonymous, -1, 0);
  if (step == 0) printf("%lx %lx\n", arena, arena + kInAll);
  seep::Syscall(SYS_mprotect, arena + step * kPerStep, kPerStep, kReadWrite);
  Touch(reinterpret_cast<char*>(arena) + step * kPerStep);
}

OWN_FRAME void UnmapUnseen(int step) {
  static char* const arena = Reserve(kInAll);
  char* pages = arena + step * kPerStep;
  REQUIRE(mprotect(pages, kPerStep, kReadWrite) == 0);
  seep::Syscall(SYS_munmap, Touch(pages), kPerStep);
}

void AttachSegment(int) {
  const int segment = shmget(IPC_PRIVATE, kPerStep, 0600);
  REQUIRE(segment >= 0);
  Touch(shmat(segment, nullptr, 0));
  shmctl(segment, IPC_RMID, nullptr);
}

void AllocateUnseen(int) {
  static const auto allocate =
      reinterpret_cast<void* (*)(size_t)>(dlsym(RTLD_DEFAULT, "__libc_malloc"));
  Touch(allocate(kPerStep));
}

OWN_FRAME void StartThread(void* (*routine)(void*), pthread_t& thread,
                           int state = PTHREAD_CREATE_JOINABLE) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 4 * kPerStep);
  pthread_attr_setdetachstate(&attributes, state);
  REQUIRE(pthread_create(&thread, &attributes, routine, nullptr) == 0);
  pthread_attr_destroy(&attributes);
}

std::atomic<int> begun_threads{0};

void* Return(void*) { return nullptr; }

void* WaitForEver(void*) {
  char buffer[128 * kKiB];
  Use(buffer, sizeof buffer);
  ++begun_threads;
  for (;;) pause();
}

int CountThreads() {
  struct stat tasks {};
  REQUIRE(stat("/proc/self/task", &tasks) == 0);
  return static_cast<int>(tasks.st_nlink) - 2;
}

// seep starts its own thread with the program's first, so this has to come before any counting. It
// asks for a stack that no thread can have.
void LetSeepStartItsThread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{1} << 60);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &attributes, Return, nullptr) != 0);
  pthread_attr_destroy(&attributes);
}

// Runs a step, and then waits until each thread that it has started has ended or is waiting for
// ever.
template <typename Step>
void RunAndAwaitThreads(Step step) {
  const int others = CountThreads() - begun_threads;
  step();
  while (CountThreads() - begun_threads != others) usleep(50);
}

OWN_FRAME void LeakThread(int step, void* (*routine)(void*)) {
  pthread_t thread;
  if (step % 4 == 0) StartThread(routine, thread);
}

// Every way in which a stack is given back.
OWN_FRAME void DecoyThreads(int step) {
  pthread_t thread;
  StartThread(
      step % 8 < 4 ? Return : [](void*) -> void* { pthread_exit(nullptr); }, thread,
      step % 4 == 0 ? PTHREAD_CREATE_DETACHED : PTHREAD_CREATE_JOINABLE);
  const timespec never{INT32_MAX, 0};
  if (step % 8 == 1) pthread_join(thread, nullptr);
  if (step % 8 == 5) pthread_clockjoin_np(thread, nullptr, CLOCK_MONOTONIC, &never);
  if (step % 4 == 2) pthread_detach(thread);
  while (step % 4 == 3 && pthread_tryjoin_np(thread, nullptr) != 0) usleep(50);
}

void ServeThreads(void* (*routine)(void*)) {
  LetSeepStartItsThread();
  Serve([routine](int step) {
    RunAndAwaitThreads([&] {
      DecoyThreads(step);
      if (routine != nullptr) LeakThread(step, routine);
    });
  });
}

void StartUnseenThread([[maybe_unused]] int step) {
#ifdef ONCE_FLAG_INIT
  thrd_t thread;
  if (step % 4 == 0)
    REQUIRE(thrd_create(
                &thread, [](void*) { return WaitForEver(nullptr) != nullptr ? 1 : 0; }, nullptr) ==
            thrd_success);
#else
  REQUIRE(!"this glibc has threads.h");
#endif
}

void Idle() { Pause(kSteps * kStepLength); }

// One block in 64 survives a burst of 128 MiB, and pins the rest.
void Fragment() {
  std::vector<void*> blocks(64 * kKiB);
  for (void*& block : blocks) block = Use(malloc(2 * kKiB), 2 * kKiB);
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i % 64 != 63) free(blocks[i]);
  }
}

// 32 MiB of blocks that each cost four times their size, in an arena other than the first.
void TinyBlocks(char**) {
  std::thread([] {
    for (size_t i = 0; i < kMiB; ++i) Use(malloc(8), 8);
    // The kernel joins this page, which no hook sees, to the front of the arena's heap.
    const uintptr_t heap =
        reinterpret_cast<uintptr_t>(Use(malloc(8), 8)) / (64 * kMiB) * (64 * kMiB);
    Touch(reinterpret_cast<void*>(seep::Syscall(SYS_mmap, heap - 4 * kKiB, 4 * kKiB, kReadWrite,
                                                kAnonymous | MAP_NORESERVE, -1, 0)),
          4 * kKiB);
  }).join();
  Idle();
}

void UntouchedBlock(char**) {
  const auto* table = static_cast<const volatile char*>(Use(calloc(1024, kMiB), kKiB));
  for (size_t at = 0; at < 256 * kMiB; at += 16 * kKiB) REQUIRE(table[at + kKiB] == 0);
  Fragment();
  Idle();
}

void HugePages(char**) {
  char* pages = Map(66 * kMiB);
  madvise(pages, 66 * kMiB, MADV_HUGEPAGE);
  Touch(pages, 66 * kMiB);
  Idle();
  REQUIRE(system("grep AnonHugePages /proc/$PPID/smaps_rollup") == 0);
}

OWN_FRAME void* FillStack(void*) {
  char buffer[4 * kMiB];
  Use(buffer, sizeof buffer);
  ++begun_threads;
  for (;;) pause();
}

// How many pages a fault brings in depends on the page cache, so two runs agree only on all of
// them.
void TouchModules() {
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void*) {
        for (int index = 0; index < module->dlpi_phnum; ++index) {
          const ElfW(Phdr)& segment = module->dlpi_phdr[index];
          if (segment.p_type != PT_LOAD) continue;
          const auto* start =
              reinterpret_cast<const volatile char*>(module->dlpi_addr + segment.p_vaddr);
          for (size_t at = 0; at < segment.p_filesz; at += 4 * kKiB) static_cast<void>(start[at]);
        }
        return 0;
      },
      nullptr);
}

void NoPart(char**) {
  TouchModules();
  Idle();
}

// Holds a known amount in each part of the ledger, and prints what the kernel says it holds.
void EveryPart(char**) {
  Touch(malloc(20 * kMiB), 20 * kMiB);
  Touch(Map(64 * kMiB), 12 * kMiB);
  Touch(Map(8 * kMiB, kReadWrite, MAP_SHARED | MAP_ANONYMOUS), 8 * kMiB);
  Touch(
      reinterpret_cast<void*>(seep::Syscall(SYS_mmap, 0, 3 * kMiB, kReadWrite, kAnonymous, -1, 0)),
      3 * kMiB);
  const int file = open("table", O_RDWR | O_CREAT, 0600);
  REQUIRE(ftruncate(file, 6 * kMiB) == 0);
  // The kernel may drop a file's pages at any time, unless the limit allows locking them.
  mlock(Touch(Map(6 * kMiB, kReadWrite, MAP_SHARED, file), 6 * kMiB), 6 * kMiB);

  // The last block keeps glibc from giving the others back.
  std::array<void*, 257> blocks{};
  for (void*& block : blocks) block = Touch(malloc(64 * kKiB), 64 * kKiB);
  std::for_each(blocks.begin(), blocks.end() - 1, free);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 * kMiB);
  pthread_t thread;
  LetSeepStartItsThread();
  RunAndAwaitThreads(
      [&] { REQUIRE(pthread_create(&thread, &attributes, FillStack, nullptr) == 0); });
  NoPart(nullptr);
  REQUIRE(system("grep ^Rss: /proc/$PPID/smaps_rollup") == 0);
}

void LoadCopies(char** arguments) {
  Serve([library = arguments[0]](int step) {
    if (step % 4 != 0) return;
    const std::string copy = "./copy" + std::to_string(step) + ".so";
    std::filesystem::copy_file(library, copy);
    REQUIRE(dlopen(copy.c_str(), RTLD_NOW) != nullptr);
  });
}

void Burst(char**) {
  Idle();
  for (int i = 0; i < 300; ++i) {
    Touch(Map(kMiB), kMiB);
    Pause(std::chrono::microseconds(500));
  }
  raise(SIGKILL);
}

template <void (*kStep)(int)>
void Steps(char**) {
  ServeMapping(kStep);
}

}  // namespace

int main(int, char** argv) {
  return RunMode(
      argv, {
                {"middles", Steps<LeakMiddles>},
                {"commit", Steps<Commit>},
                {"syscall", Steps<LeakBySyscall>},
                {"mremap", Steps<GrowJournal>},
                {"sbrk", Steps<MoveBreak>},
                {"shared", Steps<LeakShared>},
                {"arena", Steps<FillArena>},
                {"file", Steps<LeakSegment>},
                {"private_file", Steps<WritePrivately>},
                {"protected_blocks", Steps<ProtectBlock>},
                {"draining_threads", DrainThreads},
                {"commit_in_handler", CommitInHandler},
                {"reservations", Steps<LeakReservations>},
                {"innocent",
                 [](char**) {
                   ServeMapping([](int step) {
                     NeverTouch(step);
                     GiveBack(step, MADV_DONTNEED);
                     Uncommit(step);
                     UnmapUnseen(step);
                   });
                 }},
                {"lazily_freed",
                 [](char**) { ServeMapping([](int step) { GiveBack(step, MADV_FREE); }); }},
                {"filling_block", Steps<FillBlock>},
                {"doubling_block", Steps<FillAndDoubleBlock>},
                {"arena_beyond_memory", Steps<FillArenaBeyondMemory>},
                {"vast_arena", Steps<FillVastArena>},
                {"unseen_mapping", Steps<MapUnseen>},
                {"unseen_segments", Steps<AttachSegment>},
                {"unseen_blocks", Steps<AllocateUnseen>},
                {"unseen_threads",
                 [](char**) {
                   ServeMapping(
                       [](int step) { RunAndAwaitThreads([step] { StartUnseenThread(step); }); });
                 }},
                {"waiting_threads", [](char**) { ServeThreads(WaitForEver); }},
                {"unjoined_threads", [](char**) { ServeThreads(Return); }},
                {"reaped_threads", [](char**) { ServeThreads(nullptr); }},
                {"fragmented",
                 [](char**) {
                   Fragment();
                   Idle();
                 }},
                {"no_part", NoPart},
                {"idle", [](char**) { Idle(); }},
                {"every_part", EveryPart},
                {"tiny_blocks", TinyBlocks},
                {"untouched_block", UntouchedBlock},
                {"huge_pages", HugePages},
                {"burst", Burst},
                {"load_copies", LoadCopies},
            });
}
