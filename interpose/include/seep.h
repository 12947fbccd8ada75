/* seep's public C API. Programs need not include it to be profiled.

   Link with -lseep. A program that calls seep_start records only from then on, unless libseep.so is
   also in LD_PRELOAD or SEEP_OUTPUT is set. Any thread may call these, but no signal handler.
   Those that return an int give 0, or an errno value. */
#ifndef SEEP_H_
#define SEEP_H_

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

#ifdef __cplusplus
}
#endif

#endif /* SEEP_H_ */
