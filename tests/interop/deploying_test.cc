// The recipes of docs/deploying.md, in namespaces like a locked-down container's.
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>

#include "tests/support/serving.h"

namespace seep::test {
namespace {

class Deploying : public Serving {
 protected:
  void SetUp() override {
    SKIP_UNLESS(geteuid() == 0 &&
                    Execute({"unshare", "--pid", "--fork", "--mount-proc", "true"}).status == 0,
                "root and namespaces");
    Serving::SetUp();
    ASSERT_EQ(chown(folder_.c_str(), 65534, 65534), 0);
  }

  // Returns a command that runs as pid 1, as nobody, without capabilities and with a read-only
  // root. seep is in /opt, and the recordings' volume is its working folder.
  Words InContainer(const Words& command) const {
    const std::string script =
        R"(mount --bind -o ro "$1" /opt && mount --bind "$2" /mnt && mount -t tmpfs -o mode=1777 none /tmp && )"
        R"(mount -o remount,bind,ro / && cd /mnt && shift 2 && exec "$@")";
    return Words{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh",
                 "-c",      script,  "sh",     kBuild,         folder_} +
           WithoutPrivileges(command);
  }

  static Words WithoutPrivileges(const Words& command) {
    return Words{"setpriv",         "--reuid=65534",       "--regid=65534", "--clear-groups",
                 "--inh-caps=-all", "--bounding-set=-all", "--no-new-privs"} +
           command;
  }

  static Words Preloaded(const Words& command) {
    return Words{"env", "LD_PRELOAD=/opt/lib/libseep.so", "SEEP_OUTPUT=/mnt/%n.%p.seep"} + command;
  }

  // Returns the pid of the container's first process, as the host sees it.
  static std::string FirstProcess(const Process& container) {
    std::string children;
    WaitUntil([&] {
      children = ReadFile(fmt::format("/proc/{0}/task/{0}/children", container.pid()));
      return !children.empty();
    });
    return children.substr(0, children.find(' '));
  }
};

TEST_F(Deploying, TheSidecarServesTheRunThatWasKilled) {
  Execute(InContainer(Preloaded({"/opt/programs/leaks", "killed"})));
  for (int restart = 0; restart < 3; ++restart)
    Execute(InContainer(Preloaded({"/opt/programs/leaks", "spike"})));
  EXPECT_THAT(Output(InContainer({"/opt/bin/seep", "report", "leaks.1.previous.seep"})),
              HasSubstr("LeakHeaders (leaks.cc:"));

  Process sidecar(InContainer({"/opt/bin/seep", "serve", "/mnt", "--listen", "0"}));
  WaitUntil([&] { return sidecar.ErrorsSoFar().ends_with("/\n"); });
  const int port = std::stoi(sidecar.ErrorsSoFar().substr(sidecar.ErrorsSoFar().rfind(':') + 1));
  EXPECT_THAT(Get(port, "/metrics").body,
              HasSubstr(R"({recording="leaks.1.previous.seep",program="leaks",site="LeakHeaders)"));
  kill(std::stoi(FirstProcess(sidecar)), SIGTERM);
  EXPECT_EQ(sidecar.Wait().status, 0);
}

// The service is under a seccomp filter, as by a runtime's default profile.
TEST_F(Deploying, ADebugContainerAttachesIfItMayReadTheFilter) {
  Process pod(InContainer(
      {"/opt/programs/life_cycle", "without_unshare", "seccomp", "/opt/programs/running", "leak"}));
  WaitUntil([&] { return pod.OutputSoFar().find("ready\n") != std::string::npos; });
  const auto debug = [&](const std::string& capabilities) {
    return Execute({"nsenter", "--target", FirstProcess(pod), "--pid", "unshare", "--mount-proc",
                    "setpriv", "--bounding-set=" + capabilities, kSeep, "attach", "1", "-d",
                    "100ms", "-o", recording()});
  };
  const Result general = debug("-sys_admin");
  EXPECT_EQ(general.status, 1);
  EXPECT_THAT(general.err, HasSubstr("kubectl debug --profile=sysadmin"));
  const Result sysadmin = debug("+all");
  EXPECT_EQ(sysadmin.status, 0) << sysadmin.err;
  EXPECT_EQ(Report()["process"]["program"], "running");

  const Result from_host =
      Execute({kSeep, "attach", FirstProcess(pod), "-d", "100ms", "-o", recording()});
  EXPECT_EQ(from_host.status, 0) << from_host.err;
}

}  // namespace
}  // namespace seep::test
