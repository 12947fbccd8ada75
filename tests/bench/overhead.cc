// What seep costs beside its peers. Takes the names of the parts to run, or none for all.
#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <regex>

#include "tests/bench/cpu_ratio.h"
#include "tests/support/loopback.h"
#include "tests/support/paths.h"

namespace seep::test {
namespace {

constexpr int kPairs = 7;

Words With(const std::string& libraries, const Words& variables = {}) {
  return Words{"env", "LD_PRELOAD=" + libraries} + variables;
}

const Words kPlain = {"env"};
const Words kWithSeep = With(kLibrary);
const Words kOnJemalloc = With(kJemalloc);

struct Profiler {
  std::string name;
  Words without;
  Words with;
};

const std::vector<Profiler> kProfilers = {
    {"seep", kPlain, kWithSeep},
    {"jemalloc prof", kOnJemalloc, With(kJemalloc, {"MALLOC_CONF=prof:true"})}};

struct Workload {
  std::string name;
  Words command;
  Words for_heaptrack;  // empty if that is not run
};

std::vector<Workload> Workloads() {
  const std::string sources = kSource + "/tests/bench/workloads/";
  const Words python = {"env", "PYTHONMALLOC=malloc", "/usr/bin/python3",
                        sources + "json_roundtrip.py"};
  const Words sqlite = {"sqlite3", ":memory:", ".read '" + sources + "orders.sql'"};
  return {{"churn 1 30", {Program("churn"), "1", "30"}, {Program("churn"), "1", "3"}},
          {"OffHeapChurn 300000",
           {kJdk + "/bin/java", "-cp", kClasses, "OffHeapChurn", "300000"},
           {kJdk + "/bin/java", "-cp", kClasses, "OffHeapChurn", "30000"}},
          {"json_roundtrip.py", python, Words(python.begin() + 2, python.end())},
          {"orders.sql", sqlite, sqlite},
          {"2 million live blocks", {Program("churn"), "1", "6", "2097152"}}};
}

void PrintRatios(const std::vector<Workload>& workloads) {
  for (const auto& [name, command, unused] : workloads) {
    fmt::print("{:22}", name);
    for (const Profiler& profiler : kProfilers) {
      const Comparison cost =
          CompareCpu(profiler.without + command, profiler.with + command, kPairs);
      fmt::print("  {} {:.3f} ({:+.0f} ms)", profiler.name, cost.ratio, cost.added_seconds * 1000);
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
}

void MeasureRatios() { PrintRatios(Workloads()); }

void MeasureProcesses() {
  PrintRatios({{"1,000 forks", {Program("processes"), "1000"}},
               {"200 runs of sqlite3", {Program("processes"), "200", "sqlite3", "-version"}}});
}

void MeasureDetours() {
  const auto print = [](const char* name, const Words& without, const Words& with) {
    const Comparison cost = CompareCpu(without, with, 3 * kPairs);
    fmt::print("{:22}  {:.3f} ({:+.0f} ms)\n", name, cost.ratio, cost.added_seconds * 1000);
  };
  const Words loops = {"1", "30"};
  for (const auto& [name, library] : {std::pair("jemalloc", kJemalloc), {"tcmalloc", kTcmalloc}}) {
    fmt::print("{}\n", name);
    const Words churn = Words{Program("churn")} + loops;
    const Words linked = Words{Program(std::string("churn_with_") + name)} + loops;
    print("  shared", With(library) + churn, With(fmt::format("{}:{}", kLibrary, library)) + churn);
    print("  linked in", kPlain + linked, kWithSeep + linked);
  }
  print("std::pmr", kPlain + Words{Program("pmr_churn")}, kWithSeep + Words{Program("pmr_churn")});
}

// The first java on the PATH must be of release 21 or later.
void MeasureVirtualThreads() {
  const Scratch classes;
  Run({"javac", "-d", classes.path(), kSource + "/tests/bench/workloads/VirtualThreads.java"});
  PrintRatios({{"virtual threads", {"java", "-cp", classes.path(), "VirtualThreads"}}});
}

void MeasureHeaptrack() {
  const Words variables = {"env", "PYTHONMALLOC=malloc"};
  for (const auto& [name, unused, command] : Workloads()) {
    if (command.empty()) continue;
    fmt::print("{:22}  heaptrack {:.1f}\n", name,
               CompareCpu(variables + command, variables + Words{"heaptrack"} + command, 1).ratio);
  }
}

void MeasureCpuEvent() {
  const std::vector<Profiler> profilers = {
      {"-e cpu", kPlain, With(kLibrary, {"SEEP_EVENT=cpu"})},
      {"idle thread", kPlain, With(Program("libforwarding.so"), {"FORWARDING_THREAD=1"})},
      {"gperftools", kPlain, With("libprofiler.so.0", {"CPUPROFILE=cpu.prof"})}};
  std::vector<Workload> workloads = Workloads();
  workloads.back() = {"gzip", {"sh", "-c", R"(exec gzip -9 -c "$0" "$0" "$0" >/dev/null)", kSeep}};
  for (const auto& [name, command, unused] : workloads) {
    fmt::print("{:22}", name);
    for (const Profiler& profiler : profilers) {
      fmt::print("  {} {:.3f}", profiler.name,
                 CompareCpu(profiler.without + command, profiler.with + command, kPairs).ratio);
    }
    fmt::print("\n");
  }
}

void MeasureWallEvent() {
  const std::vector<Workload> workloads = {
      {"gzip", {"sh", "-c", R"(exec gzip -9 -c "$0" >/dev/null)", kSeep}},
      Workloads()[1],
      {"2,000 idle threads, 2 s", {Program("waits"), "idle", "2000", "2000"}},
      {"2,000 idle threads, 8 s", {Program("waits"), "idle", "2000", "8000"}}};
  for (const auto& [name, command, unused] : workloads) {
    fmt::print("{:22}", name);
    for (const std::string event : {"cpu", "wall"}) {
      fmt::print(
          "  -e {} {:.3f}", event,
          CompareCpu(kPlain + command, With(kLibrary, {"SEEP_EVENT=" + event}) + command, 5).ratio);
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
}

void MeasureScan() {
  for (const Words& heap : {Words{"plain", "1000", "2000"},
                            {"dense", "1000", "64"},
                            {"dense", "1000", "4096"},
                            {"dense", "1000", "1048576"}}) {
    for (const bool has_thread : {false, true}) {
      std::vector<double> rates;
      for (int round = 0; round < 3; ++round) {
        const Scratch scratch;
        const std::string file = scratch / "run.seep";
        Run(Words{kSeep, "run", "--references", "-o", file, Program("references")} + heap +
            (has_thread ? Words{"threaded"} : Words{}));
        const auto scan =
            nlohmann::json::parse(Run({kSeep, "report", file, "-f", "json"}).out)["scan"];
        rates.push_back(scan["bytes"].get<double>() / scan["duration_seconds"].get<double>() / 1e9);
      }
      fmt::print("{} blocks of {} B, {}: {:.2f} GB a second\n", heap[0], heap[2],
                 has_thread ? "two passes" : "one pass", Median(rates));
    }
  }
}

void MeasurePairs() {
  const Words churn = {Program("churn"), "1", "60"};
  for (const Profiler& profiler : kProfilers) {
    fmt::print("{}: {:+.2f} ns for each malloc and free\n", profiler.name,
               CompareCpu(profiler.without + churn, profiler.with + churn, kPairs).added_seconds /
                   60e6 * 1e9);
  }
}

// Runs them in turns, unpinned, and gives the median of each.
std::pair<double, double> InTurns(int rounds, const std::function<double(const Words&)>& measure) {
  std::vector<double> without;
  std::vector<double> with;
  for (int round = 0; round < rounds; ++round) {
    without.push_back(measure(kPlain));
    with.push_back(measure(kWithSeep));
  }
  return {Median(without), Median(with)};
}

void MeasureThreads() {
  for (const char* threads : {"1", "2"}) {
    const auto [without, with] = InTurns(15, [&](const Words& prefix) {
      return std::stod(
          Run(prefix + Words{Program("churn"), threads, "15"}, {Scratch().path()}).out);
    });
    fmt::print("{} threads: {:.1f} ns a pair without seep, {:.1f} with\n", threads, without, with);
  }
}

void MeasureStartUp() {
  for (const char* program : {"true", "sqlite3 -version", "clang++ --version"}) {
    const auto [without, with] = InTurns(15, [&](const Words& prefix) {
      const std::string loop = fmt::format(
          R"(start=$EPOCHREALTIME; for _ in {{1..20}}; do "$@" {} >/dev/null; done; echo $start $EPOCHREALTIME)",
          program);
      const std::string times =
          Run(Words{"bash", "-c", loop, "bash"} + prefix, {Scratch().path()}).out;
      return (std::stod(times.substr(times.find(' '))) - std::stod(times)) * 1000 / 20;
    });
    fmt::print("{}: {:.1f} ms from start to exit, and {:+.1f} ms with seep\n", program, without,
               with - without);
  }
}

// Two servers share one CPU, and their clients another.
void MeasureRedis() {
  std::array<std::vector<double>, 2> rates;
  std::array<std::vector<double>, 2> latencies;
  for (int pair = 0; pair < kPairs; ++pair) {
    const Scratch scratch;
    std::array<std::string, 2> ports;
    std::array<std::optional<Process>, 2> servers;
    std::array<std::optional<Process>, 2> clients;
    for (const int side : {0, 1}) {
      ports[side] = std::to_string(FreeLoopbackPort());
      servers[side].emplace((side == 0 ? kPlain : kWithSeep) +
                                Words{"taskset", "-c", "0", "redis-server", "--bind", "127.0.0.1",
                                      "--port", ports[side], "--save", ""},
                            Options{scratch.path()});
      WaitUntil([&] { return Run({"redis-cli", "-p", ports[side], "ping"}).status == 0; });
    }
    for (const int side : {pair % 2, 1 - pair % 2}) {
      clients[side].emplace(Words{"taskset", "-c", "1", "redis-benchmark", "-p", ports[side], "-t",
                                  "set", "-n", "1000000", "-r", "100000", "-d", "200", "-P", "16",
                                  "--csv"});
    }
    for (const int side : {0, 1}) {
      const std::string table = clients[side]->Wait().out;
      std::smatch row;
      std::regex_search(table, row,
                        std::regex(R"re("SET","([0-9.]+)"(,"[0-9.]+"){4},"([0-9.]+)")re"));
      rates[side].push_back(std::stod(row[1]));
      latencies[side].push_back(std::stod(row[3]));
    }
  }
  fmt::print(
      "redis-server: {:.0f} requests a second and a p99 of {:.2f} ms; with seep {:.0f} and {:.2f} "
      "ms\n",
      Median(rates[0]), Median(latencies[0]), Median(rates[1]), Median(latencies[1]));
}

}  // namespace
}  // namespace seep::test

int main(int argc, char** argv) {
  using namespace seep::test;
  const Words wanted(argv + 1, argv + argc);
  for (const auto& [name, measure] : {std::pair("ratios", &MeasureRatios),
                                      {"processes", &MeasureProcesses},
                                      {"detours", &MeasureDetours},
                                      {"virtual", &MeasureVirtualThreads},
                                      {"heaptrack", &MeasureHeaptrack},
                                      {"pairs", &MeasurePairs},
                                      {"threads", &MeasureThreads},
                                      {"start", &MeasureStartUp},
                                      {"redis", &MeasureRedis},
                                      {"cpu", &MeasureCpuEvent},
                                      {"wall", &MeasureWallEvent},
                                      {"scan", &MeasureScan}}) {
    if (wanted.empty() || std::ranges::count(wanted, name) > 0) measure();
    std::fflush(stdout);
  }
}
