// Real Java libraries from Debian.
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

const std::string kJars =
    "/usr/share/java/netty-buffer.jar:/usr/share/java/netty-common.jar:/usr/share/java/"
    "jctools-core.jar:"
    "/usr/share/java/zstd-jni.jar:/usr/share/java/sqlite-jdbc.jar";

class JavaLibraries : public Profiling {
 protected:
  void SetUp() override { SKIP_UNLESS(!kJdk.empty(), "a JDK"); }

  void ExpectLeakAt(const std::string& mode, const std::string& method, const std::string& remedy) {
    for (const char* jar : {"netty-buffer.jar", "zstd-jni.jar", "sqlite-jdbc.jar"}) {
      SKIP_UNLESS(fs::exists(fs::path("/usr/share/java") / jar), jar);
    }
    const std::string source = "tests/programs/java/Libraries.java";
    const std::string class_path = kJars + ":" + kClasses + ":.";
    const Result compiled =
        Execute({kJdk + "/bin/javac", "-cp", class_path, "-d", ".", kSource + "/" + source});
    ASSERT_EQ(compiled.status, 0) << compiled.err;
    environment_["LD_PRELOAD"] = kJavaClock;
    Record({kJdk + "/bin/java", "-Xbatch", "-cp", class_path, "Libraries", mode});
    const Json report = Report();
    ASSERT_EQ(report["suspects"].size(), 1) << report.dump(1);
    EXPECT_EQ(report["suspects"][0]["site"], SiteAt("Libraries." + method, source));
    EXPECT_THAT(report["suspects"][0]["remedy"].dump(), HasSubstr(remedy));
  }
};

TEST_F(JavaLibraries, NettyBuffers) { ExpectLeakAt("netty", "leakBuffer", "release()"); }

TEST_F(JavaLibraries, ZstdStreams) { ExpectLeakAt("zstd", "leakCompressor", "close()"); }

TEST_F(JavaLibraries, SqliteStatements) { ExpectLeakAt("sqlite", "leakStatement", "close()"); }

}  // namespace
}  // namespace seep::test
