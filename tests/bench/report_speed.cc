// What a report costs on 100,000 stacks and on ten times that. It needs 3 GB and five minutes, and
// leaves page.html in the current folder for tests/page/speed.js.
#include <fmt/core.h>

#include "tests/bench/cpu_ratio.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace seep::test {
namespace {

void Record(const std::string& path, const std::string& stacks, const std::string& seconds) {
  const Options options{
      .environment = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", path}, {"SEEP_INTERVAL", "0"}}};
  Process({Program("many_stacks"), stacks, seconds}, options).Wait(std::chrono::minutes(10));
}

void Measure(const Scratch& scratch, int runs, const std::string& input, const Words& options) {
  std::vector<double> seconds;
  Result result;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    result = Run(Words{kSeep, "report", input} + options, {scratch.path()});
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  fmt::print("  {:<16} to {:<16} {:6.2f} s {:6.0f} MB {}\n", input, options.back(), Median(seconds),
             result.peak_bytes / 1e6, result.status == 0 ? "" : result.err);
  std::fflush(stdout);
}

}  // namespace
}  // namespace seep::test

int main() {
  using namespace seep::test;
  for (const char* stacks : {"100000", "1000000"}) {
    const Scratch scratch;
    Record(scratch / "run.seep", stacks, "10");
    const bool is_large = stacks == std::string("1000000");
    const int runs = is_large ? 1 : 5;
    fmt::print("{} stacks\n", stacks);
    for (const char* output : {"out.txt", "out.html"})
      Measure(scratch, runs, "run.seep", {"-o", output});
    for (const char* output : {"out.json", "out.svg", "out.pb.gz", "out.collapsed"}) {
      Measure(scratch, runs, "run.seep", {"--view", "live", "-o", output});
    }
    for (const char* input : {"out.pb.gz", "out.collapsed"})
      Measure(scratch, runs, input, {"-o", "out.txt"});
    if (is_large) continue;
    const Scratch dumps;
    Run({Program("many_stacks"), stacks, "0"},
        {dumps.path(),
         {{"LD_PRELOAD", kJemalloc},
          {"MALLOC_CONF", "prof:true,prof_final:true,lg_prof_sample:0"}}});
    Measure(dumps, runs, dumps.Files()[0], {"-o", "out.txt"});
  }
  const Scratch scratch;
  Record(scratch / "run.seep", "50000", "40");
  return Run({kSeep, "report", scratch / "run.seep", "-o", "page.html"}).status;
}
