// The one error that the tool throws. Its message names the file or process, the cause, and the
// remedy where there is one.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace seep {

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace seep
