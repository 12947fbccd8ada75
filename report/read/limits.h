// The limits on what a file may hold. They are far above real use, and bound the memory that a
// crafted file can take.
#pragma once

#include <cstddef>
#include <string_view>

#include "report/model/profile.h"

namespace seep {

struct Limit {
  size_t most;
  std::string_view noun;

  // Throws this limit if the count exceeds it. ReadFiles and ReadRecording catch it and name the
  // file.
  void Check(size_t count) const {
    if (count > most) throw *this;
  }
  [[noreturn]] void Refuse(const std::string& file) const;
};

inline constexpr Limit kStackLimit{1 << 22, "stacks"};
inline constexpr Limit kNodeLimit{1 << 25, "distinct call paths"};
inline constexpr Limit kNameLimit{1 << 23, "names and addresses"};
inline constexpr Limit kNameBytesLimit{1 << 30, "bytes of names"};
inline constexpr Limit kFrameLimit{1 << 27, "frames in all its stacks"};
inline constexpr Limit kModuleLimit{1 << 17, "modules"};
inline constexpr Limit kRecordLimit{1 << 21, "moments"};
inline constexpr Limit kChangeLimit{1 << 26, "changes"};

// Throws Error if the stacks are too large once they are expanded. They share their outer frames in
// a file, but not in a report.
void CheckExpandedSize(const Profile& profile);

}  // namespace seep
