// Mixed stacks are whole, and say what Java's own stack traces say.
#include <fmt/core.h>

#include <sstream>

#include "report/model/frames.h"
#include "report/read/recording/recording_reader.h"
#include "tests/jvm/jdks.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using Totals = std::map<std::string, int64_t>;

class JavaStacks : public OnJdk {
 protected:
  // In the form that Oracle.java prints: the Java frames from `method` outwards, where that method
  // called Unsafe.
  Totals AllocatedFrom(const std::string& method) const {
    const Profile profile = ReadRecording(recording()).profile;
    const Frames frames(profile);
    Totals totals;
    for (const Series& series : profile.series) {
      std::string text;
      bool through_unsafe = false;
      const Frame* callee = nullptr;
      for (const Frame* frame : frames.StackOf(series)) {
        const bool is_unsafe = frame->function.find("Unsafe.allocateMemory") != std::string::npos;
        // The JVM also allocates for itself there, as when it links the call.
        if (is_unsafe && callee->kind == FrameKind::kNative) {
          through_unsafe = callee->function.starts_with("Unsafe_AllocateMemory") ||
                           callee->function == "os::malloc";
        }
        callee = frame;
        const bool counts = frame->kind == FrameKind::kJava || frame->kind == FrameKind::kGap;
        if (counts && !is_unsafe) {
          text += fmt::format("{}@{}:{};", frame->function, frame->file, frame->line);
        }
      }
      if (through_unsafe && text.starts_with(method)) {
        totals[text] += static_cast<int64_t>(series.points.back().allocated.value);
      }
    }
    return totals;
  }

  void CompareWithJava(const Words& options) const {
    std::istringstream lines(RecordExactly(Java(options, {"Oracle", Natives()})).out);
    Totals expected;
    for (std::string stack; lines >> stack;) lines >> expected[stack];
    ASSERT_GE(expected.size(), 15);
    EXPECT_THAT(AllocatedFrom("Oracle.probe"), testing::ContainerEq(expected));
  }

  void ExpectNearlyAllComplete() const {
    EXPECT_GE(Report()["stacks"]["complete_java_share"], 0.995);
  }

  // The log proves which compiler's code was on the stack.
  void CompareCompiled(const Words& options, const std::string& compiler) const {
    CompareWithJava(options + Words{"-Xbatch", "-XX:CompileThresholdScaling=0.1",
                                    "-XX:+IgnoreUnrecognizedVMOptions",
                                    "-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation",
                                    "-XX:LogFile=jit.log"});
    ExpectNearlyAllComplete();
    EXPECT_THAT(ReadFile(scratch_ / "jit.log"),
                ContainsRegex("<nmethod [^>]*compiler='" + compiler +
                              "'[^>]*method='Oracle (probe|recurse)"));
  }
};

TEST_P(JavaStacks, MatchJavasWhenInterpreted) {
  CompareWithJava({"-Xint"});
  ExpectNearlyAllComplete();
}

TEST_P(JavaStacks, MatchJavasWhenCompiledByC1) {
  CompareCompiled({"-XX:TieredStopAtLevel=1"}, "[Cc]1");
}

TEST_P(JavaStacks, MatchJavasWhenCompiledByC2) {
  CompareCompiled({"-XX:-TieredCompilation", "-XX:CompileThreshold=1000"}, "[Cc]2");
}

TEST_P(JavaStacks, MatchJavasInATinyCodeCache) {
  CompareWithJava(
      {"-XX:ReservedCodeCacheSize=3m", "-XX:-PrintWarnings", "-XX:+DisplayVMOutputToStderr"});
}

TEST_P(JavaStacks, MatchJavasWithEveryCollector) {
  const Words collectors = Collectors();
  ASSERT_GE(collectors.size(), 3);
  for (const std::string& collector : collectors) {
    SCOPED_TRACE(collector);
    CompareWithJava(
        {"-XX:+UnlockExperimentalVMOptions", collector, "-XX:+DisplayVMOutputToStderr"});
  }
}

