/* seep's public C API. Programs need not include it to be profiled. */
#ifndef SEEP_H_
#define SEEP_H_

#ifdef __cplusplus
extern "C" {
#endif

/* The release of the loaded libseep.so, such as "0.1.0". Declare it weak, or look it up with dlsym,
   to learn whether the program runs under seep. */
const char* seep_version(void);

#ifdef __cplusplus
}
#endif

#endif /* SEEP_H_ */
