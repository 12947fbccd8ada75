// Stacks as gperftools' files have them: bare addresses, and a map of the code behind those.
//
// The map comes from seep's own table, so it needs neither /proc nor the loader, and it still has
// the libraries that were unloaded.
#pragma once

#include <cstdint>

#include "interpose/collect/stack_table.h"
#include "interpose/format/frame.h"
#include "interpose/platform/cpu.h"
#include "interpose/writer/chunk_buffer.h"

namespace seep::gperftools {

class Addresses {
 public:
  // pprof refuses deeper stacks.
  static constexpr size_t kMaxDepth = 254;

  // It knows the modules of all stacks that have been taken so far.
  Addresses();
  Addresses(const Addresses&) = delete;
  Addresses& operator=(const Addresses&) = delete;
  ~Addresses();

  bool failed() const { return biases_ == nullptr; }

  // Calls visit(address), leaf first. All are return addresses, except the leaf of a CPU sample.
  // Frames that have no address, such as Java's, become one that lies in no module.
  template <typename Visit>
  void ForEach(const StackTable& stacks, const StackTable::Series& series, Visit visit) const {
    using Kind = format::Frame::Kind;
    size_t depth = 0;
    uint64_t last = 0;
    for (uint32_t node = series.leaf; node != 0 && depth < kMaxDepth;) {
      const StackTable::Node& entry = stacks.nodes()[node - 1];
      const format::Frame frame(entry.frame);
      node = entry.parent;
      const bool is_exact = depth == 0 && series.resource == format::Resource::kCpu;
      const uint64_t address = frame.kind() == Kind::kNative
                                   ? biases_[frame.id()] + frame.position() + (is_exact ? 0 : 1)
                                   : kNowhere;
      const bool is_left_out =
          frame.kind() == Kind::kEntryPoint ||
          (address == kNowhere && depth > 0 && (last == kNowhere || frame.kind() == Kind::kMarker));
      if (is_left_out) continue;
      visit(last = address);
      ++depth;
    }
    if (depth == 0) visit(kNowhere);
  }

  // Appends the modules as lines of /proc/PID/maps.
  void AppendMap(ChunkBuffer& out) const;

 private:
  static constexpr uint64_t kNowhere = kAddressMask;  // the kernel maps nothing there

  uint32_t count_;
  uint64_t* biases_;  // by module
};

}  // namespace seep::gperftools
