// Replaces only the two basic operators, with ones whose blocks start after a header. The others
// must still come here, or a block would be freed at the wrong address.
#include <cstdlib>
#include <new>

constexpr size_t kHeader = 64;

void* operator new(size_t size) {
  void* block = malloc(size + kHeader);
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<char*>(block) + kHeader;
}

void operator delete(void* block) noexcept {
  if (block != nullptr) free(static_cast<char*>(block) - kHeader);
}
