/* malloc and its kin, to be linked into a program. With FORWARD they only pass the calls on. */
#include <dlfcn.h>
#include <stddef.h>

#ifdef FORWARD
void* malloc(size_t size) {
  static void* (*next)(size_t);
  if (next == NULL) next = (void* (*)(size_t))dlsym(RTLD_NEXT, "malloc");
  return next(size);
}
#else
void* LibcMalloc(size_t size) __asm__("__libc_malloc");
void* LibcCalloc(size_t count, size_t size) __asm__("__libc_calloc");
void* LibcRealloc(void* block, size_t size) __asm__("__libc_realloc");
void LibcFree(void* block) __asm__("__libc_free");

void* malloc(size_t size) { return LibcMalloc(size); }
void* calloc(size_t count, size_t size) { return LibcCalloc(count, size); }
void* realloc(void* block, size_t size) { return LibcRealloc(block, size); }
void free(void* block) { LibcFree(block); }
#endif
