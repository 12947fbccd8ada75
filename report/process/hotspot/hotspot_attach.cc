#include "report/process/hotspot/hotspot_attach.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "interpose/platform/newer_linux.h"
#include "report/os/wait.h"
#include "report/process/target/target_files.h"

namespace seep {
namespace {

using namespace std::chrono_literals;

std::string StartOfFile(const std::string& path) {
  std::error_code gone;
  if (!std::filesystem::is_regular_file(path, gone)) return "";
  std::string bytes(256 << 10, '\0');
  std::ifstream file(path, std::ios::binary);
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

// Returns the command line with its @files, and the environment.
std::string SettingsOf(const Target& jvm) {
  std::string settings = jvm.Read("cmdline") + jvm.Read("environ");
  for (const std::string& word : jvm.CommandLine()) {
    if (word.starts_with("@/")) {
      settings += StartOfFile(jvm.Path("root") + word.substr(1));
    } else if (word.starts_with('@')) {
      settings += StartOfFile(jvm.Path("cwd/" + word.substr(1)));
    }
  }
  return settings;
}

// Returns whether attaching is disabled. Such a JVM answers the signal with a thread dump on its
// standard output.
bool HasAttachDisabled(const Target& jvm) {
  if (SettingsOf(jvm).find("-XX:+DisableAttachMechanism") != std::string::npos) return true;
  // The flag may come from elsewhere. The first of these digits in the JVM's counters then tells.
  constexpr std::string_view kCounter = "sun.rt.jvmCapabilities";
  for (const Target::MappedFile& file : jvm.MappedFiles()) {
    if (file.path.find("/hsperfdata_") == std::string::npos) continue;
    const std::string counters = StartOfFile(jvm.Path("root") + file.path);
    const size_t name = counters.find(kCounter);
    const size_t value =
        name == std::string::npos ? name : counters.find_first_not_of('\0', name + kCounter.size());
    if (value != std::string::npos) return counters[value] == '0';
  }
  return false;
}

// Returns whether SIGQUIT would reach the JVM's own handler. SIGQUIT kills a process that does not
// catch it, and many that do then exit. Only under the JDK's own launcher is the handler surely the
// JVM's, and only unless -Xrs leaves it to others.
bool IsSafeToSignal(const Target& jvm) {
  const std::string settings = SettingsOf(jvm);
  if (!jvm.HasLibrary("libjli.so") || settings.find("-Xrs") != std::string::npos ||
      settings.find("-XX:+ReduceSignalUsage") != std::string::npos) {
    return false;
  }
  // A JVM that is starting has yet to install it.
  return WaitFor(2s, [&] { return (jvm.ReadStatus().caught_signals >> (SIGQUIT - 1) & 1) != 0; });
}

class AttachConnection {
 public:
  explicit AttachConnection(const Target& jvm)
      : jvm_(jvm),
        inner_pid_(jvm.ReadStatus().inner_pid),
        temporary_folder_(OpenFolderBelow(jvm.OpenRoot(), "/tmp")) {}

  std::variant<int, Refusal> Load(const std::string& agent, const std::string& options) {
    if (auto refusal = Open()) return *refusal;
    return Interpret(Exchange({"load", agent, "true", options}));
  }

  std::optional<Refusal> Collect() {
    if (auto refusal = Open()) return refusal;
    const std::string reply = Exchange({"jcmd", "GC.run", "", ""});
    // The command prints nothing unless it declines, as JDK 8 does under -XX:+DisableExplicitGC.
    if (reply == "0\n") return std::nullopt;
    return RefusalIn(AfterFirstLine(reply), "it did not confirm the request");
  }

 private:
  std::optional<Refusal> Open() {
    if (Connect()) return std::nullopt;
    if (HasAttachDisabled(jvm_)) return Refusal{"it runs with -XX:+DisableAttachMechanism"};
    if (const std::string obstacle = StartListener(); !obstacle.empty()) return Refusal{obstacle};
    return std::nullopt;
  }

  // Connects to the JVM's socket. It checks the file and the peer, since the name may be a link or
  // another process's socket.
  bool Connect() {
    const ActingAs acting(jvm_);
    const std::string name = fmt::format(".java_pid{}", inner_pid_);
    const Descriptor place(
        openat(temporary_folder_.get(), name.c_str(), kOpenPath | O_NOFOLLOW | O_CLOEXEC));
    struct stat file {};
    if (!place || fstat(place.get(), &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
    sockaddr_un address{AF_UNIX};
    place.path().copy(address.sun_path, sizeof address.sun_path - 1);
    socket_ = Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval timeout{15, 0};
    for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(socket_.get(), SOL_SOCKET, direction, &timeout, sizeof timeout);
    ucred peer{};
    socklen_t size = sizeof peer;
    return connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
           getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.pid == jvm_.pid();
  }

  // Asks the JVM to open its socket, and connects. Returns what prevented that, or an empty string.
  std::string StartListener() {
    if (!IsSafeToSignal(jvm_))
      return "its attach listener is not running, and the SIGQUIT that would start it could kill "
             "it";
    const std::string trigger = fmt::format(".attach_pid{}", inner_pid_);
    {
      const ActingAs acting(jvm_);
      if (faccessat(temporary_folder_.get(), ".", W_OK, AT_EACCESS) != 0) {
        return fmt::format("it cannot make its socket in /tmp: {}",
                           temporary_folder_ ? std::strerror(errno) : "No such folder");
      }
      const Descriptor file(openat(temporary_folder_.get(), trigger.c_str(),
                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (!file && errno != EEXIST)
        return fmt::format("/tmp/{} cannot be created: {}", trigger, std::strerror(errno));
    }
    // Early in start-up, a JVM catches the signal and does nothing.
    bool is_connected = false;
    for (const auto timeout : {1000ms, 4000ms}) {
      if (is_connected || !IsSafeToSignal(jvm_) || kill(jvm_.pid(), SIGQUIT) != 0) break;
      is_connected = WaitFor(timeout, [this] { return Connect(); });
    }
    const ActingAs acting(jvm_);
    unlinkat(temporary_folder_.get(), trigger.c_str(), 0);
    return is_connected ? "" : "it did not open its socket in /tmp";
  }

  // Sends a request and returns the reply. A request is the protocol's version, a command, and
  // always three arguments.
  std::string Exchange(const std::array<std::string, 4>& words) const {
    std::string request = std::string("1") + '\0';
    for (const std::string& word : words) request += word + '\0';
    std::string reply(4096, '\0');
    send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL);
    reply.resize(
        std::max<ssize_t>(0, recv(socket_.get(), reply.data(), reply.size(), MSG_WAITALL)));
    return reply;
  }

  static std::string AfterFirstLine(const std::string& reply) {
    const size_t line_end = reply.find('\n');
    return line_end == std::string::npos ? "" : reply.substr(line_end + 1);
  }

  static Refusal RefusalIn(std::string answer, const char* if_silent) {
    std::ranges::replace(answer, '\n', ' ');
    answer.erase(answer.find_last_not_of(" .") + 1);
    return {answer.empty() ? if_silent : "it answered: " + answer};
  }

  // Returns the agent's result from the reply. That is "0\n0\n" from JDK 8, and "0\nreturn code:
  // 0\n" later. From JDK 21 on, a failure starts with 0 too.
  static std::variant<int, Refusal> Interpret(const std::string& reply) {
    constexpr std::string_view kLabel = "return code: ";
    std::string rest = AfterFirstLine(reply);
    if (rest.starts_with(kLabel)) rest.erase(0, kLabel.size());
    int code = 0;
    if (reply.starts_with("0\n") && std::istringstream(rest) >> code) return code;
    return RefusalIn(rest, "it did not load the agent");
  }

  const Target& jvm_;
  int inner_pid_;
  Descriptor temporary_folder_;
  Descriptor socket_;
};

}  // namespace

std::variant<int, Refusal> LoadAgent(const Target& jvm, const std::string& agent,
                                     const std::string& options) {
  return AttachConnection(jvm).Load(agent, options);
}

std::optional<Refusal> RequestCollection(const Target& jvm) {
  return AttachConnection(jvm).Collect();
}

}  // namespace seep
