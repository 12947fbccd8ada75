// What the program plain_c must show, with any C library and on any CPU.
#pragma once

#include "tests/support/profiling.h"

namespace seep::test {

inline std::string SiteOfLeakedNames() { return SiteAt("LeakName", "tests/programs/plain_c.c"); }

// Takes the collapsed stacks of the mode "through_libc".
inline void ExpectWholeStacksThroughLibc(const std::map<std::string, int64_t>& stacks) {
  for (const std::string path :
       {"main;.*ByPrinting;.+", "main;.*ByReading;.+", "main;.*ByListing;.+",
        "main;.*ByCompiling;.+", "main;.*BySorting;.+;InComparison;", ";InThread;"})
    EXPECT_THAT(stacks, testing::Contains(testing::Key(testing::ContainsRegex(path))));
  for (const auto& [stack, bytes] : stacks) {
    if (stack.find("InHandler") != std::string::npos) continue;
    EXPECT_THAT(stack, Not(testing::ContainsRegex("cut short|generated code")));
  }
}

}  // namespace seep::test
