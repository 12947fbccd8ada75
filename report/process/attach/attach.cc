#include "report/process/attach/attach.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cstring>

#include "interpose/format/control.h"
#include "interpose/platform/newer_linux.h"
#include "interpose/platform/syscall.h"
#include "report/model/error.h"
#include "report/os/installation.h"
#include "report/os/wait.h"
#include "report/process/hotspot/hotspot_attach.h"
#include "report/process/inject/injection.h"
#include "report/process/inject/platform/libc.h"
#include "report/process/target/target_files.h"

namespace seep {
namespace {

using namespace std::chrono_literals;

constexpr rlim_t kRoomForRecording = 64 << 10;

// Tries the calls that attaching needs. The kernel's release does not tell, because distributions
// add newer calls to old kernels.
void CheckKernel() {
  const Descriptor file(static_cast<int>(syscall(kMemfdCreate, "seep", 0)));
  struct flock lock {};
  if (file ? fcntl(file.get(), kGetFileLock, &lock) != 0 : errno == ENOSYS) {
    throw Error(
        "this kernel is too old to attach, which needs memfd_create and open file locks as in "
        "Linux 3.17: start the program with seep run, or with LD_PRELOAD");
  }
}

void CheckNotRecording(const Target& target) {
  std::optional<LiveRecording> recording;
  // A recording whose tool has been killed is about to end, so this waits for it.
  WaitFor(1s, [&] {
    recording = LiveRecording::Find(target);
    if (!recording || !recording->is_attached() || recording->IsKeptAlive()) return true;
    LiveRecording::Nudge(target, Injection::Kind::kNudge);
    return false;
  });
  if (!recording) return;
  if (recording->is_attached()) {
    throw Error("seep is attached to {0} already: use seep snapshot {1}, or seep detach {1}",
                target.Describe(), target.pid());
  }
  throw Error("{} is being recorded already, into {}: use seep report on that, or seep snapshot {}",
              target.Describe(), recording->name(), target.pid());
}

struct Loaded {
  int returned;
  std::string method;
};

Loaded ByPtrace(const Target& target, const Injection& injection) {
  const InjectionResult result = Inject(target, injection);
  return {result.returned,
          fmt::format("by ptrace, which paused one thread for {:.1f} ms",
                      std::chrono::duration<double, std::milli>(result.longest_pause).count())};
}

Loaded IntoJvm(const Target& target, const std::string& agent, const std::string& options) {
  const std::variant<int, Refusal> answer = LoadAgent(target, agent, options);
  if (const int* returned = std::get_if<int>(&answer))
    return {*returned, "through the JVM's attach protocol"};
  const std::string& reason = std::get<Refusal>(answer).reason;
  try {
    Loaded loaded = ByPtrace(target, {agent, format::kAttachJavaSymbol, options});
    loaded.method += fmt::format(" (the JVM did not load the agent, since {})", reason);
    return loaded;
  } catch (const Error& error) {
    if (!target.IsAlive()) throw Error("{} has ended", target.Describe());
    throw Error(
        "the JVM cannot load seep's agent, since {}. That needs -XX:+EnableDynamicAgentLoading, no "
        "-Xrs or -XX:+DisableAttachMechanism, and a writable /tmp. Attaching by ptrace failed too: "
        "{}",
        reason, error.what());
  }
}

}  // namespace

// A process that has only just started is still loading its libraries, so this waits for libc.
bool CanLoadLibraries(const Target& target) {
  target.CheckAccess();
  return HasSupportedLoader(target) && WaitFor(1s, [&] { return HasSupportedLibc(target); });
}

void CheckAttachable(const Target& target) {
  if (target.pid() == getpid()) throw Error("process {} is seep itself", target.pid());
  CheckKernel();
  target.CheckAccess();
  const Target::Status status = target.ReadStatus();
  if (status.state == 'T' || status.state == 't') {
    throw status.tracer != 0 ? Error("{} is stopped, and traced by {}: end that first",
                                     target.Describe(), Target(status.tracer).Describe())
                             : Error("{} is stopped: continue it first, with kill -CONT {}",
                                     target.Describe(), target.pid());
  }
  if (target.MappedFiles().empty())
    throw Error("{} is a kernel thread, and has no heap", target.Describe());
  if (!CanLoadLibraries(target)) {
    throw Error(
        "{} is statically linked, or uses neither glibc nor musl, so it cannot load seep: link it "
        "dynamically. With -e page-faults, seep samples it from outside",
        target.Describe());
  }
  // The limit on file size holds for the recording in memory too.
  rlimit file_size{};
  if (syscall(kPrlimit, target.pid(), RLIMIT_FSIZE, nullptr, &file_size) == 0 &&
      file_size.rlim_cur < kRoomForRecording) {
    throw Error(
        "{} may write files of only {} bytes, too few for a recording: raise that with prlimit "
        "--pid {} --fsize=unlimited",
        target.Describe(), file_size.rlim_cur, target.pid());
  }
  CheckNotRecording(target);
}

Attachment Attach(const Target& target, const format::AttachOptions& settings) {
  const std::string options = fmt::format("{};{};{};{}\n{}", settings.interval, settings.events,
                                          settings.frequency, settings.pool, settings.copy_path)
                                  .substr(0, format::kLongestOptions);
  const std::filesystem::path folder =
      FindLibrary().parent_path() / (UsesMusl(target) ? format::kMuslFolder : "");
  const bool wants_agent =
      target.HasLibrary("libjvm.so") && std::filesystem::exists(folder / format::kAgentName);
  const StagedLibraries libraries(target, folder, wants_agent);
  const auto [returned, method] =
      wants_agent ? IntoJvm(target, libraries.PathOf(format::kAgentName), options)
                  : ByPtrace(target, {libraries.PathOf(format::kLibraryName), format::kAttachSymbol,
                                      options});
  if (returned == EBUSY) {
    throw Error(
        "{} runs under seep already, and has yet to create its recording, or to end the last: try "
        "seep snapshot {} in a moment",
        target.Describe(), target.pid());
  }
  if (returned == ELIBBAD)
    throw Error("{} has another release of seep loaded: use that one, or restart the process",
                target.Describe());
  // The way into a process with several threads starts one more.
  if (returned == EAGAIN) {
    throw Error(
        "{} cannot start seep's thread: raise its limit on processes, as in ulimit -u or pids.max",
        target.Describe());
  }
  if (returned != 0)
    throw Error("seep could not start in {}: {}", target.Describe(), std::strerror(returned));

  std::optional<LiveRecording> recording;
  WaitFor(5s, [&] { return (recording = LiveRecording::Find(target)) || !target.IsAlive(); });
  if (!recording) {
    throw Error(
        "{} {}", target.Describe(),
        target.IsAlive()
            ? "loaded seep, but no recording began. It must be allowed the memfd_create system call"
            : "has ended");
  }
  recording->KeepAlive();
  return {std::move(*recording), method};
}

}  // namespace seep
