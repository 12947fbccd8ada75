// Decodes the record of an inspection.
#pragma once

#include <protozero/data_view.hpp>

#include "report/model/inspection.h"

namespace seep {

// Throws Malformed or Limit.
Inspection ReadInspection(protozero::data_view bytes);

}  // namespace seep
