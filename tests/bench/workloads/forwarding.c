/* The least that a preloaded profiler can cost: it only passes malloc and free on. With
   FORWARDING_THREAD it also has a thread that sleeps. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void* __libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier) */
void __libc_free(void* block);    /* NOLINT(bugprone-reserved-identifier) */

void* malloc(size_t size) { return __libc_malloc(size); }
void free(void* block) { __libc_free(block); }

static void* Sleep(void* nothing) {
  pause();
  return nothing;
}

__attribute__((constructor)) static void Start(void) {
  pthread_t thread;
  if (getenv("FORWARDING_THREAD") != NULL) pthread_create(&thread, NULL, Sleep, NULL);
}
