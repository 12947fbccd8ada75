// Measures `seep serve` on 1,000 recordings, 100 of them running, and a page of 200 replicas.
//
// It takes a recording of a real service. The copies get pids of their own, and the running ones
// grow by a part of its last tenth between two scrapes.
#include <fcntl.h>
#include <fmt/core.h>
#include <httplib.h>
#include <sys/file.h>

#include <csignal>
#include <thread>

#include "report/read/recording/chunk_file.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace seep::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRecordings = 1000;
constexpr int kRunning = 100;
constexpr int kReplicas = 200;
constexpr int kScrapes = 12;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Returns the file's header, and then its chunks.
Words ChunksOf(const std::string& path) {
  Words chunks;
  InputFile input(path);
  const ChunkFile file =
      ReadChunks(input, [&](std::string_view payload) { chunks.push_back(EncodeChunk(payload)); });
  chunks.insert(chunks.begin(), EncodeHeader(file.header));
  return chunks;
}

std::string CopyOf(const Words& chunks, size_t count, uint32_t number) {
  format::FileHeader header;
  chunks[0].copy(reinterpret_cast<char*>(&header), sizeof header);
  header.run_id = header.pid = number + 1;
  std::string bytes = EncodeHeader(header);
  for (size_t at = 1; at < count; ++at) bytes += chunks[at];
  return bytes;
}

void MeasureServer(const Words& chunks, const Scratch& folder) {
  size_t written = chunks.size() * 9 / 10;
  std::vector<int> running;
  for (int number = 0; number < kRunning; ++number) {
    const std::string path = folder / fmt::format("{}.seep", number);
    WriteFile(path, CopyOf(chunks, written, number));
    flock(running.emplace_back(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)), LOCK_EX);
  }
  Process server({kSeep, "serve", folder.path(), "--listen", "0"});
  WaitUntil([&] { return server.ErrorsSoFar().ends_with("/\n"); });
  httplib::Client client(
      "127.0.0.1", std::stoi(server.ErrorsSoFar().substr(server.ErrorsSoFar().rfind(':') + 1)));
  client.set_read_timeout(std::chrono::seconds(60));
  std::map<std::string, double> longest;
  const auto scrape = [&](const std::string& route) {
    const Clock::time_point start = Clock::now();
    const std::string body = client.Get(route).value().body;
    longest[route] = std::max(longest[route], SecondsSince(start));
    std::this_thread::sleep_for(std::chrono::seconds(1));
    return body;
  };
  const Clock::time_point start = Clock::now();
  while (scrape("/metrics").find("{reason=\"pending\"} 0") == std::string::npos) {
  }
  fmt::print("all were read {:.0f} s after it began to listen\n", SecondsSince(start));
  for (int round = 0; round < kScrapes; ++round) {
    for (const size_t end = written + chunks.size() / 20 / kScrapes + 1; written < end; ++written) {
      for (const int file : running) {
        if (write(file, chunks[written].data(), chunks[written].size()) < 0)
          throw std::runtime_error("write");
      }
    }
    scrape("/metrics");
    scrape("/debug/pprof/allocs");
  }
  for (const auto& [route, seconds] : longest) fmt::print("{}: at most {:.2f} s\n", route, seconds);
  kill(server.pid(), SIGTERM);
  fmt::print("server: {:.0f} MiB\n", server.Wait().peak_bytes / (1 << 20));
}

void Main(const std::string& recording) {
  const Words chunks = ChunksOf(recording);
  const Scratch folder;
  Words command{kSeep, "report", "-o", "page.html"};
  for (int number = 0; number < kRecordings; ++number) {
    const std::string name = fmt::format("{}.seep", number);
    WriteFile(folder / name, CopyOf(chunks, chunks.size(), number));
    if (number < kReplicas) command.push_back(name);
  }
  const Result page = Process(command, {folder.path()}).Wait(std::chrono::seconds(600));
  fmt::print("page: {:.0f} s, {:.0f} MiB{}\n", page.cpu_seconds, page.peak_bytes / (1 << 20),
             page.err);
  MeasureServer(chunks, folder);
}

}  // namespace
}  // namespace seep::test

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: fleet_cost RECORDING");
  seep::test::Main(argv[1]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
