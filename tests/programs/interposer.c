/* Another tool's preloaded library, which passes its calls on to the next definition. As heaptrack
   does, it also has a name of mimalloc's. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

#define NEXT(name)               \
  static __typeof__(name)* next; \
  if (next == NULL) next = (__typeof__(name)*)dlsym(RTLD_NEXT, #name)

void* malloc(size_t size) {
  NEXT(malloc);
  return next(size);
}

void free(void* block) {
  NEXT(free);
  next(block);
}

void* reallocarray(void* block, size_t count, size_t size) {
  NEXT(reallocarray);
  return next(block, count, size);
}

void* mmap(void* start, size_t size, int protection, int flags, int file, off_t offset) {
  NEXT(mmap);
  return next(start, size, protection, flags, file, offset);
}

void* mi_malloc(size_t size) { return malloc(size); }
