// An owned file descriptor.
#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>

namespace seep {

// Closes its file when it is destroyed.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  // Returns a path that leads to this very file, whatever becomes of its name.
  std::string path() const { return "/proc/self/fd/" + std::to_string(number_); }

 private:
  int number_ = -1;
};

// Writes all the bytes. Throws Error, which calls the file `path`.
void WriteFully(const Descriptor& file, const std::string& path, std::string_view bytes);

}  // namespace seep
