#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace seep::test {

namespace fs = std::filesystem;

namespace {

// A hang that comes once in hundreds of runs has to be explained from the log of that run.
std::string StacksOfGroup(pid_t group) {
  constexpr const char* kScript = R"(
    for pid in $(pgrep -g "$0"); do
      ps -L -o pid,tid,stat,time,wchan:20,comm -p "$pid"
      timeout 30 gdb -q -batch -p "$pid" -ex 'thread apply all bt 24' 2>&1 | grep '^#\|^Thread'
    done)";
  return Run({"sh", "-c", kScript, std::to_string(group)}).out;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "seep-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Words Scratch::Files() const {
  Words names;
  for (const auto& entry : fs::directory_iterator(path_)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Process::Process(const Words& command, const Options& options) : pid_(fork()) {
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  setpgid(pid_, 0);
  if (pid_ != 0) return;

  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open((streams_ / "out").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDOUT_FILENO);
  dup2(open((streams_ / "err").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  if (!options.folder.empty()) fs::current_path(options.folder);
  for (const auto& [name, value] : options.environment) setenv(name.c_str(), value.c_str(), 1);
  if (options.before_exec) options.before_exec();
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  _exit(127);
}

Process::~Process() {
  if (reaped_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::HasEnded() const {
  siginfo_t info{};
  return reaped_ ||
         (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0);
}

std::string Process::OutputSoFar() const { return ReadFile(streams_ / "out"); }

std::string Process::ErrorsSoFar() const { return ReadFile(streams_ / "err"); }

Result Process::Wait(std::chrono::seconds limit) {
  int status = 0;
  rusage usage{};
  try {
    WaitUntil([&] { return wait4(pid_, &status, WNOHANG, &usage) == pid_; }, limit);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + ("\n" + ErrorsSoFar()) + StacksOfGroup(pid_));
  }
  reaped_ = true;
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), OutputSoFar(),
          ErrorsSoFar(), seconds(usage.ru_utime) + seconds(usage.ru_stime),
          1024 * static_cast<double>(usage.ru_maxrss)};
}

Result Run(const Words& command, const Options& options) {
  return Process(command, options).Wait();
}

void WaitUntil(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the watchdog fired");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string ReadFile(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void WriteFile(const fs::path& path, const std::string& content) {
  std::ofstream(path, std::ios::binary) << content;
}

}  // namespace seep::test
