// A fixture that makes the verdict on a synthetic run, once for each seed.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "report/verdict/findings.h"
#include "report/verdict/parameters.h"
#include "report/verdict/verdict_builder.h"
#include "report/write/wording/evidence_wording.h"
#include "tests/support/synthetic_profile.h"

namespace seep::test {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Conclusion = Verdict::Conclusion;

inline Course Ramp(double mebibytes, double from = 0) {
  return [=](double t) { return mebibytes * kMiB * (t - from) / (1 - from); };
}
inline Course Cache(double mebibytes, double full = 0.25) {
  return [=](double t) { return mebibytes * kMiB * std::min(t / full, 1.0); };
}
inline std::string Numbered(const std::string& name, int number) {
  return name + std::to_string(number);
}

class VerdictTest : public testing::TestWithParam<unsigned> {
 protected:
  void Restart(double seconds, double interval = 16384) {
    run_ = SyntheticProfile(GetParam(), seconds, interval);
  }

  const Verdict& Decide(const std::vector<std::string>& own = {}) {
    attributed_ = std::make_unique<AttributedProfile>(run_.profile(), own);
    return verdict_ = BuildVerdict(*attributed_);
  }
  static std::vector<std::string> Names(const std::vector<Finding>& findings) {
    std::vector<std::string> names;
    names.reserve(findings.size());
    for (const Finding& finding : findings) {
      names.push_back(finding.site.name.substr(0, finding.site.name.find(" (")));
    }
    return names;
  }
  std::vector<std::string> Suspects(const std::vector<std::string>& own = {}) {
    return Names(Decide(own).suspects);
  }
  double MebibytesOf(size_t suspect) const {
    return verdict_.suspects.at(suspect).site.amount.value / kMiB;
  }
  std::string ReasonFor(const Finding& finding) const {
    std::string text;
    for (const std::string& sentence : ReasonSentences(finding, verdict_)) text += sentence + " ";
    return text;
  }
  void StayBusy() { run_.Add({"busy", "main"}, Cache(0.5), 200 * kMiB); }

  SyntheticProfile run_{GetParam(), 8, 16384};
  std::unique_ptr<AttributedProfile> attributed_;
  Verdict verdict_;
};

}  // namespace seep::test
