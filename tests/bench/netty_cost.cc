// What seep costs a Netty HTTP server, beside Netty's own leak detector. Takes Netty's class path.
//
// Two servers share one CPU, and their clients another. The replies are tiny, so buffers are as
// large a part of the work as they can be.
#include <ctime>
#include <optional>
#include <thread>

#include "tests/bench/cpu_ratio.h"
#include "tests/support/loopback.h"
#include "tests/support/paths.h"

namespace seep::test {
namespace {

constexpr int kPipelined = 16;
constexpr auto kWarmUp = std::chrono::seconds(9);
constexpr auto kMeasured = std::chrono::seconds(3);

class Server {
 public:
  Server(const Words& java, const std::string& class_path)
      : process_(Words{"taskset", "-c", "0"} + java +
                     Words{"-cp", class_path, "Gateway", std::to_string(port_)},
                 {scratch_.path()}),
        client_([this](const std::stop_token& stop) { SendRequests(stop); }) {}

  // Returns the CPU seconds and the requests so far.
  std::pair<double, double> Totals() const {
    clockid_t clock{};
    timespec used{};
    clock_getcpuclockid(process_.pid(), &clock);
    clock_gettime(clock, &used);
    return {static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec), requests_};
  }

 private:
  void SendRequests(const std::stop_token& stop) {
    sockaddr_in address{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}};
    const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    WaitUntil([&] {
      return connect(connection, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
    });
    std::string batch;
    for (int each = 0; each < kPipelined; ++each) batch += "GET /status HTTP/1.1\r\n\r\n";
    std::array<char, 4096> buffer{};
    while (!stop.stop_requested() && write(connection, batch.data(), batch.size()) > 0) {
      // Only the status line of a reply has a slash.
      for (ssize_t replies = 0, size = 1; replies < kPipelined && size > 0;) {
        size = read(connection, buffer.data(), buffer.size());
        replies += std::count(buffer.data(), buffer.data() + std::max<ssize_t>(size, 0), '/');
      }
      requests_ += kPipelined;
    }
    close(connection);
  }

  const Scratch scratch_;
  const int port_ = FreeLoopbackPort();
  Process process_;
  std::atomic<int> requests_{0};
  std::jthread client_;
};

double CostRatio(const Words& plain, const Words& other, const std::string& class_path) {
  const Server first(plain, class_path);
  const Server second(other, class_path);
  std::this_thread::sleep_for(kWarmUp);
  const std::array before = {first.Totals(), second.Totals()};
  std::this_thread::sleep_for(kMeasured);
  const auto cost = [](std::pair<double, double> from, std::pair<double, double> to) {
    return (to.first - from.first) / (to.second - from.second);
  };
  return cost(before[1], second.Totals()) / cost(before[0], first.Totals());
}

Words JavaWithDetector(const std::string& level) {
  return {kJdk + "/bin/java", "-Dio.netty.leakDetection.level=" + level};
}

}  // namespace
}  // namespace seep::test

int main(int argc, char** argv) {
  using namespace seep::test;
  if (argc != 2) return 2;
  const Scratch classes;
  Run({kJdk + "/bin/javac", "-cp", argv[1], "-d", classes.path(),
       kSource + "/tests/soak/programs/Gateway.java"});
  const Words plain = JavaWithDetector("disabled");
  for (const auto& [name, java, pairs] :
       {std::tuple("seep", Words{"env", "LD_PRELOAD=" + kLibrary} + plain, 7),
        {"simple", JavaWithDetector("simple"), 3},
        {"paranoid", JavaWithDetector("paranoid"), 1}}) {
    std::vector<double> ratios(pairs);
    for (double& ratio : ratios)
      ratio = CostRatio(plain, java, classes.path().string() + ":" + argv[1]);
    fmt::print("{:10}  {:.3f} times the CPU time for each request ({:.3f} to {:.3f})\n", name,
               Median(ratios), std::ranges::min(ratios), std::ranges::max(ratios));
    std::fflush(stdout);
  }
}
