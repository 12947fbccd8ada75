// Decodes the chunks of a recording, one after the other. docs/format.md describes them.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "report/model/profile.h"

namespace seep {

// Its functions throw Error if the recording is damaged or too large.
class RecordingDecoder {
 public:
  explicit RecordingDecoder(const std::string& name);
  ~RecordingDecoder();

  void Read(std::string_view payload);

  // Returns all that has been read, but for the series' points, which stay packed.
  Profile& definitions();
  // Adds the points to the definitions, or to a copy of them if more chunks are to follow.
  void Finish(Profile& profile) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace seep
