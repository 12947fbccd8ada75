// Each way to install gives a seep that does its job, far from the checkout.
#include <fmt/core.h>
#include <unistd.h>

#include <regex>

#include "tests/package/packages.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class Installing : public WithPackage {
 protected:
  void SetUp() override {
    SKIP_UNLESS(!kJdk.empty(), "a JDK");
    fs::permissions(scratch_.path(), fs::perms::all);
  }

  void ExpectWorking(const std::string& prefix) {
    Do({"cp", Program("leaks"), kBuild + "/examples/Replies.class",
        kBuild + "/examples/Replies$Session.class", "."});
    ExpectLeaksFound({prefix + "/bin/seep"}, "own");
    if (geteuid() == 0) {
      ExpectLeaksFound(
          {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", prefix + "/bin/seep"},
          "nobody");
    }
    ExpectApiUsable(prefix);
    EXPECT_THAT(Do({"man", "-M", prefix + "/share/man", "seep"}), HasSubstr("seep attach"));
    for (const char* file : {"bash-completion/completions/seep", "zsh/vendor-completions/_seep",
                             "doc/seep/docs/install.md"}) {
      EXPECT_TRUE(fs::exists(prefix + "/share/" + file)) << file;
    }
  }

 private:
  void ExpectLeaksFound(const Words& seep, const std::string& name) const {
    const auto report_on = [&](const Words& command) {
      Do(seep + Words{"run", "-o", name + ".seep", "--"} + command);
      Do(seep + Words{"report", name + ".seep", "-o", name + ".html"});
      return Json::parse(Do(seep + Words{"report", name + ".seep", "-f", "json"}));
    };
    ExpectLeak(report_on({"./leaks", "malloc"}), SiteAt("LeakHeaders", "tests/programs/leaks.cc"));
    const Json java = report_on({kJdk + "/bin/java", "-cp", ".", "Replies"});
    ASSERT_EQ(java["suspects"].size(), 1) << java.dump(1);
    EXPECT_EQ(java["suspects"][0]["site"], "Replies$Session.<init> (Replies.java:11)");
  }

  void ExpectApiUsable(const std::string& prefix) {
    WriteFile(scratch_ / "user.c", R"(#include <seep.h>
      int main(int count, char** words) { return seep_start(words[1]) || seep_stop(); })");
    WriteFile(scratch_ / "CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
      project(user C)
      find_package(seep 0.1 REQUIRED)
      add_executable(by_cmake user.c)
      target_link_libraries(by_cmake seep::seep))");
    Do({kCmake, "-S", ".", "-B", "user", "-DCMAKE_PREFIX_PATH=" + prefix});
    Do({kCmake, "--build", "user"});
    environment_["PKG_CONFIG_PATH"] = prefix + "/lib/pkgconfig";
    Do({"sh", "-c", "cc user.c -o user/by_pkg_config $(pkg-config --cflags --libs seep)"});
    for (const std::string program : {"user/by_cmake", "user/by_pkg_config"}) {
      Do({program, program + ".seep"});
      EXPECT_EQ(ReportOn(scratch_ / (program + ".seep"))["verdict"], "too_short");
    }
  }
};

TEST_F(Installing, FromTheDebianPackage) {
  SKIP_UNLESS(IsInstalled("dpkg-shlibdeps") && IsInstalled("man"), "dpkg-dev and man");
  Do({"sh", "-c", R"(umask 077 && cpack --config "$0")", kBuild + "/CPackConfig.cmake"});
  const std::string package = "seep_" SEEP_VERSION "_amd64.deb";
  // Into a folder, but against this machine's list of packages.
  fs::create_directories(scratch_ / "root/var/lib/dpkg/updates");
  fs::copy("/var/lib/dpkg/status", scratch_ / "root/var/lib/dpkg");
  // The package's scripts only call ldconfig, which would rewrite this machine's cache.
  fs::create_symlink("/bin/true", scratch_ / "ldconfig");
  environment_["PATH"] = scratch_.path().string() + ":" + std::getenv("PATH");
  const Words dpkg = {"dpkg",
                      "--force-script-chrootless",
                      "--root=" + scratch_ / "root",
                      "--log=/dev/null",
                      "--force-not-root",
                      "--force-bad-path",
                      "--no-triggers"};
  Do(dpkg + Words{"--install", package});
  ExpectWorking(scratch_ / "root/usr");

  const std::string depends = " " + Do({"dpkg-deb", "--field", package, "Depends"});
  const std::string linked = Do({"readelf", "-d", "root/usr/bin/seep", "root/usr/lib/libseep.so"});
  const std::regex needed(R"(Shared library: \[(.*)\])");
  ASSERT_TRUE(std::regex_search(linked, needed));
  for (std::sregex_iterator each(linked.begin(), linked.end(), needed), end; each != end; ++each) {
    const std::string owner = Do({"dpkg", "--search", "*/x86_64-linux-gnu/" + each->str(1)});
    EXPECT_THAT(depends, HasSubstr(fmt::format(" {} (", owner.substr(0, owner.find(':')))));
  }
  Do(dpkg + Words{"--purge", "seep"});
  EXPECT_FALSE(fs::exists(scratch_ / "root/usr/bin/seep"));
}

TEST_F(Installing, FromTheTarball) {
  SKIP_UNLESS(fs::exists(kTarball) && IsInstalled("man"), "report/package/portable and man");
  ExpectWorking(UnpackTarball());
}

TEST_F(Installing, FromAClone) {
  SKIP_UNLESS(fs::exists(kSource + "/.git") && IsInstalled("man"), "a git checkout and man");
  Do({"git", "clone", "--quiet", "file://" + kSource, "clone"});
  environment_["CCACHE_BASEDIR"] = scratch_ / "clone";  // for where ccache is in use
  Do({kCmake, "-S", "clone", "-B", "clone/build", "-DBUILD_TESTING=OFF"});
  Do({"sh", "-c", R"sh("$0" --build clone/build --parallel "$(nproc)")sh", kCmake});
  Do({kCmake, "--install", "clone/build", "--prefix", "local"});
  fs::remove_all(scratch_ / "clone");
  ExpectWorking(scratch_ / "local");
}

}  // namespace
}  // namespace seep::test
