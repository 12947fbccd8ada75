// What 30 more Java frames add to the cost of a sample, on each JDK: walking them, naming them,
// finding their lines and hashing the stack.
#include <fmt/core.h>

#include "tests/jvm/jdks.h"

namespace seep::test {
namespace {

int NanosPerSample(const Jdk& jdk, const Words& options, int depth) {
  const Scratch scratch;
  const Result result = Run(Words{jdk.Tool("java"), "-cp", kClasses} + options +
                                Words{"DeepStacks", std::to_string(depth)},
                            {scratch.path(), {{"LD_PRELOAD", kLibrary}, {"SEEP_INTERVAL", "0"}}});
  return std::stoi(result.out);
}

void MeasureAll() {
  const std::vector<std::pair<std::string, Words>> tiers = {
      {"interpreted", {"-Xint"}},
      {"C2, not inlined",
       {"-XX:-TieredCompilation", "-XX:CompileThreshold=50", "-Xbatch", "-XX:-Inline"}},
  };
  fmt::print("ns for 30 frames (whole sample)\n");
  for (const Jdk& jdk : FindJdks()) {
    fmt::print("JDK {:<4}", jdk.release);
    for (const auto& [name, options] : tiers) {
      const int deep = NanosPerSample(jdk, options, 30);
      fmt::print("{}: {:>4} ({:>4})    ", name, deep - NanosPerSample(jdk, options, 0), deep);
    }
    fmt::print("\n");
  }
}

}  // namespace
}  // namespace seep::test

int main() { seep::test::MeasureAll(); }
