// Other profilers' files, written here from their formats. tests/interop has the real tools'.
#include <fmt/core.h>

#include <cmath>
#include <regex>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMiB = 1 << 20;
const std::string kMaps =
    "\nMAPPED_LIBRARIES:\n00400000-00500000 r-xp 00001000 08:01 7  /no such/my server\n";
const std::string kJemallocDump =
    "heap_v2/4096\n  t*: 3: 8320 [0: 0]\n  t5: 3: 8320 [0: 0] worker one\n"
    "@ 0x400011 0x400021\n  t*: 1: 128 [0: 0]\n  t5: 1: 128 [0: 0]\n"
    "@ 0x7001 0x400021\n  t*: 2: 8192 [0: 0]\n  t5: 2: 8192 [0: 0]\n" +
    kMaps;
const std::string kGperftoolsDump =
    "heap profile:      3:     3000 [     9:    9000] @ heapprofile\n"
    "     1:     1000 [     7:    7000] @ 0x400011 0x400021\n"
    "     2:     2000 [     2:    2000] @ 0x400031 0x400021\n" +
    kMaps;
const std::string kCollapsed =
    "main;parse json;malloc 100\nmain;Cache::Put 50\nmain;parse json;malloc 20\n";

class Imports : public Reporting {
 protected:
  std::string Folded(const Words& arguments) const {
    return Seep(Words{"report", "-f", "collapsed"} + arguments);
  }

  // Twelve of them, a minute apart. A shell lists "10" before "2".
  Words SaveSeries(const std::function<int64_t(int)>& bytes_at) const {
    const auto start = fs::file_time_type::clock::now() - std::chrono::hours(1);
    for (int dump = 0; dump < 12; ++dump) {
      const std::string name = Save(
          fmt::format("je.77.{0}.i{0}.heap", dump),
          fmt::format("heap_v2/1\n@ 0x400011\n t*: 1: {} [0: 0]\n@ 0x400031\n t*: 9: {} [0: 0]\n{}",
                      500 * kMiB, bytes_at(dump), kMaps));
      fs::last_write_time(scratch_ / name, start + std::chrono::minutes(dump));
    }
    return FilesEndingIn(".heap");
  }
};

TEST_F(Imports, JemallocSamplesAreScaledStackByStack) {
  const auto scaled = [](double bytes, double size) {
    return std::llround(bytes / -std::expm1(-size / 4096));
  };
  EXPECT_EQ(Folded({Save("dump", kJemallocDump)}),
            fmt::format("my server+0x1020;0x7000 {}\nmy server+0x1020;my server+0x1010 {}\n",
                        scaled(8192, 4096), scaled(128, 128)));
  EXPECT_EQ(JsonOf({"dump"})["view"]["sites"][0]["threads"][0]["name"], "worker one");
}

TEST_F(Imports, GperftoolsCountsAreExactAndHaveWhatWasAllocated) {
  const Json live = JsonOf({Save("dump", kGperftoolsDump)});
  EXPECT_EQ(live["view"]["bytes"], 3000);
  EXPECT_EQ(live["view"]["blocks"], 3);
  EXPECT_EQ(live["source"]["kind"], "gperftools dump");
  EXPECT_EQ(JsonOf({"dump", "--view", "allocated"})["view"]["bytes"], 9000);
  EXPECT_THAT(Refusal({"report", "dump", "--view", "leaks"}), HasSubstr("holds one moment"));
}

TEST_F(Imports, CollapsedStacksAddUpAndKeepThreadsAndJavaFrames) {
  EXPECT_EQ(Folded({Save("stacks.heap", kCollapsed)}),
            "main;Cache::Put 50\nmain;parse json;malloc 120\n");
  const Json site = JsonOf({Save(
      "java", "[pool-1 tid=7];com/shop/Codec.pack_[j];deflateInit2_ 64\n")})["view"]["sites"][0];
  EXPECT_EQ(site["threads"][0]["name"], "pool-1");
  EXPECT_EQ(site["stack"][1]["function"], "com.shop.Codec.pack");
  EXPECT_EQ(site["stack"][1]["kind"], "java");
  EXPECT_THAT(Seep({"report", "java"}), Not(HasSubstr("block")));
}

TEST_F(Imports, CollapsedSamplesAreNotTakenForBytes) {
  Save("cpu", "main;parse 201\nmain;render 83\nmain;log 1\n");
  EXPECT_THAT(Seep({"report", "cpu"}),
              testing::AllOf(HasSubstr("Samples: 285"), HasSubstr("-e memory")));
  EXPECT_THAT(Seep({"report", "cpu", "-e", "memory"}), HasSubstr("Live: 285 B"));
  EXPECT_EQ(Folded({Save("long", "main;parse 80000\n"), "-e", "cpu"}), "main;parse 80000\n");
  EXPECT_THAT(Seep({"diff", "cpu", "long", "-e", "cpu"}), HasSubstr("+79,799"));
}