TEST_P(JavaStacks, HaveTheNativeFramesBetweenJavaOnes) {
  RecordExactly(Java({}, {"Leaks", "callback", Natives()}));
  const Totals stacks = StacksThrough("Leaks.keepBlock;sun.misc.Unsafe.allocateMemory");
  ASSERT_FALSE(stacks.empty());
  EXPECT_THAT(stacks.begin()->first,
              ContainsRegex("^[^[]*;Leaks.main;Natives.callBack;Java_Natives_callBack;RunCallback;["
                            "^[]*;Leaks.keepBlock;"));
  EXPECT_THAT(StacksThrough("java.lang.ClassLoader.defineClass1"), Not(IsEmpty()));
}

TEST_P(JavaStacks, ReachTheProgramThatEmbedsTheJvm) {
  environment_["LD_LIBRARY_PATH"] = GetParam().LibjvmFolder();
  RecordExactly({Program("embedded_jvm"), kClasses});
  const Totals stacks = StacksThrough("Leaks.keepBlock;sun.misc.Unsafe.allocateMemory");
  ASSERT_FALSE(stacks.empty());
  EXPECT_THAT(stacks.begin()->first,
              ContainsRegex("^_start;.*;main;CallJava;[^[]*;Leaks.keepBlock;"));
}

TEST_P(JavaStacks, KeepTheNamesOfUnloadedClasses) {
  const Result result = RecordExactly(Java({"-verbose:class"}, {"Leaks", "plugins"}));
  EXPECT_THAT(result.out, ContainsRegex("[Uu]nloading class Classes.Plugin0005"));
  for (int number = 1; number <= 20; ++number) {
    const Totals totals =
        AllocatedFrom(fmt::format("Classes$Plugin{:04}.accept@Classes.java:", number));
    ASSERT_EQ(totals.size(), 1) << number;
    EXPECT_NEAR(totals.begin()->second, 1000 + number + 3.5, 3.5);  // Unsafe rounds up to words
  }
}

TEST_P(JavaStacks, StayRightThroughRedefinition) {
  RecordExactly(Java({RedefiningAgent()}, {"Redefine"}));
  const std::string site = SiteAt("run", "tests/programs/java/Redefine.java");
  const std::string line = site.substr(site.find(':'), site.size() - site.find(':') - 1);
  const Totals totals = AllocatedFrom("Redefine$Target.run@");
  std::map<int64_t, std::string> stacks;
  for (const auto& [stack, bytes] : totals) stacks[bytes] = stack;
  // Up to JDK 11 the JVM keeps no source file for an old version.
  EXPECT_THAT(stacks[1000],
              ContainsRegex("^Redefine.Target.run@(Redefine.java)?" + line + ";Redefine.main@"));
  EXPECT_THAT(stacks[2000], HasSubstr("run@Replaced.java" + line + ";Redefine.main@"));
}

TEST_P(JavaStacks, HaveNoFalseNamesInAStrippedJvm) {
  const std::string folder =
      scratch_ / "jdk" + GetParam().LibjvmFolder().substr(GetParam().home.size());
  ASSERT_EQ(Execute({"cp", "-rs", fs::canonical(GetParam().home), "jdk"}).status, 0);
  fs::remove(folder + "/libjvm.so");
  ASSERT_EQ(Execute({"objcopy", "--strip-all", "-R", ".gnu_debuglink", "-R", ".note.gnu.build-id",
                     GetParam().LibjvmFolder() + "/libjvm.so", folder + "/libjvm.so"})
                .status,
            0);
  environment_["LD_LIBRARY_PATH"] = folder;
  RecordExactly({Program("embedded_jvm"), kClasses});
  const Totals stacks = StacksThrough("Leaks.keepBlock;sun.misc.Unsafe.allocateMemory");
  ASSERT_FALSE(stacks.empty());
  EXPECT_THAT(stacks.begin()->first,
              ContainsRegex("allocateMemory0?(;libjvm.so.0x[0-9a-f]+)+;malloc$"));
}

