#include "report/process/inject/injection.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "interpose/format/control.h"
#include "interpose/format/events.h"
#include "interpose/platform/seccomp_filter.h"
#include "report/model/error.h"
#include "report/model/frames.h"
#include "report/os/own_session.h"
#include "report/os/wait.h"
#include "report/process/inject/platform/libc.h"
#include "report/process/inject/platform/stub.h"
#include "report/process/inject/safe_point.h"
#include "report/process/inject/tracee.h"
#include "report/process/inject/unfinished_call.h"

namespace seep {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr auto kTimeout = 5s;
// For this long only a point that is surely safe is accepted. After that, one that is probably safe
// will do.
constexpr auto kStrictFor = 300ms;
constexpr auto kNudgesFor = 100ms;

Error Traced(const Target& target, int tracer) {
  return Error("{} is being traced by {}: end that first, since a process can have only one tracer",
               target.Describe(), Target(tracer).Describe());
}

Error NoPermission(const Target& target) {
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  return Error("no permission to attach to {} by ptrace: {}", target.Describe(),
               scope == 3
                   ? "kernel.yama.ptrace_scope is 3, which forbids it. Restart it under seep run"
               : geteuid() == 0
                   ? "root needs CAP_SYS_PTRACE for that, as with docker run --cap-add SYS_PTRACE"
               : scope > 0 ? "kernel.yama.ptrace_scope allows that only to root. Run seep as root"
                           : "run seep as root, or outside its sandbox");
}

Descriptor OpenMemory(const Target& target) {
  Descriptor memory(open(target.Path("mem").c_str(), O_RDWR | O_CLOEXEC));
  if (!memory && (errno == EACCES || errno == EPERM)) throw NoPermission(target);
  if (!memory && !target.IsAlive()) throw Error("{} has ended", target.Describe());
  if (!memory) throw Error("cannot open {}: {}", target.Path("mem"), std::strerror(errno));
  return memory;
}

template <size_t kSize>
void CopyText(const std::string& text, std::array<char, kSize>& to) {
  if (text.size() >= kSize) throw Error("the path {} is too long", text);
  std::ranges::copy(text, to.begin());
}

// If one of them is fatal, it ends this process, and the target goes on.
void TryCalls(const CallSet& calls) {
  for (const UsedCall& call : kUsedCalls) {
    if (calls[call.number] && call.can_be_tried) EnterKernel(call.number, call.arguments);
  }
}

class Injector {
 public:
  Injector(const Target& target, const Injection& injection, int caller)
      // The memory is opened first, so that the modules cannot be those of an earlier program.
      : target_(target),
        caller_(caller),
        kind_(injection.kind),
        memory_(OpenMemory(target)),
        modules_(target, memory_),
        stub_(modules_.SpareCode(seep_stub_end - seep_stub)) {
    if (IsLoad() && modules_.ProgramHasUnknownMalloc()) {
      throw Error(
          "{} has its own allocator or a sanitizer linked in, so seep cannot see its calls to "
          "malloc. If that is jemalloc, tcmalloc or mimalloc, use a build with symbols, or restart "
          "it under seep run, which also reads its debug file",
          target.Describe());
    }
    FillPage(injection);
    // Unwinding and naming are slow the first time, so they are done once before any thread is
    // stopped.
    SafetyAt(modules_, RegistersAt(page_.dlopen));
    modules_.LibcFunctionAt(page_.dlopen);
    if (stub_ == 0 || page_.dlopen == 0 || page_.dlsym == 0 || page_.errno_location == 0) {
      throw Error("{} has no {} that seep could use: restart it under seep run", target.Describe(),
                  stub_ == 0 ? "room beside its code" : "dlopen");
    }
  }

  InjectionResult Run() {
    const StubPage request = page_;
    const auto end = SteadyClock::now() + kNudgesFor;
    for (;; page_ = request) {
      const InjectionResult result = CallOnce();
      if (IsLoad() || result.returned != EINPROGRESS || SteadyClock::now() > end) return result;
      std::this_thread::sleep_for(1ms);  // the thread sees to whatever has come up
    }
  }

 private:
  bool IsLoad() const { return kind_ == Injection::Kind::kLoad; }

  InjectionResult CallOnce() {
    const SteadyClock::duration patience = IsLoad() ? SteadyClock::duration(kTimeout) : kNudgesFor;
    const SteadyClock::duration strict_for = IsLoad() ? kStrictFor : kNudgesFor / 2;
    for (const auto start = SteadyClock::now(); SteadyClock::now() < start + patience;) {
      if (!target_.IsAlive()) throw Error("{} has ended", target_.Describe());
      if (getppid() != caller_) throw Error("seep has ended");
      for (const int thread : target_.Threads()) {
        const auto before = SteadyClock::now();
        const bool has_run =
            !WouldBeCutShort(thread) && TryThread(thread, before < start + strict_for);
        longest_pause_ = std::max(longest_pause_, SteadyClock::now() - before);
        if (has_run) return {AwaitResult(), longest_pause_};
      }
      std::this_thread::sleep_for(
          std::min<SteadyClock::duration>(100us + (SteadyClock::now() - start) / 1000, 2ms));
    }
    throw Error(
        "{} was never at a point where it could safely be interrupted: for {} s its threads were "
        "always inside libc, the allocator or a handler for signals or exit, or in a transfer that "
        "a stop would cut short. Try again, or restart it under seep run",
        target_.Describe(), kTimeout.count());
  }

