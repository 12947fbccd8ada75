/* Preload it after libseep.so. Half a second after the start, seep's clock alone runs through four
   weeks, in as many real seconds as FAST_CLOCK_SECONDS says. With FAST_CLOCK_GOES_ON it never slows
   down again. */
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

static const double kFourWeeks = 28 * 24 * 3600;
static uintptr_t seep_start;
static uintptr_t seep_end;
static double start;
static double duration;
static int goes_on;

static int FindSeep(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)size;
  (void)unused;
  if (strstr(module->dlpi_name, "libseep.so") == NULL) return 0;
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[index];
    if (segment->p_type != PT_LOAD || (segment->p_flags & PF_X) == 0) continue;
    seep_start = module->dlpi_addr + segment->p_vaddr;
    seep_end = seep_start + segment->p_memsz;
  }
  return 1;
}

static double Seconds(const struct timespec* time) {
  return (double)time->tv_sec + (double)time->tv_nsec / 1e9;
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  long result = SYS_clock_gettime;
  __asm__ volatile("syscall" : "+a"(result) : "D"(clock), "S"(time) : "rcx", "r11", "memory");
  const uintptr_t caller = (uintptr_t)__builtin_return_address(0);
  if (result != 0) return -1;
  if (caller < seep_start || caller >= seep_end || Seconds(time) < start) return 0;
  const double share = (Seconds(time) - start) / duration;
  const double now = Seconds(time) + kFourWeeks * (share < 1 || goes_on ? share : 1);
  time->tv_sec = (time_t)now;
  time->tv_nsec = (long)((now - (double)time->tv_sec) * 1e9);
  return 0;
}

__attribute__((constructor)) static void Start(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  start = Seconds(&now) + 0.5;
  duration = atof(getenv("FAST_CLOCK_SECONDS"));
  goes_on = getenv("FAST_CLOCK_GOES_ON") != NULL;
  dl_iterate_phdr(FindSeep, NULL);
}
