// Decodes run-length encoded images.
#include <stdlib.h>
#include <string.h>

enum { kLongestRun = 255 };

// Returns the number of pixels, or -1 if the image is corrupt or does not fit.
long codec_decode(const unsigned char* runs, size_t size, unsigned char* pixels, size_t capacity) {
  unsigned char* scratch = malloc(size / 2 * kLongestRun);
  if (scratch == NULL) return -1;
  size_t count = 0;
  for (size_t i = 0; i + 1 < size; i += 2) {
    // This is the leak: the scratch buffer is not freed.
    if (runs[i] == 0) return -1;
    memset(scratch + count, runs[i + 1], runs[i]);
    count += runs[i];
  }
  if (count <= capacity) memcpy(pixels, scratch, count);
  free(scratch);
  return count <= capacity ? (long)count : -1;
}
