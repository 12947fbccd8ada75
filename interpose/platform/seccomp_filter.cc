#include "interpose/platform/seccomp_filter.h"

#include <algorithm>
#include <cstring>

#include "interpose/platform/newer_linux.h"

namespace seep {
namespace {

// Runs the classic BPF program, as far as seccomp filters use it; on anything else it assumes the
// worst.
uint32_t ActionFor(std::span<const sock_filter> program, const seccomp::Call& call) {
  uint32_t accumulator = 0;
  for (size_t at = 0; at < program.size(); ++at) {
    const sock_filter& step = program[at];
    const auto branch = [&](bool taken) { at += taken ? step.jt : step.jf; };
    switch (step.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        if (step.k > sizeof call - sizeof accumulator) return seccomp::kKill;
        std::memcpy(&accumulator, reinterpret_cast<const char*>(&call) + step.k,
                    sizeof accumulator);
        break;
      case BPF_ALU | BPF_AND:
        accumulator &= step.k;
        break;
      case BPF_JMP:
        at += step.k;
        break;
      case BPF_JMP | BPF_JEQ:
        branch(accumulator == step.k);
        break;
      case BPF_JMP | BPF_JGT:
        branch(accumulator > step.k);
        break;
      case BPF_JMP | BPF_JGE:
        branch(accumulator >= step.k);
        break;
      case BPF_JMP | BPF_JSET:
        branch((accumulator & step.k) != 0);
        break;
      case BPF_RET:
        return step.k & seccomp::kActionBits;
      default:
        return seccomp::kKill;
    }
  }
  return seccomp::kKill;
}

}  // namespace

CallSet FatalCalls(std::span<const sock_filter> filter) {
  CallSet fatal;
  for (const UsedCall& used : kUsedCalls) {
    seccomp::Call call{used.number, kAuditArchitecture, 0, {}};
    std::ranges::copy(used.arguments, call.arguments.begin());
    const uint32_t action = ActionFor(filter, call);
    if (action != seccomp::kAllow && action != seccomp::kLog && action != seccomp::kErrno)
      fatal[used.number] = true;
  }
  return fatal;
}

}  // namespace seep
