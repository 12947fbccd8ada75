// A library that leaks in a function that it does not export. DECODE names that function.
#include <new>
#include <stdexcept>

#include "tests/programs/service.h"

OWN_FRAME static void DECODE(size_t size) { Use(malloc(size), size); }

extern "C" OWN_FRAME void Process(size_t size) { DECODE(size); }

extern "C" void* Swap(void* block) {
  free(block);
  return Use(malloc(1234), 1);
}

// Returns how many of two exceptions were caught.
extern "C" OWN_FRAME int ThrowAndCatch() {
  int caught = 0;
  try {
    Use(operator new (size_t{1} << 62), 1);
  } catch (const std::bad_alloc&) {
    ++caught;
  }
  try {
    throw std::runtime_error("thrown");
  } catch (const std::runtime_error&) {
    ++caught;
  }
  Use(new char[4321], 1);
  return caught;
}
