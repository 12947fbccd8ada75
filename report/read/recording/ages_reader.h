// Decodes the ages of a recording.
#pragma once

#include <protozero/data_view.hpp>

#include "report/model/profile.h"

namespace seep {

// Adds one record of ages to the profile, whose series must be defined. `rows` counts the rows of
// all records. Throws Malformed or Limit.
void ReadAges(protozero::data_view bytes, Profile& profile, size_t& rows);

}  // namespace seep
