// Real programs from Debian.
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

class Programs : public Profiling {
 protected:
  Json RedisWithKeys(const std::string& keys) const {
    const Words server = {"redis-server", "--port", "0", "--unixsocket",
                          "redis.sock",   "--save", ""};
    Process redis(Words{kSeep, "run", "-o", recording(), "--"} + server, {scratch_.path()});
    WaitUntil([&] { return Execute({"redis-cli", "-s", "redis.sock", "ping"}).out == "PONG\n"; });
    // By the clock, so that a fast machine too gives a run long enough to judge.
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    for (int round = 0; std::chrono::steady_clock::now() < end; ++round) {
      const std::string key = (keys == "same" ? "key" : std::to_string(round)) + ":__rand_int__";
      Execute({"redis-benchmark", "-s", "redis.sock", "-n", "10000", "-r", "10000", "-q", "set",
               key, std::string(200, 'x')});
    }
    Execute({"redis-cli", "-s", "redis.sock", "shutdown", "nosave"});
    EXPECT_EQ(redis.Wait().status, 0);
    ExpectExplained(Report());
    return Report();
  }

  void ExpectSameOutput(const Words& command) const {
    EXPECT_EQ(RecordExactly(command).out, Execute(command).out);
  }
};

TEST_F(Programs, RedisWithEverNewKeysGrows) {
  SKIP_UNLESS(IsInstalled("redis-server"), "redis-server");
  const Json report = RedisWithKeys("new");
  EXPECT_THAT(report["suspects"].at(0)["stack"].dump(), HasSubstr("sdsnewlen"));
  EXPECT_THAT(report["process"]["allocator"].dump(), HasSubstr("jemalloc"));
}

TEST_F(Programs, RedisWithTheSameKeysDoesNot) {
  SKIP_UNLESS(IsInstalled("redis-server"), "redis-server");
  EXPECT_EQ(RedisWithKeys("same")["verdict"], "none");
}

TEST_F(Programs, SqliteGivesTheSameAnswersAndWholeStacks) {
  SKIP_UNLESS(IsInstalled("sqlite3"), "sqlite3");
  ExpectSameOutput(
      {"sqlite3", ":memory:", ".read '" + kSource + "/tests/bench/workloads/orders.sql'"});
  EXPECT_GT(BytesThrough("sqlite3_step", "peak"), 20 << 20);
  EXPECT_EQ(Report()["stacks"]["complete_share"], 1);
}

TEST_F(Programs, PythonWithWorkersLeaksCompressors) {
  SKIP_UNLESS(IsInstalled("/usr/bin/python3"), "python3");
  const Result result = Record({"/usr/bin/python3", "-c", R"(
import multiprocessing, time, zlib
with multiprocessing.Pool(2) as pool:
    print(sum(pool.map(abs, range(100))))
kept = []
for _ in range(300):
    kept.append(zlib.compressobj())
    time.sleep(0.01)
)"});
  EXPECT_EQ(result.out, "4950\n");
  const Json report = Report();
  ExpectLeak(report, "", 300 * (5952 + 4 * 65536));
  EXPECT_THAT(report["suspects"][0]["stack"].dump(), HasSubstr("deflateInit2_"));
}

TEST_F(Programs, JavacRaisesNoAlarm) {
  SKIP_UNLESS(!kJdk.empty(), "a JDK");
  std::string source = "import java.util.*; import java.util.stream.*; class Big {";
  for (int i = 0; i < 2500; ++i) {
    source +=
        "Object m" + std::to_string(i) +
        "(List<String> l) { return l.stream().map(s -> s + 1).collect(Collectors.toList()); }\n";
  }
  WriteFile(scratch_ / "Big.java", source + "}");
  Record({kJdk + "/bin/javac", "Big.java"});
  const Json report = Report();
  EXPECT_NE(report["verdict"], "too_short");
  ExpectNoSuspect(report);
  EXPECT_THAT(StacksThrough("com.sun.tools.javac.main.JavaCompiler.compile", "allocated"),
              Not(IsEmpty()));
}

}  // namespace
}  // namespace seep::test
