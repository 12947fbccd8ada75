#include "report/os/own_session.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>

#include "report/model/error.h"
#include "report/os/descriptor.h"

namespace seep {
namespace {

// The child's answer begins with one of these.
constexpr char kResult = 'r';
constexpr char kMessage = 'm';

std::string Answer(const std::function<void()>& work, std::span<std::byte> result) {
  try {
    work();
    return kResult + std::string(reinterpret_cast<const char*>(result.data()), result.size());
  } catch (const std::exception& error) {
    return kMessage + std::string(error.what());
  }
}

}  // namespace

void RunInOwnSession(const std::function<void()>& work, std::span<std::byte> result) {
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  if (child < 0) throw Error("cannot start a helper process: {}", std::strerror(errno));
  if (child == 0) {
    setsid();
    const rlimit no_core{1, 1};  // at this limit the kernel dumps none, not even into a pipe
    setrlimit(RLIMIT_CORE, &no_core);
    const std::string answer = Answer(work, result);
    _exit(write(writing.get(), answer.data(), answer.size()) > 0 ? 0 : 1);
  }

  writing = {};
  std::string answer;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0;
       (count = TEMP_FAILURE_RETRY(read(reading.get(), buffer.data(), buffer.size()))) > 0;)
    answer.append(buffer.data(), count);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
    throw Error("seep runs under a seccomp filter that kills for a system call that this needs");
  if (answer.empty()) throw Error("seep's helper process was killed");
  if (answer[0] == kMessage) throw Error("{}", answer.substr(1));
  std::memcpy(result.data(), &answer[1], result.size());
}

}  // namespace seep
