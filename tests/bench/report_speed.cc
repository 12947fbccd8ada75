// What a report costs on 100,000 stacks and on ten times that. It needs 3 GB and ten minutes, and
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

void Measure(const Scratch& scratch, const std::string& input, const Words& options) {
  std::vector<double> seconds;
  Result result;
  for (int run = 0; run < 5; ++run) {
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
    Process({Program("many_stacks"), stacks, "0"},
            {scratch.path(),
             {{"LD_PRELOAD", kJemalloc},
              {"MALLOC_CONF", "prof:true,prof_final:true,lg_prof_sample:0"}}})
        .Wait(std::chrono::minutes(30));
    std::filesystem::rename(scratch / scratch.Files()[0], scratch / "jemalloc.heap");
    fmt::print("{} stacks\n", stacks);
    for (const char* output : {"out.txt", "out.html"}) Measure(scratch, "run.seep", {"-o", output});
    for (const char* output : {"out.json", "out.svg", "out.pb.gz", "out.collapsed"}) {
      Measure(scratch, "run.seep", {"--view", "live", "-o", output});
    }
    for (const char* input : {"jemalloc.heap", "out.pb.gz", "out.collapsed"})
      Measure(scratch, input, {"-o", "out.txt"});
  }
  const Scratch scratch;
  Record(scratch / "run.seep", "50000", "40");
  return Run({kSeep, "report", scratch / "run.seep", "-o", "page.html"}).status;
}
