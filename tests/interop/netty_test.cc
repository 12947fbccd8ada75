// A buffer from one of Netty's pools is charged to the line that took it.
#include "tests/jvm/jdks.h"
#include "tests/support/attaching.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPooled = "io.netty.buffer.PooledByteBufAllocator";
constexpr const char* kAdaptive = "io.netty.buffer.AdaptiveByteBufAllocator";
constexpr const char* kBuffersSource = "tests/programs/java/Buffers.java";
constexpr const char* kNetty41 =
    "/usr/share/java/netty-buffer.jar:/usr/share/java/netty-common.jar:"
    "/usr/share/java/jctools-core.jar";

// .ci/run sets it to the class path of that release.
std::string Netty42() {
  const char* path = std::getenv("SEEP_TEST_NETTY_42");
  return path != nullptr ? path : "";
}

class Netty : public WithService<OnJdk> {
 protected:
  Netty() { UseManualClock(); }

  void SetUp() override {
    SKIP_UNLESS(GetParam().release != 0, "a JDK");
    SKIP_UNLESS(fs::exists("/usr/share/java/netty-buffer.jar"), "libnetty-java");
    SKIP_UNLESS(!Netty42().empty(), "Netty 4.2 in SEEP_TEST_NETTY_42");
    const Result compiled = Execute(
        {kJdk + "/bin/javac", "-J-XX:TieredStopAtLevel=1", "-g", "-source", "8", "-target", "8",
         "-cp", std::string(kNetty41) + ":" + kClasses, "-d", ".", kSource + "/" + kBuffersSource});
    ASSERT_EQ(compiled.status, 0) << compiled.err;
  }

  static Words Command(const std::string& netty, const Words& arguments) {
    return Words{GetParam().Tool("java"), "-Xbatch", "-XX:TieredStopAtLevel=1",     "-Xmn256m",
                 "-Xcheck:jni",           "-cp",     netty + ":" + kClasses + ":.", "Buffers"} +
           arguments;
  }

  void ExpectUnreleased() const {
    const Json report = Report();
    ExpectLeak(report, SiteAt("Buffers.leakEncode", kBuffersSource));
    EXPECT_EQ(report["verdict"], "leak");
    const Json& suspect = report["suspects"].at(0);
    EXPECT_EQ(suspect["unit"], "buffer");
    EXPECT_THAT(suspect["remedy"].dump(), HasSubstr("release()"));
    EXPECT_THAT(suspect["notes"].dump(), HasSubstr("They pin at least"));
    EXPECT_THAT(suspect["stack"].dump(), Not(HasSubstr("Seep")));
    EXPECT_THAT(report["warning_keys"], Not(testing::Contains("blind_spot")));
  }
};

using NettyOnNewestJdk = Netty;

TEST_P(Netty, ABufferThatIsNeverReleasedIsChargedToItsLine) {
  for (const auto& [netty, pool, mode] :
       {std::tuple<std::string, std::string, std::string>(kNetty41, kPooled, "leak"),
        {Netty42(), kPooled, "leak"},
        {Netty42(), kAdaptive, "rare"}}) {
    SCOPED_TRACE(netty);
    SCOPED_TRACE(pool);
    // JDK 8 warns of its own calls, with seep or without.
    const Words command = Command(netty, {pool, mode});
    if (const std::string out = Record(command).out; out.find("JNI") != std::string::npos) {
      EXPECT_EQ(out, Execute(command).out);
    }
    ExpectUnreleased();
  }
}

// Whether the collector frees them depends on the JDK, which decides how Netty allocates a chunk.
TEST_P(NettyOnNewestJdk, UnreleasedBuffersCountEvenIfTheCollectorFreesTheirChunks) {
  Record(Command(Netty42(), {kAdaptive, "leak"}));
  const Json report = Report();
  ExpectLeak(report, "Buffers.leakEncode");
  EXPECT_EQ(report["verdict"], "leak");
}

TEST_P(NettyOnNewestJdk, BuffersThatAreReleasedAreClearedAndACacheIsNoLeak) {
  Record(Command(Netty42(), {kAdaptive, "none"}));
  EXPECT_EQ(Report()["verdict"], "none") << Report().dump(1);
  Record(Command(kNetty41, {kPooled, "cache"}));
  const Json report = Report();
  ExpectLeak(report, "Buffers.leakEncode");
  EXPECT_EQ(report["verdict"], "undecided");
  EXPECT_NEAR(report["memory"]["parts"]["pools_in_use"].get<double>(), kLeakBytes, kLeakBytes / 8);
}

// The name has the length of Netty's own, so that its classes can be relocated byte by byte.
TEST_P(NettyOnNewestJdk, AShadedOneIsSeen) {
  const Result shaded = Execute({"python3", "-c", R"(
import sys, zipfile
moved = lambda text: text.replace(b"io/netty", b"my/shade").replace(b"io.netty", b"my.shade")
with zipfile.ZipFile("shaded.jar", "w") as out:
    for jar in map(zipfile.ZipFile, sys.argv[1].split(":")):
        for name in jar.namelist():
            if name.startswith("io/"): out.writestr(moved(name.encode()).decode(), moved(jar.read(name)))
    out.writestr("Buffers.class", moved(open("Buffers.class", "rb").read())))",
                                 Netty42()});
  ASSERT_EQ(shaded.status, 0) << shaded.err;
  Record(Command("shaded.jar", {"my.shade.buffer.PooledByteBufAllocator", "leak"}));
  ExpectUnreleased();
}

// The program does not go on to its next round until seep's calls have been turned off.
TEST_P(Netty, EachAttachInstrumentsThePoolAndEachDetachRestoresIt) {
  StartService(Command(kNetty41, {kPooled, "leak", "when_told"}));
  for (int round = 0; round < 2; ++round) {
    AwaitPause(*service_, pauses_);
    AttachWhileServing();
    ExpectUnreleased();
    Serve();
  }
  ExpectUnharmed(128 + SIGTERM);
}

ON_JDKS_FROM(8, Netty);
ON_JDKS_FROM(FindJdks().back().release, NettyOnNewestJdk);

}  // namespace
}  // namespace seep::test
