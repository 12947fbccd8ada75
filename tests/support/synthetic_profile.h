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

inline constexpr double kForEver = 1e9;  // a lifetime

class SyntheticProfile {
 public:
  SyntheticProfile(unsigned seed, double seconds, double interval);

  // `functions` are leaf first, without malloc. Names with a dot are Java methods; "module!name"
  // puts a function into a module. `turnover` is the bytes replaced over the run, oldest first.
  void Add(const std::vector<std::string>& functions, const Course& course, double turnover = 0,
           const std::string& thread = "main");

  // Blocks with lifetimes, whose ages are recorded. Those that Add() makes have none.
  struct Traffic {
    Course load;  // bytes over the whole run, if it stayed as it is at that share of it
    // As a share of the run, for a block that is allocated at that share of it.
    std::function<double(double)> lifetime;
    double block_bytes = 1024;
  };
  // All its kinds of traffic come from one stack.
  void AddTraffic(const std::vector<std::string>& functions, const std::vector<Traffic>& kinds);

  // A scan at the end that finds this share of the last series lost.
  void LoseShareOfLast(double share, bool is_automatic = true);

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
