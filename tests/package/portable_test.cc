// The tarball needs nothing that an old server lacks.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <regex>
#include <set>

#include "tests/package/packages.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

using Names = std::set<std::string>;

Names Matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

class Portable : public WithPackage {
 protected:
  void SetUp() override {
    SKIP_UNLESS(fs::exists(kTarball), "report/package/portable");
    folder_ = UnpackTarball();
  }

  std::string folder_;
};

TEST_F(Portable, NeedsOnlyTheLibrariesAndVersionsOfGlibc212) {
  const Names libraries = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libpthread.so.0",
                           "librt.so.1"};
  const Names versions = {"GLIBC_2.2.5", "GLIBC_2.3",  "GLIBC_2.3.2", "GLIBC_2.3.3", "GLIBC_2.3.4",
                          "GLIBC_2.4",   "GLIBC_2.5",  "GLIBC_2.6",   "GLIBC_2.7",   "GLIBC_2.8",
                          "GLIBC_2.9",   "GLIBC_2.10", "GLIBC_2.11",  "GLIBC_2.12"};
  for (const std::string file :
       {"libexec/seep", "lib/libseep.so", "lib/libseep_decoder.so", "lib/libseep_jvm.so"}) {
    SCOPED_TRACE(file);
    const std::string elf = Do({"readelf", "--dynamic", "--version-info", folder_ + "/" + file});
    Names needed = Matches(elf, R"(Shared library: \[(.*)\])");
    if (file == "libexec/seep") needed.erase("libm.so.6");
    EXPECT_THAT(needed,
                testing::AllOf(testing::Contains("libc.so.6"), testing::IsSubsetOf(libraries)));
    EXPECT_THAT(Matches(elf, R"(Name: (\S+))"),
                testing::AllOf(Not(IsEmpty()), testing::IsSubsetOf(versions)));
    EXPECT_THAT(elf, Not(testing::ContainsRegex("RPATH|RUNPATH")));
  }
}

TEST_F(Portable, EitherBuildExportsJustWhatIsListed) {
  for (const std::string name : {"libseep", "libseep_decoder", "libseep_jvm"}) {
    const Names listed =
        Matches(ReadFile(fs::path(kSource) / "tests/package" / (name + ".exports")), R"((\S+))");
    for (const std::string& tree : {folder_, kBuild}) {
      const fs::path library = fs::path(tree) / "lib" / (name + ".so");
      EXPECT_THAT(Matches(Do({"nm", "-D", "--defined-only", library}), R"((\S+)\n)"),
                  testing::ContainerEq(listed))
          << library;
    }
  }
}

// As in an Alpine image, the root has nothing of glibc.
TEST_F(Portable, FindsALeakInARootWithOnlyMusl) {
  const fs::path root = scratch_ / "root";
  const fs::path loader = "/lib/ld-musl-x86_64.so.1";
  SKIP_UNLESS(fs::exists(Program("plain_c_on_musl")), "musl-dev");
  SKIP_UNLESS(geteuid() == 0 && Execute({"unshare", "--mount", "true"}).status == 0, "root");
  for (const char* folder : {"proc", "dev", "lib", "tmp"}) fs::create_directories(root / folder);
  fs::copy_file(loader, root / loader.relative_path());
  fs::copy_file(Program("plain_c_on_musl"), root / "service");
  fs::rename(folder_, root / "seep");
  const Words there = {
      "unshare",
      "--mount",
      "sh",
      "-c",
      R"(mount -t proc none "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@")",
      root};
  const std::string site = SiteAt("LeakName", "tests/programs/plain_c.c");
  EXPECT_THAT(Execute(there + Words{"/seep/bin/seep", "run", "/service", "leak"}).err,
              HasSubstr(site));

  const Process service(there + Words{"/service", "when_told"});
  AwaitPause(service, 1);
  Process tool(there + Words{"/seep/bin/seep", "attach", std::to_string(service.pid())});
  WaitUntil([&] {
    return tool.ErrorsSoFar().find("recording into") != std::string::npos || tool.HasEnded();
  });
  Resume(service.pid());
  AwaitPause(service, 2);
  kill(tool.pid(), SIGINT);
  const Result result = tool.Wait();
  EXPECT_THAT(result.out + result.err, HasSubstr(site));
}

