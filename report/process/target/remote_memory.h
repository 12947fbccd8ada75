// Reads and writes another process's memory through its open /proc/PID/mem. That file reaches
// nothing once the process has executed another program.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <utility>

#include "report/os/descriptor.h"

namespace seep {

class RemoteMemory {
 public:
  explicit RemoteMemory(Descriptor file) : file_(std::move(file)) {}

  bool Read(uint64_t address, void* into, size_t size) const {
    return std::cmp_equal(pread(file_.get(), into, size, static_cast<off_t>(address)), size);
  }
  bool Write(uint64_t address, const void* from, size_t size) const {
    return std::cmp_equal(pwrite(file_.get(), from, size, static_cast<off_t>(address)), size);
  }

  template <typename Value>
  bool Read(uint64_t address, Value& into) const {
    return Read(address, &into, sizeof into);
  }
  template <typename Value>
  bool Write(uint64_t address, const Value& from) const {
    return Write(address, &from, sizeof from);
  }

 private:
  Descriptor file_;
};

}  // namespace seep
