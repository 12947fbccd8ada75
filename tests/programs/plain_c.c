// A service in plain C, which is built for each C library and CPU.
#include <dirent.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/programs/manual_clock.h"

#if defined(__clang__)
#define OWN_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

enum { kSteps = 500, kNamesPerStep = 40, kNameBytes = 2048, kOrders = 20000 };

static char name[kNameBytes];
static void* volatile last_block;
// A call through this pointer is seen only if free itself is hooked.
static void (*volatile release)(void*);

struct Order {
  struct Order* next;
  long items[24];
};
struct Order* open_orders;

static void Check(int condition) {
  if (!condition) abort();
}

static void* Touch(void* block, size_t size) {
  Check(block != NULL);
  return memset(block, 1, size);
}

OWN_FRAME static void LeakName(void) {
  last_block = strdup(name);  // line of LeakName
}

OWN_FRAME static void UseEveryFunction(void) {
  void* aligned = NULL;
  Check(posix_memalign(&aligned, 256, 30000) == 0);
  release(aligned);
  release(realloc(calloc(100, 300), 60000));
  const unsigned char* zeroes = calloc(1, 200000);
  Check(zeroes[0] == 0 && zeroes[199999] == 0);
  release(Touch((void*)zeroes, 200000));
}

static void Serve(int leaks) {
  for (int step = 0; step < kSteps; ++step) {
    UseEveryFunction();
    for (int count = 0; count < kNamesPerStep; ++count) {
      LeakName();
      if (!leaks) release(last_block);
    }
    if (!AdvanceClock(4000000)) usleep(4000);
  }
}

static void Say(const char* word) {
  puts(word);
  fflush(stdout);
}

static void ServeWhenTold(void) {
  for (Say("ready");; Serve(1)) {
    Say("waiting");
    while (unlink("go") != 0) usleep(2000);
  }
}

OWN_FRAME static void* Sleep(void* argument) {
  for (;;) pause();
  return argument;
}

OWN_FRAME static void* AwaitCondition(void* argument) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  char deep[64 << 10];
  last_block = Touch(deep, sizeof deep);
  pthread_mutex_lock(&mutex);
  for (;;) pthread_cond_wait(&condition, &mutex);
  return argument;
}

static void StartIdleThreads(int count) {
  pthread_t thread;
  while (count-- > 0) Check(pthread_create(&thread, NULL, AwaitCondition, NULL) == 0);
}

// Each of these allocates inside libc, or in a function that libc calls.
OWN_FRAME static void ByPrinting(void) {
  char* text = NULL;
  Check(asprintf(&text, "%9000d", 1) > 0);
}
OWN_FRAME static void ByReading(void) {
  char* line = NULL;
  size_t size = 0;
  Check(getline(&line, &size, fopen("/proc/self/status", "r")) > 0);
}
OWN_FRAME static void ByListing(void) {
  Check(opendir(".") != NULL && realpath(".", NULL) != NULL);
}
OWN_FRAME static void ByCompiling(void) {
  regex_t pattern;
  Check(regcomp(&pattern, "(a|b+)*c[0-9]{2}", REG_EXTENDED) == 0);
}
OWN_FRAME static int InComparison(const void* first, const void* second) {
  last_block = malloc(100);
  return *(const int*)first - *(const int*)second;
}
OWN_FRAME static void BySorting(void) {
  int numbers[] = {5, 3, 9, 1, 7, 2};
  qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, InComparison);
}
// NOLINTNEXTLINE(bugprone-signal-handler): raise() interrupts no malloc
OWN_FRAME static void InHandler(int number) { last_block = malloc(number); }
OWN_FRAME static void BySignal(void) {
  signal(SIGUSR1, InHandler);
  raise(SIGUSR1);
}
OWN_FRAME static void* InThread(void* argument) { return argument != NULL ? NULL : malloc(300); }

