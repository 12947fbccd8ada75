// Decodes the censuses of a recording.
#pragma once

#include <map>
#include <protozero/data_view.hpp>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep {

class CensusReader {
 public:
  // `texts` are the recording's, as far as it has been read.
  CensusReader(Profile& profile, std::vector<std::string>& texts)
      : profile_(profile), texts_(texts) {}

  // Adds one census to the profile. Throws Malformed or Limit.
  void Read(protozero::data_view bytes);
  void ReadSharing(protozero::data_view bytes);

 private:
  void ReadUsage(protozero::data_view packed);
  void NoteTitle(std::string title, double seconds);

  Profile& profile_;
  size_t rows_ = 0;
  size_t name_bytes_ = 0;
  std::string title_;
  double title_since_ = 0;
  double longest_title_seconds_ = 0;
  std::vector<std::string>& texts_;
  std::map<std::pair<uint64_t, uint64_t>, size_t> backings_;  // by series and file
};

}  // namespace seep
