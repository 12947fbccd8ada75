// Where gperftools' profiles go. They are created as that library creates them, with the umask's
// permissions, but never through a symbolic link.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "interpose/base/fixed_string.h"

namespace seep::gperftools {

// A path or prefix that stays the same when the program changes its folder.
class ProfileName {
 public:
  void Set(std::string_view name, bool with_pid);
  // Adds the pid, for a process that shares the name with another. Call it after Set().
  void AddPid();
  std::string_view view() const { return path_.view(); }
  const char* c_str() const { return path_.overflowed() ? "" : path_.c_str(); }

 private:
  Path path_;
  size_t plain_size_ = 0;
};

// Returns a descriptor or -errno.
int OpenProfile(const char* path);
// Replaces its content. Returns 0 or an errno.
int FillProfile(int descriptor, std::string_view bytes);
// Returns when the file was last written, since 1970, or 0 if there is no such regular file.
uint64_t ModifiedNanos(const char* path);

// These print on standard error, except on the worker's thread, which has none.
void Print(std::initializer_list<std::string_view> parts);
void PrintNotWritten(std::string_view path, int error);

}  // namespace seep::gperftools