TEST_F(Imports, AGrowthProfileWithABriefMapHasWhatWasAllocated) {
  Save("growth",
       "heap profile: 2: 3000 [2: 3000] @ growthz\n2: 3000 [2: 3000] @ 0x400011\n"
       "--- Memory map: ---\n\tsource=/home\n  00400000-00500000: $source/server\n");
  EXPECT_EQ(Folded({"growth"}), "server+0x10 3000\n");
  EXPECT_THAT(Seep({"report", "growth"}), HasSubstr("/home/server is missing"));
  EXPECT_THAT(Refusal({"report", "growth", "--view", "live"}),
              HasSubstr("only what was allocated"));
}

TEST_F(Imports, AJavaHeapProfileIsScaledAndNamed) {
  Save("heapz",
       "--- heapz 1 ---\nformat = java\nresolution = bytes\n 2048 2 @ 0x3 0x4\n\n"
       " 0x3 shop.Cart.add (Cart.java:12)\n 0x4 shop.Main.main (Main.java:3)\n");
  const Json site = JsonOf({"heapz"})["view"]["sites"].at(0);
  EXPECT_EQ(site["site"], "shop.Cart.add (Cart.java:12)");
  EXPECT_NEAR(site["bytes"].get<double>(), 2048 / -std::expm1(-1024.0 / (512 << 10)), 1);
}

TEST_F(Imports, JeprofsRawOutputBringsItsOwnNames) {
  const std::string symbols =
      "--- symbol\nbinary=server\n0x0000000000400011 Parse--Append\n"
      "0x0000000000400020 main\n---\n--- heap\n";
  EXPECT_THAT(Folded({Save("raw", symbols + kJemallocDump)}), HasSubstr("main;Parse;Append "));
}

TEST_F(Imports, PprofFilesOfTimeKeepTheirTotals) {
  UseRealClock();
  Record({Program("waits"), "contend"}, {"-e", "wall,lock"});
  for (const char* event : {"wall", "lock"}) {
    Seep({"report", recording(), "-e", event, "-o", "time.pb.gz"});
    EXPECT_NEAR(JsonOf({"time.pb.gz"}).at(event)["nanoseconds"].get<double>(),
                Report()[event]["nanoseconds"].get<double>(), 100);
  }
}

TEST_F(Imports, LineEndsMarksBlankLinesAndGzipMakeNoDifference) {
  for (const std::string& clean : {kJemallocDump, kGperftoolsDump, kCollapsed}) {
    const std::string expected = Folded({Save("clean", clean)});
    ASSERT_NE(expected, "");
    const auto with_ends = [&](const char* end) {
      return std::regex_replace(clean, std::regex("\n"), end);
    };
    for (const std::string& variant :
         {with_ends("\r\n"), with_ends("\r"), "\xEF\xBB\xBF" + clean, "\n\n" + with_ends(" \n\n"),
          clean.substr(0, clean.size() - 1)}) {
      EXPECT_EQ(Folded({Save("my file", variant)}), expected) << variant;
      Output({"gzip", "-f", "my file"});
      EXPECT_EQ(Folded({"my file.gz"}), expected) << variant;
    }
    EXPECT_EQ(Output({"sh", "-c", "cat clean | \"$0\" report - -f collapsed", kSeep}), expected);
  }
}

TEST_F(Imports, DamageIsNamedByFileLineAndCause) {
  const std::map<std::string, std::string> cases = {
      {"heap_v2/4096\n@ 0x40 0xZZ\n", "bad:2: \"0xZZ\" is not an address"},
      {"heap_v2/4096\r\n\r\n@ 0x40\r\n t*: 1: many [0: 0]\r\n", "bad:4: expected counts"},
      {kJemallocDump.substr(0, kJemallocDump.find("\nMAPPED")), "bad:9: the dump is cut off"},
      {kGperftoolsDump + kGperftoolsDump, "bad:7: a second dump begins here"},
      {"heap profile: 1: 1 [1: 1] @ fragmentation\n", "bad:1: this profile is of the kind \"fragm"},
      {"v 10400 3\nx 4 leak\n", "bad is heaptrack's"},
      {"\x28\xB5\x2F\xFD\x04", "compressed with zstd"},
      {std::string("FLR\0\0\2\0\0", 8), "JFR file that is cut off"},
      {"main;f 10\nmain;g\n", "bad:2: expected \"root;caller;leaf BYTES\""},
      {"main;f 10\nmain;g -5\n", "bad:2: expected"},
      {"main;f 10 20\nmain;g 5 6\n", "each line ends in two numbers"},
      {"main;" + std::string(5 << 20, 'x') + " 1\n", "bad:1: the line is longer than 4.0 MiB"},
      {std::string("\xFF\xFEm\0a\0", 6), "bad is UTF-16"},
      {std::string("\x0A\x04\x08\x01\x10", 5), "bad is "},
      {"", "bad is empty"}};
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(Refusal({"report", Save("bad", content)}), HasSubstr(message));
  }
  Output({"gzip", Save("whole", kJemallocDump)});
  EXPECT_THAT(Refusal({"report", Save("bad", ReadFile(scratch_ / "whole.gz").substr(0, 60))}),
              HasSubstr("gzip data is cut off"));
}

