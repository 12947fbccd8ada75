// Starts services and attaches to them.
#pragma once

#include <csignal>
#include <memory>

#include "tests/support/profiling.h"

namespace seep::test {

// For a fixture that derives from Profiling.
template <typename Base>
class WithService : public Base {
 protected:
  // Returns once it has said "ready".
  void StartService(const Words& command, const std::function<void()>& before_exec = {}) {
    pauses_ = 1;
    service_ = std::make_unique<Process>(
        command, Options{this->scratch_.path(), service_environment_, before_exec});
    WaitUntil([this] { return service_->OutputSoFar().find("ready\n") != std::string::npos; });
  }

  // As another user, in namespaces where seep's folder is hidden, beside a copy of `file`. Returns
  // the pid from outside.
  std::string StartContained(const std::string& file, const std::string& mounts,
                             const Words& command) {
    const std::string script =
        R"(mount -t tmpfs none /mnt && cd /mnt && cp -r "$1" . && mount -t tmpfs none "$2" && )" +
        mounts + R"( && shift 2 && exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@")";
    StartService(Words{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--net", "sh",
                       "-c", script, "sh", file, kBuild} +
                 command);
    return std::to_string(std::stoi(Proc("task/" + Pid() + "/children")));
  }
  bool CanContain() const {
    return geteuid() == 0 &&
           this->Execute({"unshare", "--pid", "--fork", "--mount-proc", "--net", "true"}).status ==
               0;
  }

  std::string Pid() const { return std::to_string(service_->pid()); }
  std::string Proc(const std::string& file) const {
    return ReadFile("/proc/" + Pid() + "/" + file);
  }

  Result Attach(const std::string& duration, int status = 0) const {
    Result result =
        this->Execute({kSeep, "attach", Pid(), "-d", duration, "-o", this->recording()});
    EXPECT_EQ(result.status, status) << result.err;
    return result;
  }

  // Has the service run its steps once, and waits until it has. `pid` is that of a contained one.
  void Serve(const std::string& pid = "") {
    AwaitPause(*service_, pauses_);
    Resume(pid.empty() ? service_->pid() : std::stoi(pid));
    AwaitPause(*service_, ++pauses_);
  }

  // Returns once the tool is recording.
  std::unique_ptr<Process> StartAttach(const Words& options = {},
                                       const std::string& pid = "") const {
    auto tool = std::make_unique<Process>(
        Words{kSeep, "attach", pid.empty() ? Pid() : pid, "-o", this->recording()} + options,
        Options{this->scratch_.path()});
    WaitUntil([&] {
      return tool->ErrorsSoFar().find("recording into") != std::string::npos || tool->HasEnded();
    });
    return tool;
  }

  static Result Interrupt(Process& tool) {
    kill(tool.pid(), SIGINT);
    Result result = tool.Wait();
    EXPECT_EQ(result.status, 0) << result.err;
    return result;
  }

  Result AttachWhileServing(const Words& options = {}, const std::string& pid = "") {
    const auto tool = StartAttach(options, pid);
    Serve(pid);
    return Interrupt(*tool);
  }

  Result ExpectUnharmed(int status = 0) {
    kill(service_->pid(), SIGTERM);
    Result result = service_->Wait();
    EXPECT_EQ(result.status, status) << result.out << result.err;
    return result;
  }

  bool IsSeepAtWork() const {
    std::error_code gone;
    for (const auto& thread :
         std::filesystem::directory_iterator("/proc/" + Pid() + "/task", gone)) {
      if (ReadFile(thread.path() / "comm") == "seep\n") return true;
    }
    return Proc("maps").find("/memfd:seep-recording") != std::string::npos;
  }

  // The short form, unless the variable asks for more.
  static int Rounds(int usual) {
    const char* wanted = std::getenv("SEEP_ATTACH_ROUNDS");
    return wanted != nullptr ? std::stoi(wanted) : usual;
  }

  std::map<std::string, std::string> service_environment_;
  std::unique_ptr<Process> service_;
  int pauses_ = 1;
};

// Expects one suspect at this site, which is most of what resident memory grew by.
inline void ExpectLeakSinceAttach(const Json& report, const std::string& site) {
  ASSERT_EQ(report["suspects"].size(), 1) << report.dump(1);
  EXPECT_THAT(report["suspects"][0]["site"].get<std::string>(), testing::StartsWith(site));
  const Json& resident = report["memory"]["history"]["rss"];
  const double growth = resident.back().get<double>() - resident.front().get<double>();
  EXPECT_NEAR(report["suspects"][0]["bytes"].get<double>(), growth, growth / 3);
}

}  // namespace seep::test