TEST_P(JavaStacks, ComeFromTheFallbackWhenItIsForced) {
  environment_["SEEP_JVM_FALLBACK"] = "1";
  UseManualClock();
  Record(PacedJava({}, {"Leaks", "jni", Natives()}));
  const Json report = Report();
  ExpectLeak(report, SiteAt("Leaks.leakRecord", "tests/programs/java/Leaks.java"));
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("fallback"));
}

TEST_P(JavaStacks, TheAgentMakesNoNoise) {
  const Words command = Java({"-Xcheck:jni"}, {"Leaks", "plugins"});
  const Result plain = Execute(command);
  environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}};
  const Result profiled = Execute(command);
  EXPECT_EQ(profiled.status, 0);
  EXPECT_EQ(profiled.out + profiled.err, plain.out + plain.err);
  EXPECT_THAT(Report()["process"]["runtime"].get<std::string>(), HasSubstr("VM"));
}

TEST_P(JavaStacks, TheAgentLoadsByAgentpathWithOrWithoutPreload) {
  const Words command = Java({"-agentpath:" + kAgent}, {"Leaks", "callback", Natives()});
  RecordExactly(command);
  const Totals preloaded = AllocatedFrom("Leaks.keepBlock");
  EXPECT_EQ(preloaded.size(), 1);

  fs::remove(recording());
  // The adaptive interval would go by how busy the machine is.
  environment_ = {{"SEEP_OUTPUT", recording()}, {"SEEP_INTERVAL", "64k"}};
  const Result result = Execute(Java({"-agentpath:" + kAgent}, {"Leaks", "jni", Natives()}));
  EXPECT_THAT(result.out + result.err, IsEmpty());
  ExpectLeak(Report(), "Leaks.leakRecord");
}

ON_JDKS_FROM(8, JavaStacks);

using ModernJava = OnJdk;

TEST_P(ModernJava, ForeignCallsAndVirtualThreadsHaveTheirFrames) {
  constexpr int64_t kEach = 20000 * int64_t{1000};
  const Words preview =
      GetParam().release == 21 ? Words{"--enable-preview", "--source", "21"} : Words{};
  const Result compiled = Execute(Words{GetParam().Tool("javac"), "-d", "."} + preview +
                                  Words{kSource + "/tests/programs/java/Modern.java"});
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  RecordExactly(Java({"--enable-preview", "-cp", "."}, {"Modern"}));

  // Linking and compiling these methods leaves a little of the JVM's own memory under them.
  const auto blocks = [&](const std::string& pattern) {
    int64_t bytes = 0;
    for (const auto& [stack, size] : StacksThrough("")) {
      bytes += testing::Value(stack, ContainsRegex(pattern)) ? size : 0;
    }
    return bytes;
  };
  EXPECT_EQ(blocks("^[^[]*;Modern.main;Modern.keepByDowncall;Modern.allocate;malloc$"), kEach);
  EXPECT_EQ(blocks("^[^[]*;Modern.main;Modern.keepByCriticalCall;malloc$"), kEach);
  EXPECT_EQ(blocks("^[^[]*;Modern.main;Modern.keepInArena;.*Unsafe.allocateMemory0;(Unsafe_"
                   "AllocateMemory0;)?(os::malloc;)*malloc$"),
            kEach);
  EXPECT_EQ(
      blocks("^[^[]*;Modern.main;Modern.sortTwo;.*;Modern.keepInUpcall;Modern.allocate;malloc$"),
      kEach);
  EXPECT_EQ(
      blocks("^java.lang.VirtualThread.run;.*;Modern.keepBeforeYield;Modern.allocate;malloc$"),
      kEach);
  EXPECT_EQ(blocks("^java.lang.VirtualThread.run;.*Modern.keepAfterYield;Modern.allocate;malloc$"),
            kEach);
}

ON_JDKS_FROM(21, ModernJava);

}  // namespace
}  // namespace seep::test
