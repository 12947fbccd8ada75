// The JDKs that the tests run on: the build's, those under /usr/lib/jvm, and those in
// SEEP_TEST_JDKS (folders, separated by colons). One of each release.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "tests/support/profiling.h"

namespace seep::test {

struct Jdk {
  int release = 0;  // 0 stands in where there is none, so that the tests can say they skipped
  std::string home;

  std::string Tool(const std::string& name) const { return home + "/bin/" + name; }
  std::string LibjvmFolder() const;
};

std::ostream& operator<<(std::ostream& out, const Jdk& jdk);

const std::vector<Jdk>& FindJdks();
std::vector<Jdk> JdksFrom(int release);

class OnJdk : public Profiling, public testing::WithParamInterface<Jdk> {
 protected:
  void SetUp() override { SKIP_UNLESS(GetParam().release != 0, "a suitable JDK"); }

  static Words Java(const Words& options, const Words& program);
  // The same for a program that drives the clock of its recording. Methods are compiled as they
  // fall due, so that the compiler's memory does not depend on how busy the machine is.
  static Words PacedJava(const Words& options, const Words& program) {
    return Java(Words{"-Xbatch"} + options, program);
  }
  void UseManualClock() { environment_["LD_PRELOAD"] = kJavaClock; }

  static std::string Natives() { return Program("libnatives.so"); }
  // The option that lets Redefine redefine classes.
  std::string RedefiningAgent() const;
  static Words Collectors();
};

#define ON_JDKS_FROM(release, suite)                                          \
  INSTANTIATE_TEST_SUITE_P(Jdks, suite, testing::ValuesIn(JdksFrom(release)), \
                           testing::PrintToStringParamName())

}  // namespace seep::test
