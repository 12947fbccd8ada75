#include "interpose/base/threads.h"

#include <ctime>

#include "interpose/base/fixed_string.h"

namespace seep {
namespace {

std::string_view ReadThreadFile(int thread, std::string_view name, std::span<char> buffer) {
  FixedString<64> path("/proc/self/task/");
  return ReadStart(path.AppendNumber(thread).Append('/').Append(name).c_str(), buffer);
}

uint64_t TakeHexadecimal(std::string_view& text) {
  uint64_t number = 0;
  for (const char digit : From(TakeUntil(text, ' '), 2))
    number = number << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10);
  return number;
}

}  // namespace

uint64_t CpuNanosOf(int thread) {
  timespec time{};
  Syscall(SYS_clock_gettime, CpuClockOf(thread), &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

KernelThreadName KernelNameOf(int thread) {
  KernelThreadName name{};
  const size_t size = ReadThreadFile(thread, "comm", name).size();
  if (size > 0) name[size - 1] = '\0';
  return name;
}

// The file has "running", or "-1 SP PC", or the call's number, its arguments, SP and PC.
std::optional<ThreadActivity> ActivityOf(int thread) {
  std::array<char, 256> buffer;
  std::string_view text = ReadThreadFile(thread, "syscall", buffer);
  std::string_view line = TakeUntil(text, '\n');
  if (line.empty()) return std::nullopt;
  ThreadActivity activity{.is_running = line.starts_with('r')};
  if (activity.is_running) return activity;
  if (line.starts_with('-')) {
    TakeUntil(line, ' ');
  } else {
    activity.call = static_cast<long>(TakeNumber(line));
    for (uint64_t& argument : activity.arguments) argument = TakeHexadecimal(line);
  }
  activity.sp = TakeHexadecimal(line);
  activity.pc = TakeHexadecimal(line);
  return activity;
}

}  // namespace seep