TEST_F(Imports, InputPastALimitIsRefused) {
  EXPECT_THAT(Execute({"sh", "-c", "yes 'main 1' | \"$0\" report -", kSeep}).err,
              HasSubstr("more than 4,194,304 stacks"));
  std::string deep;
  for (int frame = 0; frame < 5000; ++frame) deep += "f;";
  EXPECT_THAT(Refusal({"report", Save("deep", deep + "g 1")}),
              HasSubstr("deep:1: the stack has more than 4096 frames"));
  fs::copy_file(kMallocLeak, scratch_ / "huge");
  fs::resize_file(scratch_ / "huge", uint64_t{3} << 30);
  EXPECT_THAT(Refusal({"report", "huge"}), HasSubstr("more than 2.0 GiB"));
}

TEST_F(Imports, ASeriesOfDumpsGetsAVerdictAndARate) {
  const Json report = JsonOf(SaveSeries([](int dump) { return (dump + 1) * 6 * kMiB; }));
  ASSERT_EQ(report["suspects"].size(), 1) << report.dump(1);
  EXPECT_EQ(report["suspects"][0]["site"], "my server+0x1030");
  EXPECT_EQ(report["suspects"][0]["bytes"], 72 * kMiB);
  EXPECT_NEAR(report["suspects"][0]["bytes_per_second"].get<double>(), 6.0 * kMiB / 60, 1);
  EXPECT_EQ(report["process"]["pid"], 77);

  EXPECT_EQ(
      JsonOf(SaveSeries([](int dump) { return std::min(dump + 1, 4) * 6 * kMiB; }))["verdict"],
      "none");
  EXPECT_EQ(JsonOf(SaveSeries([](int dump) { return (dump % 4 + 1) * 6 * kMiB; }))["verdict"],
            "none");
  EXPECT_EQ(JsonOf({"je.77.0.i0.heap", "je.77.1.i1.heap"})["verdict"], "too_short");
  SaveSeries([](int dump) { return (dump + 1) * 6 * kMiB; });
  EXPECT_EQ(JsonOf({"je.77.1.i1.heap", "je.77.5.i5.heap", "je.77.9.i9.heap"})["suspects"].size(),
            1);
}

TEST_F(Imports, DumpsThatHaveLostTheirTimesGetARatePerDump) {
  const Words dumps = SaveSeries([](int dump) { return (dump + 1) * 6 * kMiB; });
  Output(Words{"touch", "-d", "2020-01-01"} + dumps);
  const Json leak = JsonOf(dumps)["suspects"].at(0);
  EXPECT_EQ(leak["bytes_per_dump"], 6 * kMiB);
  EXPECT_EQ(leak["bytes_per_second"], 0);
  EXPECT_THAT(Seep(Words{"report"} + dumps), HasSubstr("+6.0 MiB/dump"));
}

TEST_F(Imports, APerfMapNamesOnlyAddressesInNoFile) {
  Save("dump", kJemallocDump);
  EXPECT_THAT(Seep({"report", "dump"}), HasSubstr("--perf-map"));
  Save("map",
       "\xEF\xBB\xBF"
       "400000 100000 not this\r\n6000 2000 freed\r\n\r\n0x0000000000007000 0x10 void "
       "com.shop.Codec.pack(byte[])\r\n");
  EXPECT_THAT(Folded({"dump", "--perf-map", "map"}),
              HasSubstr("my server+0x1020;com.shop.Codec.pack "));
  EXPECT_THAT(Refusal({"report", "dump", "--perf-map", Save("map", "7000 10 f\nnonsense\n")}),
              HasSubstr("map:2: expected"));
}

TEST_F(Imports, DiffTakesThemInAnyMixture) {
  Seep({"report", Save("before", kCollapsed), "-o", "before.pb.gz"});
  Save("after", "main;parse json;malloc 420\nmain;Index::Add 7\n");
  const Json difference = Json::parse(Seep({"diff", "before.pb.gz", "before", "-f", "json"}));
  EXPECT_THAT(difference["changes"], IsEmpty());
  EXPECT_EQ(Seep({"diff", "before", "after", "-f", "collapsed"}),
            "main;Cache::Put 50 0\nmain;Index::Add 0 7\nmain;parse json;malloc 120 420\n");
}

TEST_F(Imports, FilesThatMayBeOfOneProcessAreAddedUpWithAWarning) {
  const Json report = JsonOf({Save("a", kCollapsed), "./a", Save("b", kCollapsed)});
  EXPECT_EQ(report["view"]["bytes"], 2 * 170);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("If they are snapshots of one"));
}

TEST_F(Imports, AReportNeverOverwritesItsInput) {
  EXPECT_THAT(Refusal({"report", Save("in.collapsed", kCollapsed), "-o", "./in.collapsed"}),
              HasSubstr("would overwrite"));
  EXPECT_EQ(ReadFile(scratch_ / "in.collapsed"), kCollapsed);
}

}  // namespace
}  // namespace seep::test
