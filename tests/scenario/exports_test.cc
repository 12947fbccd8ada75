// The formats of other tools, and the options that choose what is in any format.
#include <regex>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

using Exports = Reporting;

const std::string kStacks = "main;a;b;a;malloc 3000\nmain;a;b;malloc 1000\nmain;c 96\n";

TEST_F(Exports, TheTableCountsRecursionOnceAndLeavesOutTheAllocator) {
  const Words lines = LinesOf(std::regex_replace(
      Seep({"report", Save("in", kStacks), "-f", "table"}), std::regex(" +"), " "));
  EXPECT_THAT(Words(lines.begin() + 2, lines.end()),
              ElementsAre(" flat flat% sum% cum cum%", " 2.9KiB 73.24% 73.24% 3.9KiB 97.66% a",
                          " 1.0KiB 24.41% 97.66% 3.9KiB 97.66% b", " 96B 2.34% 100.00% 96B 2.34% c",
                          " 0B 0.00% 100.00% 4.0KiB 100.00% main"));
}

TEST_F(Exports, TheFlameGraphsBoxesAreInProportion) {
  const std::string picture = Seep({"report", Save("in", kStacks), "-f", "svg"});
  const auto width = [&](const std::string& name) {
    std::smatch match;
    EXPECT_TRUE(
        std::regex_search(picture, match, std::regex("<title>" + name + " .*?width=\"([0-9.]+)\"")))
        << name;
    return std::stod(match[1]) + 1;
  };
  EXPECT_NEAR(width("c") / width("main"), 96.0 / 4096, 0.001);
  EXPECT_NEAR(width("a") / width("main"), 4000.0 / 4096, 0.001);
}

TEST_F(Exports, TheCallGraphHasEachCallOnce) {
  const std::string graph = Seep({"report", Save("in", kStacks), "-f", "dot"});
  EXPECT_THAT(graph,
              HasSubstr("f0 [label=\"a\\n2.9 KiB (73.2%) itself\\n3.9 KiB (97.7%) in all\""));
  EXPECT_THAT(graph, AllOf(HasSubstr("f0 -> f1 [label=\" 3.9 KiB\""),
                           HasSubstr("f1 -> f0 [label=\" 2.9 KiB\"")));
}

TEST_F(Exports, WithoutGraphvizThereIsAMessageAndNoFile) {
  environment_["PATH"] = scratch_.path();
  EXPECT_THAT(Refusal({"report", kMallocLeak, "-o", "graph.pdf"}),
              HasSubstr("install the package graphviz"));
  EXPECT_THAT(Refusal({"report", kMallocLeak, "-f", "callgraph", "-o", "graph.svg"}),
              HasSubstr("Graphviz"));
  EXPECT_THAT(scratch_.Files(), IsEmpty());
}

TEST_F(Exports, PprofReadsBackWithTheSameSizesAndLines) {
  Seep({"report", kMallocLeak, "-o", "heap.pb.gz"});
  for (const char* view : {"live", "allocated"}) {
    const Json original = JsonOf({kMallocLeak, "--view", view})["view"];
    const Json copy = JsonOf({"heap.pb.gz", "--view", view})["view"];
    EXPECT_EQ(copy["bytes"], original["bytes"]);
    EXPECT_EQ(copy["blocks"], original["blocks"]);
    EXPECT_EQ(copy["sites"][1]["site"], original["sites"][1]["site"]);
  }
  Seep({"report", kMallocLeak, "--view", "leaks", "-o", "leaks.pprof"});
  EXPECT_EQ(JsonOf({"leaks.pprof"})["view"]["bytes"], kLeakBytes);
}

