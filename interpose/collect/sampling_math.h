// Poisson sampling by bytes. Each byte is marked with probability 1/R, where R is the interval, and
// a block is sampled if it holds a mark: with probability p = 1 - exp(-size/R). A sample then
// stands for 1/p such blocks, which makes every sum of weights unbiased. R = 0 samples everything.
//
// The guest does not link libm, so the two functions that this needs are here.
#pragma once

#include <bit>
#include <cstdint>

#include "interpose/format/records.h"

namespace seep {

// Returns log(x) for x > 0, with a relative error under 1e-10.
constexpr double NaturalLog(double x) {
  const auto bits = std::bit_cast<uint64_t>(x);
  int exponent = static_cast<int>(bits >> 52) - 1023;
  auto mantissa = std::bit_cast<double>((bits & 0xfffffffffffff) | uint64_t{1023} << 52);
  if (mantissa > 1.4142135623730951) {
    mantissa /= 2;
    ++exponent;
  }
  // log(m) = 2 artanh((m - 1) / (m + 1))
  const double s = (mantissa - 1) / (mantissa + 1);
  const double q = s * s;
  const double series =
      1 + q * (1. / 3 + q * (1. / 5 + q * (1. / 7 + q * (1. / 9 + q * (1. / 11 + q / 13)))));
  return exponent * 0.6931471805599453 + 2 * s * series;
}

// Returns 1 - exp(-x) for x >= 0, accurately also where x is tiny.
constexpr double OneMinusExp(double x) {
  if (x > 37) return 1;
  int halvings = 0;
  for (; x > 1. / 64; x /= 2) ++halvings;
  double p = x * (1 - x * (1. / 2 - x * (1. / 6 - x * (1. / 24 - x * (1. / 120)))));
  for (; halvings > 0; --halvings) p *= 2 - p;
  return p;
}

constexpr double ChanceOfSample(uint64_t size, uint32_t interval) {
  return interval == 0 ? 1 : OneMinusExp(static_cast<double>(size) / interval);
}

// What a sample adds to its stack's totals, and takes away again when its block is freed.
struct Weight {
  uint64_t amount = 0;  // in the unit of the event: bytes for memory
  uint64_t count = 0;   // in units of 1 / kBlockScale
  double variance = 0;  // summed over samples, an unbiased estimate of the variance of `amount`
};

constexpr Weight Weigh(uint64_t size, uint32_t interval) {
  if (interval == 0 || size == 0) return {size, format::kBlockScale, 0};
  const double p = ChanceOfSample(size, interval);
  const double blocks = 1 / p;
  const double bytes = static_cast<double>(size) * blocks;
  const auto rounded = [](double value) { return (static_cast<uint64_t>(2 * value) + 1) / 2; };
  return {rounded(bytes), rounded(blocks * format::kBlockScale), bytes * bytes * (1 - p)};
}

}  // namespace seep
