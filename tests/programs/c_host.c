/* A C program, with no C++ runtime of its own, that opens a C++ library. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (plugin == NULL) return 1;
  printf("caught %d\n", ((int (*)(void))dlsym(plugin, "ThrowAndCatch"))());
  return 0;
}