  void FillPage(const Injection& injection) {
    FindLibcFunctions(modules_, page_);
    if (!IsLoad()) page_.dlopen_flags |= RTLD_NOLOAD;
    // musl knows a library only by its file, which may have been a copy that is gone.
    if (UsesMusl(target_))
      page_.function = modules_.FunctionOf(FileName(injection.library), injection.symbol);
    page_.cpu_features = StubCpuFeatures();
    CopyText(injection.symbol, page_.symbol);
    CopyText(injection.library, page_.path);
    CopyText(injection.options, page_.options);
  }

  uint64_t Remote(const char* label) const { return stub_ + (label - seep_stub); }

  bool WouldBeCutShort(int thread) const {
    const std::optional<BlockedCall> call = ReadBlockedCall(thread);
    return call && (MustNotBeStopped(call->number, call->arguments) ||
                    (kind_ == Injection::Kind::kGentleNudge &&
                     !SurvivesStop(thread, call->number, call->arguments)));
  }

  // Throws Error if the thread's seccomp filters may kill the target. Filters that cannot be read
  // are tried on this helper process, if it seems to have the same, as in one container.
  void CheckSandbox(int thread, const Tracee& tracee) const {
    const Target::Status status = Target(thread).ReadStatus();
    if (status.seccomp_mode == 0) return;
    const auto filters = tracee.SeccompFilters();
    const Target::Status own = Target(getpid()).ReadStatus();
    const bool is_shared =
        own.seccomp_mode == status.seccomp_mode && own.seccomp_filters == status.seccomp_filters;
    const format::EventSet events =
        format::ParseEvents(format::ParseAttachOptions(page_.options.data()).events)
            .value_or(format::kDefaultEvents);
    CallSet needed = CallsFor(Purpose::kRecording) | CallsFor(Purpose::kAttaching);
    // An attached guest does not know the filter, and so may make any of its other calls.
    if (IsLoad())
      needed |= CallsFor(Purpose::kNothingVital) | CallsFor(Purpose::kThread) |
                CallsFor(Purpose::kPatching);
    if (events.Has(format::Event::kCpu) || events.Has(format::Event::kWall))
      needed |= CallsFor(Purpose::kCpuSampling);
    if (events.Any(&format::EventInfo::counter)) needed |= CallsFor(Purpose::kCounters);
    const auto is_harmless = [&](const auto& filter) {
      return (FatalCalls(filter) & needed).none();
    };
    if (filters.empty() && is_shared) TryCalls(needed);
    if (filters.empty() ? is_shared : std::ranges::all_of(filters, is_harmless)) return;
    throw Error(
        "{} is in a seccomp sandbox that {} kill it for seep's system calls: {}",
        target_.Describe(), filters.empty() ? "may" : "would",
        filters.empty()
            ? "seep must read the filter, which needs CAP_SYS_ADMIN and no filter of "
              "its own. Run it as root on the host, or with kubectl debug --profile=sysadmin; or "
              "run it inside the process's own container"
            : "lift the filter, or make it return an error instead");
  }

  // The kernel aborts a restartable sequence only if it finds the thread there as it resumes.
  bool IsInRestartableSequence(const Tracee& tracee) const {
    struct {
      uint64_t cpus, sequence;
    } area{};
    struct {
      uint64_t version_and_flags, start, length;
    } sequence{};
    return memory_.Read(tracee.RseqArea(), area) && memory_.Read(area.sequence, sequence) &&
           ProgramCounter(tracee.original()) - sequence.start < sequence.length;
  }

  void WriteStub(const Tracee& tracee) const {
    std::string stub(seep_stub, seep_stub_end - seep_stub);
    std::memcpy(&stub[stub.size() - sizeof signal_mask_], &signal_mask_, sizeof signal_mask_);
    std::string there(stub.size(), '\0');
    if (memory_.Read(stub_, there.data(), there.size()) &&
        (there == stub || tracee.WriteCode(stub_, stub)))
      return;
    throw Error(
        "cannot write into {}: it has executed another program, or the kernel forbids it. Try "
        "again, or restart it under seep run",
        target_.Describe());
  }

