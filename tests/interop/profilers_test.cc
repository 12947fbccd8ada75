// The real jemalloc, gperftools, pprof and Graphviz.
#include <filesystem>
#include <regex>

#include "tests/support/events.h"
#include "tests/support/reporting.h"

namespace seep::test {
namespace {

using testing::AllOf;

class Profilers : public Reporting {
 protected:
  // Returns the dumps, the last at the end.
  Words Dump(const std::string& allocator, const Words& variables,
             const std::string& mode = "malloc") const {
    Output(Words{"env", "LD_PRELOAD=" + allocator} + variables + Words{Program("leaks"), mode});
    Words dumps = FilesEndingIn(".heap");
    std::ranges::sort(
        dumps, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    return dumps;
  }
  Words DumpWithJemalloc(const std::string& mode) const {
    return Dump(kJemalloc,
                {"MALLOC_CONF=prof:true,prof_accum:true,prof_final:true,lg_prof_sample:16,lg_prof_"
                 "interval:24"},
                mode);
  }

  static double NumberIn(const std::string& text, const std::string& pattern) {
    std::smatch match;
    EXPECT_TRUE(std::regex_search(text, match, std::regex(pattern))) << pattern << " in " << text;
    return match.empty() ? 0 : std::stod(match[1]);
  }

  void ExpectSameTotals(const std::string& tool, const std::string& dump) const {
    for (const auto& [view, option] :
         {std::pair("live", "--inuse_"), std::pair("allocated", "--alloc_")}) {
      const Json ours = JsonOf({dump, "--view", view})["view"];
      for (const auto& [field, unit] :
           {std::pair("bytes", "space"), std::pair("blocks", "objects")}) {
        const std::string table = Output(
            {tool, "--text", "--show_bytes", std::string(option) + unit, Program("leaks"), dump});
        const double theirs = NumberIn(table, "Total: ([0-9]+)");
        EXPECT_NEAR(ours[field].get<double>(), theirs, theirs / 100) << view << " " << field;
      }
    }
  }

  std::string Pprof(const Words& arguments) const {
    return Output(Words{"env", "GOTOOLCHAIN=local", "go", "tool", "pprof"} + arguments);
  }
};

TEST_F(Profilers, JemallocDumpsAgreeWithJeprofAndGetAVerdict) {
  SKIP_UNLESS(!kJemalloc.empty() && IsInstalled("jeprof"), "jemalloc and jeprof");
  const Words dumps = DumpWithJemalloc("malloc");
  ExpectSameTotals("jeprof", dumps.back());
  ExpectLeak(JsonOf(dumps), SiteAt("LeakHeaders", "tests/programs/leaks.cc"));
  EXPECT_THAT(
      Json::parse(Seep({"diff", dumps[4], dumps.back(), "-f", "json"}))["changes"][0]["site"],
      HasSubstr("LeakHeaders"));
}

TEST_F(Profilers, JemallocDumpsOfAnInnocentProgramRaiseNoAlarm) {
  SKIP_UNLESS(!kJemalloc.empty(), "jemalloc");
  ExpectNoSuspect(JsonOf(DumpWithJemalloc("none")));
}

TEST_F(Profilers, GperftoolsDumpsAgreeWithGooglePprofAndGetAVerdict) {
  SKIP_UNLESS(IsInstalled("google-pprof"), "gperftools");
  const Words dumps =
      Dump("libtcmalloc.so.4", {"HEAPPROFILE=my server", "HEAP_PROFILE_INUSE_INTERVAL=4000000"});
  const Json report = JsonOf(dumps);
  ExpectLeak(report, SiteAt("LeakHeaders", "tests/programs/leaks.cc"));
  EXPECT_EQ(report["suspects"].at(0)["bytes"], kLeakBytes);
  ExpectSameTotals("google-pprof", Save("last", ReadFile(scratch_ / dumps.back())));
}

TEST_F(Profilers, CpuProfilesOfGperftoolsAndOfSeepAgreeWithGooglePprof) {
  SKIP_UNLESS(IsInstalled("google-pprof"), "gperftools");
  for (const char* program : {"gperftools_user_real", "gperftools_user"}) {
    Output({Program(program), "cpu"});
    const std::string table = Output({"google-pprof", "--text", Program(program), "first.prof"});
    const Json report = JsonOf({"first.prof"});
    EXPECT_EQ(report["cpu"]["samples"], NumberIn(table, "Total: ([0-9]+) samples"));
    EXPECT_EQ(RowOf(report["cpu"]["functions"], "function", "Spin")["self_nanoseconds"],
              1e7 * NumberIn(table, "\n *([0-9]+) .*% Spin"));
    EXPECT_NEAR(100 * SecondsIn(report, "BurnLong"),
                NumberIn(table, " ([0-9]+) +[0-9.]+% BurnLong"), 0.01);
  }
}

TEST_F(Profilers, BothPprofsReadWhatSeepWritesInPlaceOfGperftools) {
  SKIP_UNLESS(IsInstalled("google-pprof") && IsInstalled("go"), "gperftools and Go");
  const std::string user = Program("gperftools_user");
  Output({"env", "HEAPPROFILE=heap", "CPUPROFILE=cpu", user, "family"});
  EXPECT_EQ(NumberIn(Output({"google-pprof", "--text", "--show_bytes", user, "heap.0001.heap"}),
                     " ([0-9]+) +[0-9.]+% Keep"),
            35 << 20);
  EXPECT_EQ(NumberIn(Pprof({"-top", "-unit=B", "heap.0001.heap"}), "of ([0-9]+)B total"), 35 << 20);
  EXPECT_EQ(1e6 * NumberIn(Pprof({"-top", "-unit=ms", "cpu"}), "of ([0-9]+)ms total"),
            JsonOf({"cpu"})["cpu"]["nanoseconds"]);
}

TEST_F(Profilers, AProgramWithTheRealGperftoolsIsLeftAlone) {
  SKIP_UNLESS(IsInstalled("google-pprof"), "gperftools");
  // Only the real library's files have the whole of /proc/self/maps.
  const auto expect_real = [this](const std::string& file) {
    EXPECT_THAT(ReadFile(scratch_ / file), HasSubstr("[stack]")) << file;
    std::filesystem::remove(scratch_ / file);
  };
  const Words variables = {"env", "HEAPPROFILE=heap", "CPUPROFILE=cpu"};
  for (const char* program : {"gperftools_user_real", "gperftools_user_static"}) {
    SCOPED_TRACE(program);
    Record({Program(program), "heap"});
    expect_real("my heap.0001.heap");
    expect_real("my heap.0002.heap");
    Record(variables + Words{Program(program), "family"});
    expect_real("cpu");
    expect_real("heap.0001.heap");
    EXPECT_EQ(scratch_.Files(), FilesEndingIn(".seep"));
    EXPECT_FALSE(Report().contains("cpu"));
  }
  Record(variables + Words{"bash", "-c", Program("gperftools_user_real") + " family; true"});
  expect_real("cpu");
  expect_real("heap.0001.heap");
}

TEST_F(Profilers, ADumpGetsNoNamesFromARebuiltProgram) {
  SKIP_UNLESS(!kJemalloc.empty(), "jemalloc");
  const std::string dump =
      std::regex_replace(ReadFile(scratch_ / DumpWithJemalloc("malloc").back()),
                         std::regex("/leaks\n"), "/mappings\n");
  EXPECT_THAT(Seep({"report", Save("dump", dump)}),
              AllOf(HasSubstr("mappings+0x"), HasSubstr("has changed since the dump"),
                    Not(HasSubstr(".cc:"))));
}

TEST_F(Profilers, GoReadsOurPprof) {
  SKIP_UNLESS(IsInstalled("go"), "Go");
  Seep({"report", kMallocLeak, "-o", "heap.pb.gz"});
  const std::string top = Pprof({"-top", "-unit=B", "-lines", "heap.pb.gz"});
  EXPECT_THAT(top, HasSubstr("Type: inuse_space"));
  EXPECT_EQ(NumberIn(top, "of ([0-9]+)B total"),
            JsonOf({kMallocLeak, "--view", "live"})["view"]["bytes"]);
  EXPECT_EQ(NumberIn(top, "\n *([0-9]+)B .* LeakHeaders .*leaks.cc:[0-9]+"), kLeakBytes);
  EXPECT_EQ(NumberIn(Pprof({"-top", "-alloc_objects", "-tagfocus=verdict=leak", "heap.pb.gz"}),
                     "accounting for ([0-9]+),"),
            40000);

  Seep({"diff", kMallocLeak, kMappingLeak, "-o", "diff.pb.gz"});
  EXPECT_EQ(NumberIn(Pprof({"-top", "-unit=B", "diff.pb.gz"}), "\n *(-[0-9]+)B .* LeakHeaders"),
            -kLeakBytes);

  Seep({"report", Save("java", "Main.main;Session.<init> 5\n"), "-o", "java.pprof"});
  EXPECT_THAT(Pprof({"-top", "java.pprof"}), HasSubstr("Session.<init>"));
}

TEST_F(Profilers, WeReadGosPprof) {
  SKIP_UNLESS(IsInstalled("go") && IsInstalled("google-pprof"), "Go and gperftools");
  const std::string dump = Dump("libtcmalloc.so.4", {"HEAPPROFILE=server"}).back();
  for (const char* names : {"-symbolize=none", "-symbolize=local"}) {
    Pprof({"-proto", names, "-output=theirs", dump});
    const Json view = JsonOf({"theirs"})["view"];
    EXPECT_EQ(view["bytes"], JsonOf({dump})["view"]["bytes"]);
    EXPECT_THAT(view["sites"][1]["site"], HasSubstr("LeakHeaders")) << names;
    EXPECT_EQ(view["sites"][1]["bytes"], kLeakBytes);
  }
}

TEST_F(Profilers, GraphvizDrawsTheCallGraphWithNamesAsText) {
  SKIP_UNLESS(IsInstalled("dot"), "Graphviz");
  Save("in", "main;\"]<b>&lt\\N{|} 100\n");
  EXPECT_THAT(Seep({"report", "in", "-f", "callgraph"}),
              HasSubstr(">&quot;]&lt;b&gt;&amp;lt\\N{|}</text>"));
  Seep({"report", kMallocLeak, "-o", "graph.pdf"});
  EXPECT_TRUE(ReadFile(scratch_ / "graph.pdf").starts_with("%PDF-"));
}

}  // namespace
}  // namespace seep::test
