/* A library with BYTES of thread-local storage. */
__thread char storage[BYTES];

char* Storage(void) { return storage; }