TEST_F(Exports, NamesStayText) {
  Save("in", "main;</text><script>&amp\"x\\N\x1b[2J\xff 100\n");
  for (const char* format : {"text", "table", "collapsed", "svg", "dot", "html", "json"}) {
    const std::string output = Seep({"report", "in", "-f", format});
    EXPECT_THAT(output, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xff")))) << format;
  }
  EXPECT_THAT(Seep({"report", "in", "-f", "svg"}),
              HasSubstr(R"(>&lt;/text&gt;&lt;script&gt;&amp;amp"x\N\x1b[2J\xff<)"));
  EXPECT_THAT(Seep({"report", "in", "-f", "dot"}),
              HasSubstr(R"("</text><script>&amp;amp\"x\\N\\x1b[2J\\xff\n)"));
  EXPECT_THAT(Seep({"report", "in", "-f", "html"}), Not(HasSubstr("</text>")));
}

TEST_F(Exports, FocusAndIgnoreApplyToEveryFormat) {
  for (const std::string format :
       {"text", "json", "collapsed", "html", "table", "svg", "dot", "pprof"}) {
    const auto output = [&](const Words& command, const Words& filter) {
      Seep(command + Words{"-f", format, "-o", "out"} + filter);
      return Output({"gzip", "-dcf", "out"});
    };
    for (const Words& command : {Words{"report", kMallocLeak, "--view", "live"},
                                 Words{"diff", kMallocLeak, "--from", "0"}}) {
      EXPECT_THAT(output(command, {"--focus", "Leak(Head|Foot)ers"}),
                  AllOf(HasSubstr("LeakHeaders"), Not(HasSubstr("DecoyCache"))))
          << format;
      EXPECT_THAT(output(command, {"--ignore", "^Leak"}),
                  AllOf(HasSubstr("DecoyCache"), Not(HasSubstr("LeakHeaders"))))
          << format;
    }
  }
}

TEST_F(Exports, AFilterSaysThatItHidesALeakOrMatchesNothing) {
  EXPECT_THAT(Seep({"report", kMallocLeak, "--ignore", "LeakHeaders"}),
              AllOf(HasSubstr("among the stacks that are shown"), HasSubstr("hides 1 suspect")));
  EXPECT_THAT(Seep({"report", kMallocLeak, "--ignore", "Typo"}),
              HasSubstr("No frame matches --ignore Typo"));
  EXPECT_THAT(Refusal({"report", kMallocLeak, "--focus", "("}, 2),
              HasSubstr("not a regular expression"));
}

TEST_F(Exports, AFilterTakesPastedNamesAndIsNamedInTheOutput) {
  const std::string site = JsonOf({kMallocLeak})["suspects"][0]["site"];
  for (const std::string& name :
       Words{site, "leaks.cc:18", "main::{lambda}::operator()::{lambda}"}) {
    EXPECT_EQ(JsonOf({kMallocLeak, "--view", "live", "--focus", name})["view"]["bytes"], kLeakBytes)
        << name;
  }
  EXPECT_THAT(Seep({"report", kMallocLeak, "--ignore", "Decoy", "-f", "table"}),
              HasSubstr("Only stacks without Decoy are shown."));
}

TEST_F(Exports, ARecordingDoesNotDifferFromItsExports) {
  for (const char* copy : {"copy.pb.gz", "copy.collapsed"}) {
    const std::string& original = copy == std::string("copy.pb.gz") ? kMappingLeak : kMallocLeak;
    Seep({"report", original, "--view", "live", "-o", copy});
    const Json difference =
        Json::parse(Seep({"diff", original, copy, "--kind", "malloc,mapping", "-f", "json"}));
    for (const Json& change : difference["changes"])
      EXPECT_LT(std::abs(change["bytes"].get<int64_t>()), 100 << 10) << change["site"];
    EXPECT_EQ(difference["total"]["blocks"], 0);
  }
}

TEST_F(Exports, ARangeHasWhatWasGainedInIt) {
  const auto leaked_by = [&](const char* time) {
    return JsonOf({kMallocLeak, "--to", time, "--view", "live", "--focus",
                   "LeakHeaders"})["view"]["bytes"]
        .get<int64_t>();
  };
  const int64_t gained = leaked_by("1.9s") - leaked_by("600ms");
  EXPECT_NEAR(gained, 0.6 * kLeakBytes, 0.1 * kLeakBytes);
  const Words range{kMallocLeak, "--from", "600ms", "--to", "1.9s"};
  EXPECT_EQ(JsonOf(range)["suspects"].at(0)["bytes"], gained);
  EXPECT_THAT(Seep(Words{"report", "-f", "collapsed"} + range),
              HasSubstr("LeakHeaders;malloc " + std::to_string(gained) + "\n"));
  EXPECT_EQ(JsonOf(range + Words{"--view", "allocated", "--focus", "LeakHeaders"})["view"]["bytes"],
            gained);
  EXPECT_EQ(Json::parse(Seep(Words{"diff", "-f", "json"} + range))["changes"][0]["bytes"], gained);
  EXPECT_THAT(Seep(Words{"report"} + range),
              ContainsRegex("from [0-9]+ ms to 1.9 s of its recording"));
  EXPECT_THAT(Seep({"report", kMallocLeak, "--to", "300ms"}),
              HasSubstr("a second and 16 measurements"));

  EXPECT_THAT(Refusal({"report", kMallocLeak, "--from", "2s", "--to", "1s"}),
              HasSubstr("must begin before it ends"));
  for (const char* command : {"report", "diff"})
    EXPECT_THAT(Refusal({command, kMallocLeak, "--from", "1h"}), HasSubstr("covers only"));
  EXPECT_THAT(Refusal({"report", kMallocLeak, "--to", "lunch"}), HasSubstr("is not a time"));
}

}  // namespace
}  // namespace seep::test
