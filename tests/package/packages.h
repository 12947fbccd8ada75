// The packages under test, and what each must be able to do.
#pragma once

#include "tests/support/profiling.h"

namespace seep::test {

// report/package/portable makes it.
inline const std::string kTarballFolder = "seep-" SEEP_VERSION "-linux-x86_64";
inline const std::string kTarball = kBuild + "/portable/" + kTarballFolder + ".tar.gz";

class WithPackage : public Profiling {
 protected:
  // Expects success, and returns the output.
  std::string Do(const Words& command) const {
    const Result result =
        test::Process(command, {scratch_.path(), environment_}).Wait(std::chrono::seconds(500));
    EXPECT_EQ(result.status, 0) << command[0] << ": " << result.out << result.err;
    return result.out;
  }

  // Returns its folder.
  std::string UnpackTarball() const {
    Do({"tar", "-xzf", kTarball});
    return scratch_ / kTarballFolder;
  }
};

}  // namespace seep::test
