/* seep's public C API. Programs need not include it to be profiled.

   For the functions, link with -lseep. A program that calls seep_start records only from then on,
   unless libseep.so is also in LD_PRELOAD or SEEP_OUTPUT is set. Any thread may call these, but no
   signal handler. Those that return an int give 0, or an errno value. */
#ifndef SEEP_H_
#define SEEP_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release of the loaded libseep.so, such as "0.1.0". Declare it weak, or look it up with dlsym,
   to learn whether the program runs under seep. */
const char* seep_version(void);

/* Starts recording into `path`, in which %p is the pid and %n the program. With NULL, it is
   SEEP_OUTPUT or the default name. The other SEEP_* variables apply. EBUSY: it records already.
   EPERM: a seccomp filter forbids it, or a setuid program has named no path. */
int seep_start(const char* path);

/* Saves the live heap and the ledger as they are now, and returns when the file is whole. `path`
   may have %p and %n. With NULL, it is the next of the recording's numbered snapshots.
   ESRCH: nothing is being recorded. EBUSY: `path` is a running recording. EINVAL: it is no regular
   file. */
int seep_snapshot(const char* path);

/* Names this moment on the timeline. It waits until seep has noted the heap, for at most
   250 ms. ESRCH: nothing is being recorded. */
int seep_mark(const char* name);

/* Ends the recording and gives back seep's memory. ESRCH: nothing is being recorded. */
int seep_stop(void);

/* A pool that hands out pieces of its own chunks tells seep of them with these macros, so that a
   leaked piece is charged to the line that took it. They need no library, also work after an
   attach, and cost one branch while seep is absent. `pool` is any address that stands for the pool.

   Use SEEP_POOL_TAKE once the block is the caller's, and the other two before it can be handed out
   again. A pool that is destroyed with blocks in use must be reset. */
#define SEEP_POOL_TAKE(pool, block, size) SEEP_POOL_CALL(take(pool, block, size))
#define SEEP_POOL_RETURN(pool, block) SEEP_POOL_CALL(give_back(pool, block))
#define SEEP_POOL_RESET(pool) SEEP_POOL_CALL(reset(pool))

/* The rest serves those macros. Each program or library has one pointer, which seep finds by an ELF
   note and sets while it records. */
struct seep_pool_calls {
  void (*take)(const void* pool, const void* block, size_t size);
  void (*give_back)(const void* pool, const void* block);
  void (*reset)(const void* pool);
};
extern const struct seep_pool_calls* seep_pool_hook __attribute__((visibility("hidden")));
__asm__(
    ".hidden seep_pool_hook\n"
    ".comm seep_pool_hook, 8, 8\n"
    ".pushsection .note.seep, \"a\", %note\n"
    ".balign 4\n"
    ".long 5, 4, 1\n"
    ".asciz \"seep\"\n"
    ".balign 4\n"
    ".long seep_pool_hook - .\n"
    ".popsection");

#define SEEP_POOL_CALL(call)                                                                       \
  do {                                                                                             \
    const struct seep_pool_calls* seep_calls = __atomic_load_n(&seep_pool_hook, __ATOMIC_RELAXED); \
    if (__builtin_expect(seep_calls != NULL, 0)) seep_calls->call;                                 \
  } while (0)

#ifdef __cplusplus
}
#endif

#endif /* SEEP_H_ */
