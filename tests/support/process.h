// Child processes for tests and benchmarks. Each has a watchdog, and dies with its descendants.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace seep::test {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

// A folder that is removed at the end of the scope.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }
  Words Files() const;  // names, sorted

 private:
  std::filesystem::path path_;
};

struct Options {
  std::filesystem::path folder;
  std::map<std::string, std::string> environment;  // added to this process's
  std::function<void()> before_exec;
};

struct Result {
  int status = 0;  // as a shell has it: 128 plus the signal, if one killed it
  std::string out;
  std::string err;
  double cpu_seconds = 0;
  double peak_bytes = 0;
};

class Process {
 public:
  explicit Process(const Words& command, const Options& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int pid() const { return pid_; }
  bool HasEnded() const;
  std::string OutputSoFar() const;
  std::string ErrorsSoFar() const;

  // Throws if the process hangs.
  Result Wait(std::chrono::seconds limit = std::chrono::seconds(120));

 private:
  Scratch streams_;
  int pid_ = 0;
  bool reaped_ = false;
};

Result Run(const Words& command, const Options& options = {});

// Throws if the condition does not come true in time.
void WaitUntil(const std::function<bool()>& condition,
               std::chrono::seconds limit = std::chrono::seconds(60));

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, const std::string& content);

}  // namespace seep::test
