// Builds profiles from formulas, with the noise that Poisson sampling would give them.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep::test {

inline constexpr double kMiB = 1 << 20;

// A course gives the bytes that are held, as a function of the share of the run that has passed.
using Course = std::function<double(double)>;

inline constexpr double kForEver = 1e9;  // a lifetime

class SyntheticProfile {
 public:
  SyntheticProfile(unsigned seed, double seconds, double interval);

  // `functions` are leaf first, without malloc. Names with a dot are Java methods; "module!name"
  // puts a function into a module. `turnover` is the bytes replaced over the run, oldest first.
  void Add(const std::vector<std::string>& functions, const Course& course, double turnover = 0,
           const std::string& thread = "main");

  // Traffic is a stream of blocks with lifetimes, whose ages are recorded. The blocks that Add()
  // makes have no ages.
  struct Traffic {
    Course load;  // bytes over the whole run, if it stayed as it is at that share of it
    // Gives a block's lifetime from the time of its allocation, both as shares of the run.
    std::function<double(double)> lifetime;
    double block_bytes = 1024;
  };
  // Adds one stack from which all these kinds of traffic come.
  void AddTraffic(const std::vector<std::string>& functions, const std::vector<Traffic>& kinds);

  // Adds a scan at the end that finds this share of the last series lost.
  void LoseShareOfLast(double share, bool is_automatic = true);

  // Sets the sampling interval of the series that are added from now on.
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