static void AllocateThroughLibc(void) {
  ByPrinting();
  ByReading();
  ByListing();
  ByCompiling();
  BySorting();
  BySignal();
  pthread_t thread;
  Check(pthread_create(&thread, NULL, InThread, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static int Compare(const void* first, const void* second) { return memcmp(first, second, 64); }

// It spends its time in libc, and then cancels a thread, which musl does with the timers' signal.
OWN_FRAME static void SortRecords(void) {
  static char records[2000][64];
  pthread_t sleeper;
  void* result = NULL;
  Check(pthread_create(&sleeper, NULL, Sleep, NULL) == 0);
  for (size_t round = 0; clock() < CLOCKS_PER_SEC / 2; ++round) {
    for (size_t at = 0; at < 2000; ++at) snprintf(records[at], 64, "%zu", at * 7919 % 2003 + round);
    qsort(records, 2000, sizeof *records, Compare);
  }
  Check(pthread_cancel(sleeper) == 0 && pthread_join(sleeper, &result) == 0);
  Check(result == PTHREAD_CANCELED);
}

static void Grow(void) {
  for (int count = 0; count < 2 * kOrders; ++count) {
    struct Order* order = Touch(malloc(sizeof *order), sizeof *order);
    order->next = open_orders;
    open_orders = order;
  }
  for (struct Order* order = open_orders; order != NULL; order = order->next) {
    struct Order* closed = order->next;
    order->next = closed->next;
    free(closed);
  }
  for (int count = 0; count < 5000; ++count) LeakName();
  StartIdleThreads(8);
  last_block = Touch(malloc(8 << 20), 8 << 20);
  Say("ready");
  Sleep(NULL);
}

static void FreeAtExit(void) {
  for (struct Order* next = NULL; open_orders != NULL; open_orders = next) {
    next = open_orders->next;
    free(open_orders);
  }
}

OWN_FRAME static void KeepUntilExit(void) {
  open_orders = calloc(1, 3 << 20);
  atexit(FreeAtExit);
}

OWN_FRAME static void MapPieces(void) {
  for (int count = 0; count < 10; ++count)
    Touch(mmap(NULL, 5000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 5000);
}

static OWN_FRAME void CleanUp(void* unused) {
  (void)unused;
  last_block = realloc(calloc(1, 300), 70000);
  free(malloc(300000));
  munmap(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
}

static volatile int is_spinning;

static void* SpinUntilCancelled(void* unused) {
  pthread_cleanup_push(CleanUp, unused);
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  for (is_spinning = 1;;) {
  }
  pthread_cleanup_pop(0);
  return NULL;
}

static void CancelAtOnce(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, SpinUntilCancelled, NULL);
  while (!is_spinning) usleep(1000);
  pthread_cancel(thread);
  pthread_join(thread, NULL);
}

#if defined(WITH_STUB)
// Layers that make glibc's libraries load under musl have such a function.
int FindNoObject(void) __asm__("_dl_find_object");
int FindNoObject(void) { return -1; }
#endif

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  memset(name, 'n', sizeof name - 1);
  release = free;
  AdvanceClock(0);
  StartIdleThreads(argc > 2 ? atoi(argv[2]) : 0);
  if (strcmp(mode, "leak") == 0) Serve(1);
  if (strcmp(mode, "healthy") == 0) Serve(0);
  if (strcmp(mode, "when_told") == 0) ServeWhenTold();
  if (strcmp(mode, "through_libc") == 0) AllocateThroughLibc();
  if (strcmp(mode, "sort") == 0) SortRecords();
  if (strcmp(mode, "grow") == 0) Grow();
  if (strcmp(mode, "keep") == 0) KeepUntilExit();
  if (strcmp(mode, "map") == 0) MapPieces();
  if (strcmp(mode, "cancel") == 0) CancelAtOnce();
  if (strcmp(mode, "fork") == 0 && fork() == 0) Serve(1);
  while (wait(NULL) > 0) {
  }
  return 0;
}
