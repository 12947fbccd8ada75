// For tests that give files to `seep report` and `seep diff`.
#pragma once

#include <algorithm>
#include <sstream>

#include "tests/support/profiling.h"

namespace seep::test {

// Recorded exactly: LeakHeaders leaks 40,000 blocks of 1 KiB beside DecoyTable and DecoyCache.
inline const std::string kMallocLeak = kSource + "/tests/fixtures/v1.seep";
// LeakMiddles leaks as much in mappings.
inline const std::string kMappingLeak = kSource + "/tests/fixtures/v2.seep";

inline Words LinesOf(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

class Reporting : public Profiling {
 protected:
  // Into the scratch folder. Returns the name.
  std::string Save(const std::string& name, const std::string& content) const {
    WriteFile(scratch_ / name, content);
    return name;
  }

  // Expects success, and returns standard output.
  std::string Output(const Words& command) const {
    const Result result = Execute(command);
    EXPECT_EQ(result.status, 0) << testing::PrintToString(command) << result.err;
    return result.out;
  }
  std::string Seep(const Words& arguments) const { return Output(Words{kSeep} + arguments); }
  Json JsonOf(const Words& arguments) const {
    return Json::parse(Seep(Words{"report", "-f", "json"} + arguments));
  }

  // Expects the status and no output, and returns the message.
  std::string Refusal(const Words& arguments, int status = 1) const {
    const Result result = Execute(Words{kSeep} + arguments);
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_EQ(result.out, "");
    return result.err;
  }

  Words FilesEndingIn(const std::string& ending) const {
    Words names = scratch_.Files();
    std::erase_if(names, [&](const std::string& name) { return !name.ends_with(ending); });
    return names;
  }
};

}  // namespace seep::test
