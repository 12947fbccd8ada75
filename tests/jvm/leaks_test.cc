// One command names the Java line that leaks.
#include "tests/jvm/jdks.h"
#include "tests/support/events.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

// zlib's state and buffers, for each of 125 Deflaters.
constexpr double kDeflaterBytes = 125 * (5952 + 4 * 65536);

class JavaLeaks : public OnJdk {
 protected:
  JavaLeaks() { UseManualClock(); }

  Json Leak(const Words& arguments, const Words& options = {}) const {
    Record(PacedJava(options, Words{"Leaks"} + arguments));
    return Report();
  }
  static std::string Line(const std::string& method) {
    return SiteAt("Leaks." + method, "tests/programs/java/Leaks.java");
  }
  static std::string Suspect(const Json& report, const std::string& field) {
    return report["suspects"].at(0)[field].dump();
  }
};

TEST_P(JavaLeaks, UnsafeInAnInlinedMethod) {
  const Json report = Leak({"unsafe"});
  ExpectLeak(report, Line("leakEntry"));
  EXPECT_THAT(Suspect(report, "threads"), HasSubstr("\"a-thread-with-a-long-name-7\""));
  EXPECT_GE(report["stacks"]["complete_java_share"], 0.995);
}

TEST_P(JavaLeaks, KeptBuffersBesideDroppedOnes) {
  Record(PacedJava({}, {"Leaks", "buffers"}), {"--references"});
  const Json report = Report();
  ExpectLeak(report, Line("leakBuffer"));
  EXPECT_THAT(Suspect(report, "remedy"), HasSubstr("direct buffer"));
  EXPECT_GT(ShareHeldBy(report["suspects"].at(0), "java_heap"), 0.95);
  EXPECT_THAT(Suspect(report, "notes"), HasSubstr("kept growing through"));
}

TEST_P(JavaLeaks, GarbageThatIsCollectedIsNone) { ExpectNoSuspect(Leak({"garbage"})); }

TEST_P(JavaLeaks, GarbageThatAwaitsACollectionSaysSo) {
  const Json report = Leak({"garbage"}, {"-XX:+DisableExplicitGC", "-Xms256m"});
  EXPECT_THAT(Suspect(report, "notes"), HasSubstr("No garbage collection has run"));
}

TEST_P(JavaLeaks, GarbagePassesTheGateSinceThatAsksForCollections) {
  UseRealClock();  // the thread that asks for them goes by it
  Record(PacedJava({"-XX:+DisableExplicitGC", "-Xms256m"}, {"Leaks", "garbage"}),
         {"--fail-on-leak"});
  ExpectNoSuspect(Report());
}

TEST_P(JavaLeaks, GarbageInTheOldGenerationSaysSoUntilAFullCollection) {
  const Words options = {"-XX:+UseSerialGC", "-Xms256m", "-Xmn8m", "-XX:MaxTenuringThreshold=0"};
  EXPECT_THAT(Suspect(Leak({"tenured"}, options), "notes"), HasSubstr("none was a full one"));
  ExpectNoSuspect(Leak({"tenured_then_collected"}, options));
}

TEST_P(JavaLeaks, DeflatersThatAreNeverEnded) {
  const Json report = Leak({"deflater"});
  ExpectLeak(report, Line("leakDeflater"), kDeflaterBytes);
  EXPECT_THAT(Suspect(report, "remedy"), HasSubstr("end()"));
}

TEST_P(JavaLeaks, StreamsThatAreNeverClosed) {
  const Json report = Leak({"stream"});
  ExpectLeak(report, Line("leakStream"), kDeflaterBytes);
  EXPECT_THAT(Suspect(report, "remedy"), HasSubstr("GZIP"));
  EXPECT_EQ(Suspect(report, "unit"), "\"stream\"");
  EXPECT_NEAR(report["suspects"][0]["count"].get<double>(), 125, 15);
}

TEST_P(JavaLeaks, TheErrorPathOfAJniLibraryThatWasDeleted) {
  fs::copy_file(Natives(), scratch_ / "libunpacked.so");
  ExpectLeak(Leak({"jni", scratch_ / "libunpacked.so", "delete"}), Line("leakRecord"));
  EXPECT_THAT(StacksThrough("Leaks.leakRecord;Natives.parse;Java_Natives_parse;CopyRecord;malloc"),
              Not(IsEmpty()));
}

TEST_P(JavaLeaks, CharactersThatAreNeverReleased) {
  const Json report = Leak({"text", Natives()});
  ExpectLeak(report, "Java_Natives_readText (natives.cc:");
  EXPECT_THAT(Suspect(report, "remedy"), HasSubstr("ReleaseStringUTFChars"));
}

TEST_P(JavaLeaks, TheJvmsOwnTableThatNeverStopsGrowing) {
  const Json report = Leak({"symbols"}, {"-Xmx1g", "-XX:StringTableSize=4000037"});
  EXPECT_THAT(Suspect(report, "site"), HasSubstr(Line("leakSymbols")));
  EXPECT_THAT(Suspect(report, "notes"), HasSubstr("symbols"));
}

TEST_P(JavaLeaks, WarmUpIsNone) { ExpectNoSuspect(Leak({"none"})); }

ON_JDKS_FROM(8, JavaLeaks);

}  // namespace
}  // namespace seep::test
