// Draws one frame of `seep top`.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"

namespace seep {

struct Screen {
  size_t columns = 0;
  size_t rows = 0;
  bool has_colour = false;
  bool by_size = false;  // sorts the sites by size, and not by growth
  std::string footer;
};

// Returns lines that fit the screen. The report needs its history.
std::vector<std::string> DrawScreen(const Report& report, const Screen& screen);

}  // namespace seep
