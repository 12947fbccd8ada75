/* malloc and its kin, to be linked into a program. With FORWARD they only pass the calls on. */
#include <dlfcn.h>
#include <pthread.h>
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

/* As allocators do, it holds its lock across a fork. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void Lock(void) { pthread_mutex_lock(&lock); }
static void Unlock(void) { pthread_mutex_unlock(&lock); }
__attribute__((constructor)) static void Start(void) { pthread_atfork(Lock, Unlock, Unlock); }

void* malloc(size_t size) { return LibcMalloc(size); }
void* calloc(size_t count, size_t size) { return LibcCalloc(count, size); }
void* realloc(void* block, size_t size) { return LibcRealloc(block, size); }
void free(void* block) {
  Lock();
  LibcFree(block);
  Unlock();
}
#endif