// Linux 2.6.32 has the system calls up to this one.
void ForgetNewerSystemCalls() {
  std::array<sock_filter, 4> code = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{code.size(), code.data()};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) _exit(1);
}

// A root with nothing but glibc 2.12, the tarball, and a service with its C++ runtime.
class OldServer : public Portable {
 protected:
  void SetUp() override {
    Portable::SetUp();
    if (IsSkipped()) return;
    const fs::path tree = kBuild + "/portable/glibc2.12";
    SKIP_UNLESS(fs::exists(tree), "tests/package/old_glibc");
    SKIP_UNLESS(geteuid() == 0 && Execute({"unshare", "--mount", "true"}).status == 0, "root");
    for (const char* folder : {"proc", "dev", "srv"}) fs::create_directories(root_ / folder);
    fs::copy(tree / "lib64", root_ / "lib64", fs::copy_options::recursive);
    fs::copy(kBuild + "/portable/programs/leaks", root_ / "srv");
    fs::rename(folder_, root_ / "seep");
  }

  // With what is before the command added to its environment.
  Result RunThere(const std::string& variables, const Words& command) const {
    const std::string script =
        R"(mount -t proc none "$0/proc" && mount --rbind /dev "$0/dev" && )" + variables +
        R"( exec chroot "$0" "$@")";
    return test::Run(Words{"unshare", "--mount", "sh", "-c", script, root_} + command,
                     {.before_exec = ForgetNewerSystemCalls});
  }

  const fs::path root_ = scratch_ / "root";
  const std::string site_ = SiteAt("LeakHeaders", "tests/programs/leaks.cc");
};

TEST_F(OldServer, RecordsAndReportsByItself) {
  const Result run =
      RunThere("", {"/seep/bin/seep", "run", "-o", "/run.seep", "/srv/leaks", "malloc"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr(site_));
  const Json report =
      Json::parse(RunThere("", {"/seep/bin/seep", "report", "/run.seep", "-f", "json"}).out);
  ExpectLeak(report, site_);
  ExpectExplained(report);
  EXPECT_THAT(report["warnings"], IsEmpty());
}

TEST_F(OldServer, SaysThatItsKernelCannotAttach) {
  const Process service({Program("leaks"), "for_ever"});
  const Result result = RunThere("", {"/seep/bin/seep", "attach", std::to_string(service.pid())});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("too old to attach"));
}

TEST_F(OldServer, WhatItRecordsIsReadElsewhereButNeverWithAnotherBuild) {
  const Result run =
      RunThere("LD_PRELOAD=/seep/lib/libseep.so SEEP_OUTPUT=/run.seep", {"/srv/leaks", "malloc"});
  ASSERT_EQ(run.status, 0) << run.err;
  fs::rename(root_ / "run.seep", recording());
  ExpectLeak(Report(), "leaks+0x");
  ExpectLeak(Report({"--sysroot", root_}), site_);

  const std::string notes = Do({"readelf", "-n", root_ / "srv/leaks"});
  const std::string id = *Matches(notes, R"(Build ID: (\w+))").begin();
  const fs::path debug = scratch_ / ("debug/.build-id/" + id.substr(0, 2));
  fs::create_directories(debug);
  Do({"objcopy", "--only-keep-debug", root_ / "srv/leaks", debug / (id.substr(2) + ".debug")});
  fs::copy(Program("leaks"), root_ / "srv", fs::copy_options::overwrite_existing);
  const Json mismatched = Report({"--sysroot", root_});
  ExpectLeak(mismatched, "leaks+0x");
  EXPECT_THAT(mismatched["warnings"].dump(), HasSubstr("has changed since the recording"));
  ExpectLeak(Report({"--debug-dir", scratch_ / "debug"}), site_);
}

}  // namespace
}  // namespace seep::test
