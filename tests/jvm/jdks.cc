#include "tests/jvm/jdks.h"

#include <cstdlib>
#include <sstream>

namespace seep::test {
namespace {

namespace fs = std::filesystem;

// Not every build has a "release" file.
int ReleaseOf(const fs::path& home) {
  constexpr std::string_view kKey = "#define JVM_CLASSFILE_MAJOR_VERSION ";
  constexpr int kVersionOfReleaseZero = 44;
  const std::string text = ReadFile(home / "include/classfile_constants.h");
  const size_t at = text.find(kKey);
  if (at == std::string::npos || !fs::exists(home / "bin/javac")) return 0;
  return std::stoi(text.substr(at + kKey.size())) - kVersionOfReleaseZero;
}

std::vector<Jdk> Search() {
  if (kJdk.empty()) return {};
  std::vector<fs::path> homes{kJdk};
  const char* variable = std::getenv("SEEP_TEST_JDKS");
  std::istringstream listed(variable != nullptr ? variable : "");
  for (std::string home; std::getline(listed, home, ':');) {
    homes.insert(homes.end(), {home + "/lib/jvm", home});
  }
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator("/usr/lib/jvm", absent)) homes.push_back(entry);

  std::map<int, Jdk> by_release;
  for (const fs::path& home : homes) {
    if (const int release = ReleaseOf(home)) by_release.try_emplace(release, Jdk{release, home});
  }
  std::vector<Jdk> jdks;
  jdks.reserve(by_release.size());
  for (const auto& [release, jdk] : by_release) jdks.push_back(jdk);
  return jdks;
}

}  // namespace

std::string Jdk::LibjvmFolder() const {
  return home + (release == 8 ? "/jre/lib/amd64/server" : "/lib/server");
}

std::ostream& operator<<(std::ostream& out, const Jdk& jdk) { return out << "jdk" << jdk.release; }

const std::vector<Jdk>& FindJdks() {
  static const std::vector<Jdk> kJdks = Search();
  return kJdks;
}

std::vector<Jdk> JdksFrom(int release) {
  std::vector<Jdk> jdks = FindJdks();
  std::erase_if(jdks, [release](const Jdk& jdk) { return jdk.release < release; });
  return jdks.empty() ? std::vector<Jdk>(1) : jdks;
}

Words OnJdk::Java(const Words& options, const Words& program) {
  Words command = {GetParam().Tool("java"), "-Xmx256m", "-cp", kClasses};
  // Or they print warnings of their own.
  if (GetParam().release >= 21) command.emplace_back("--enable-native-access=ALL-UNNAMED");
  if (GetParam().release >= 24) command.emplace_back("--sun-misc-unsafe-memory-access=allow");
  return command + options + program;
}

std::string OnJdk::RedefiningAgent() const {
  WriteFile(scratch_ / "manifest", "Premain-Class: Redefine\nCan-Redefine-Classes: true\n");
  EXPECT_EQ(Execute({GetParam().Tool("jar"), "cfm", "agent.jar", "manifest"}).status, 0);
  return "-javaagent:" + scratch_ / "agent.jar";
}

Words OnJdk::Collectors() {
  Words flags;
  for (const std::string name : {"G1", "Parallel", "Serial", "Z", "Shenandoah"}) {
    const std::string flag = "-XX:+Use" + name + "GC";
    if (test::Run(Java({"-XX:+UnlockExperimentalVMOptions", flag}, {"-version"})).status == 0) {
      flags.push_back(flag);
    }
  }
  return flags;
}

}  // namespace seep::test
