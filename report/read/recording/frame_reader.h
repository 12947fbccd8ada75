// Turns a recording's frames, which are 64-bit words, into the locations of a profile, and gives
// those the names that the recording has saved.
#pragma once

#include <protozero/data_view.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "interpose/format/frame.h"
#include "report/model/flat_map.h"
#include "report/model/profile.h"

namespace seep {

// Its functions throw Malformed or Limit.
class FrameReader {
 public:
  // Both arguments may go on growing.
  FrameReader(Profile& profile, const std::vector<std::string>& texts)
      : profile_(profile), texts_(texts) {}

  void AddEntryPoint(std::string name);
  uint32_t LocationOf(uint64_t word);
  void ReadName(protozero::data_view bytes);
  void ReadSymbol(protozero::data_view bytes);

  // Returns a copy, which counts against the limit on the bytes of names.
  std::string Copied(const std::string& text);

 private:
  Location MakeLocation(format::Frame frame);
  void Name(uint64_t frame, std::vector<SourcePosition> positions);

  Profile& profile_;
  const std::vector<std::string>& texts_;
  std::vector<std::string> entry_points_;
  FlatMap<uint64_t, uint32_t> locations_;
  size_t copied_bytes_ = 0;
  size_t positions_ = 0;
};

std::vector<std::string> SplitAtNul(std::string_view text);

}  // namespace seep
