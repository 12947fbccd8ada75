// Turns the stack traces, threads and classes of a JFR chunk into the series of a profile.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "report/read/import/import_builder.h"
#include "report/read/jfr/jfr_chunk.h"

namespace seep::jfr {

// Returns a class's name as Java's source has it, such as "java.lang.String[]".
std::string NameOfClass(Value type);

class Stacks {
 public:
  explicit Stacks(ImportBuilder& builder) : builder_(builder) {}

  // Call it before the events of each chunk.
  void BeginChunk(const Chunk& chunk);

  // `leaf` is the name of a class or a state, or is empty.
  uint32_t SeriesOf(Value trace, Value thread, const std::string& leaf, Resource resource);

 private:
  uint32_t LocationOf(FrameKind kind, const std::string& module, const std::string& function,
                      int line);
  uint32_t LocationOf(Value frame);

  ImportBuilder& builder_;
  std::map<std::tuple<FrameKind, std::string, std::string, int>, uint32_t> locations_;
  // The rest is about the present chunk.
  bool has_native_frames_ = false;
  std::map<std::tuple<size_t, size_t, int64_t>, uint32_t> frames_;
  std::map<std::tuple<size_t, size_t, std::string, Resource>, uint32_t> series_;
};

}  // namespace seep::jfr