  // Returns whether the thread ran the stub.
  bool TryThread(int thread, bool is_strict) {
    if (HasShadowStack(Target(thread).Read("status"))) {
      throw Error(
          "{} runs with a shadow stack, which does not allow the call that seep injects: restart "
          "it under seep run",
          target_.Describe());
    }
    Tracee tracee(thread);
    if (tracee.error() == ETIMEDOUT) {
      throw Error("{} does not respond: it may be waiting for a disk. Try again",
                  target_.Describe());
    }
    if (tracee.error() == EPERM && Target(thread).IsAlive()) {
      // Another tracer may have let go since.
      if (const int tracer = Target(thread).ReadStatus().tracer) throw Traced(target_, tracer);
      if (std::exchange(was_refused_, true)) throw NoPermission(target_);
    }
    if (!tracee.stopped() || IsInRestartableSequence(tracee) ||
        HasStateThatStubWouldLose(thread, tracee.original()))
      return false;
    const auto call =
        FindUnfinishedCall(thread, tracee.original(), memory_, Remote(seep_stub_tail));
    if (call) {
      WriteStub(tracee);
      tracee.Amend(call->to_finish);
    }
    const Safety safety = SafetyAt(modules_, call ? call->as_made : tracee.original());
    if (safety == Safety::kUnsafe || (is_strict && safety != Safety::kSafe)) return false;
    CheckSandbox(thread, tracee);

    // Another thread may hold the loader's lock for long, and this one must not wait for it. But a
    // lone thread does the work itself, since its next fork could not cope with a second.
    const bool is_alone = target_.ReadStatus().threads == 1 && safety != Safety::kForStartingThread;
    page_.pthread_create = is_alone ? 0 : modules_.LibcFunction("pthread_create");
    if (!is_alone && (page_.pthread_create == 0 || !IsLoad())) return false;
    WriteStub(tracee);
    const std::optional<Registers> registers = PrepareStubEntry(tracee.original(), stub_, memory_);
    if (!registers) return false;
    tracee.SetRegisters(*registers);
    return Follow(tracee);
  }

  // Follows the thread through the stub, and returns whether it ran it. Each stop costs a turn of
  // the scheduler, so the stub runs freely between its few halts. The original registers go back at
  // a stop for a signal, from which the kernel restarts their call.
  bool Follow(Tracee& tracee) {
    for (uint64_t last_halt = 0; tracee.Continue();) {
      const Registers registers = tracee.GetRegisters();
      // A handler must find the thread as it was, to cut its system call short.
      if (ProgramCounter(registers) == stub_) {
        tracee.SetRegisters(tracee.original());
        return false;
      }
      if (tracee.signal() != SEEP_HALT_SIGNAL) continue;
      const std::optional<Halt> halt = ProgramCounter(registers) == Remote(seep_stub_halted)
                                           ? ReadHalt(registers, memory_)
                                           : std::nullopt;
      if (!halt || std::exchange(last_halt, halt->label) == halt->label) {
        tracee.DeferSignal();  // it is the program's, which may have blocked it
        continue;
      }
      tracee.DropSignal();
      page_address_ = halt->page;
      if (halt->label == Remote(seep_stub_mapped)) memory_.Write(page_address_, page_);
      if (halt->label == Remote(seep_stub_worked)) memory_.Read(page_address_, page_);
      uint64_t mask = 0;
      if (halt->label != Remote(seep_stub_done) || !memory_.Read(halt->signal_mask, mask)) continue;
      tracee.SetSignalMask(mask);
      tracee.SetRegisters(tracee.original());
      if (static_cast<long>(page_address_) > 0) return true;
      throw Error("{} has run out of memory or mappings, so seep cannot be loaded",
                  target_.Describe());
    }
    throw Error("{} ended, or hung, while seep was being loaded", target_.Describe());
  }

  int AwaitResult() {
    // The addresses of a page that is gone may already hold something else.
    const auto is_finished = [this] {
      StubPage now;
      if (!memory_.Read(page_address_, now) || now.symbol != page_.symbol ||
          now.dlopen != page_.dlopen)
        return true;
      page_ = now;
      return page_.is_done != 0;
    };
    if (page_.is_done == 0 && !WaitFor(kTimeout, is_finished)) {
      throw Error("{} did not load seep in time: another thread may be stuck in dlopen. Try again",
                  target_.Describe());
    }
    page_.message.back() = '\0';
    if (page_.result < 0) {
      const std::string_view advice = AdviceOnLoaderError(page_.message.data());
      throw Error("{} could not load seep: {}{}{}", target_.Describe(), page_.message.data(),
                  advice.empty() ? "" : ". ", advice);
    }
    return page_.result;
  }

  const Target& target_;
  int caller_;  // the process that waits for this one
  Injection::Kind kind_;
  RemoteMemory memory_;
  RemoteModules modules_;
  uint64_t stub_;
  uint64_t signal_mask_ = ~(SignalsOfLibc(target_) | uint64_t{1} << (SEEP_HALT_SIGNAL - 1));
  StubPage page_;
  uint64_t page_address_ = 0;
  bool was_refused_ = false;
  SteadyClock::duration longest_pause_{};
};

}  // namespace

InjectionResult Inject(const Target& target, const Injection& injection) {
  if (const int tracer = target.ReadStatus().tracer) throw Traced(target, tracer);
  const int caller = getpid();
  return InOwnSession<InjectionResult>([&] { return Injector(target, injection, caller).Run(); });
}

}  // namespace seep
