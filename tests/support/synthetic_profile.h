// Builds profiles from formulas, with the noise that Poisson sampling would give them.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep::test {

inline constexpr double kMiB = 1 << 20;

// Bytes held, as a function of the share of the run that has passed.
using Course = std::function<double(double)>;

class SyntheticProfile {
 public:
  SyntheticProfile(unsigned seed, double seconds, double interval);

  // `functions` are leaf first, without malloc. Names with a dot are Java methods; "module!name"
  // puts a function into a module. `turnover` is the bytes replaced over the run, oldest first.
  void Add(const std::vector<std::string>& functions, const Course& course, double turnover = 0,
           const std::string& thread = "main");

  // For the series that are added from now on.
  void set_interval(double interval) { interval_ = interval; }

  double Uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  std::mt19937& random() { return random_; }
  Profile& profile() { return profile_; }

 private:
  uint32_t AddStack(const std::vector<std::string>& functions);

  std::mt19937 random_;
  double interval_;
  Profile profile_;
};

}  // namespace seep::test
