// seep snapshot, seep diff, the snapshots that a service takes itself, and seep.h.
#include "tests/support/attaching.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

class Snapshots : public WithService<Profiling> {
 protected:
  Json Save(const Words& arguments, const std::string& name) const {
    const Result result = Execute(Words{kSeep, "snapshot", "-o", name} + arguments);
    EXPECT_EQ(result.status, 0) << result.err;
    return ReportOn(scratch_ / name);
  }
  Json Diff(const std::string& before, const std::string& after) const {
    const Result result = Execute({kSeep, "diff", before, after, "-f", "json"});
    EXPECT_EQ(result.status, 0) << result.err;
    return Json::parse(result.out);
  }
  static Json Find(const Json& sites, const std::string& function) {
    for (const Json& site : sites) {
      if (site["site"].get<std::string>().starts_with(function + " ")) return site;
    }
    return Json::object();
  }
  Words OwnSnapshots() const {
    Words names = scratch_.Files();
    std::erase_if(names, [](const std::string& name) {
      return name.find(".snapshot-") == std::string::npos || name.ends_with(".part");
    });
    return names;
  }
};

TEST_F(Snapshots, OfARecordingAreWhatItsViewsShowAndOpenAnywhere) {
  fs::copy_file(Program("leaks"), scratch_ / "leaks");
  environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", "run.seep"}};
  Execute({"./leaks", "none"});
  environment_.clear();
  const Json peak = Report({"--view", "peak"});
  Save({recording(), "--at", "peak"}, "peak.seep");
  const Json early = Save({recording(), "--at", "0.5 s"}, "early.seep");
  fs::remove(scratch_ / "leaks");

  const Json saved = ReportOn(scratch_ / "peak.seep");
  EXPECT_EQ(saved["view"]["sites"], peak["view"]["sites"]);
  ExpectExplained(early);
  EXPECT_NEAR(early["view"]["seconds"].get<double>(), 0.5, 0.06);
  EXPECT_LT(fs::file_size(scratch_ / "peak.seep"), fs::file_size(recording()));
  EXPECT_THAT(Execute({kSeep, "report", "peak.seep"}).out,
              testing::AllOf(HasSubstr("FillBatch"), HasSubstr("malloc, in use")));
}

TEST_F(Snapshots, BadRequestsLoseNothing) {
  fs::copy_file(kSource + "/tests/fixtures/v1.seep", recording());
  const auto error = [this](const Words& arguments) {
    return Execute(Words{kSeep, "snapshot", recording()} + arguments).err;
  };
  EXPECT_THAT(error({"--at", "1h"}), HasSubstr("60 min is past its end"));
  EXPECT_THAT(error({"--at", "noon"}), HasSubstr("is not a time"));
  EXPECT_THAT(error({"-o", recording()}), HasSubstr("would overwrite"));
  EXPECT_THAT(scratch_.Files(), ElementsAre("run.seep"));
  EXPECT_EQ(Find(Save({recording()}, "end.seep")["view"]["sites"], "LeakHeaders")["bytes"],
            kLeakBytes);
  EXPECT_THAT(Execute({kSeep, "report", "end.seep", "--view", "peak"}).err,
              HasSubstr("is a snapshot"));
}

TEST_F(Snapshots, OfALiveProcessAreOfNowAndTheirDiffNamesTheGrowth) {
  service_environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_INTERVAL", "0"}};
  StartService({Program("running"), "leak"});
  const Json before = Save({Pid()}, "before.seep");
  Serve();
  const Json after = Save({Pid()}, "after.seep");
  EXPECT_THAT(after["warnings"], IsEmpty());
  ExpectExplained(after);

  const Json diff = Diff("before.seep", "after.seep");
  const Json& growth = diff["changes"].at(0);
  EXPECT_EQ(growth["site"], SiteAt("LeakOrder", "tests/programs/running.cc"));
  EXPECT_EQ(growth["bytes"], Find(after["view"]["sites"], "LeakOrder").value("bytes", 0) -
                                 Find(before["view"]["sites"], "LeakOrder").value("bytes", 0));
  EXPECT_EQ(growth["bytes"], kLeakBytes);
  EXPECT_EQ(growth["blocks"], 500);
  EXPECT_EQ(growth["stack"][0]["function"], "operator new[]");
  EXPECT_EQ(Find(diff["changes"], "DecoyTable"), Json::object());
  EXPECT_NEAR(diff["memory"]["parts"]["malloc_live"].get<double>(), growth["bytes"].get<double>(),
              2 << 20);
  EXPECT_EQ(Diff("after.seep", "before.seep")["changes"].back()["bytes"],
            -growth["bytes"].get<int64_t>());
  EXPECT_THAT(Diff("after.seep", "after.seep")["changes"], IsEmpty());
}

TEST_F(Snapshots, ADiffOfTwoBuildsMatchesByName) {
  Record({Program("leaks"), "malloc"});
  fs::rename(recording(), scratch_ / "before.seep");
  Record({Program("leaks_not_pie"), "inlined"});
  const Json changes = Diff("before.seep", "run.seep")["changes"];
  EXPECT_THAT(changes.front()["site"].dump(), HasSubstr("LeakInlined"));
  EXPECT_EQ(changes.front()["status"], "new");
  EXPECT_THAT(changes.back()["site"].dump(), HasSubstr("LeakHeaders"));
  EXPECT_EQ(changes.back()["status"], "vanished");
  EXPECT_EQ(changes.back()["within_error"], false);
  EXPECT_EQ(Find(changes, "DecoyTable"), Json::object());
  EXPECT_THAT(Execute({kSeep, "diff", "before.seep", "run.seep", "-f", "collapsed"}).out,
              testing::AllOf(testing::ContainsRegex("LeakHeaders;malloc [1-9][0-9]+ 0\n"),
                             testing::ContainsRegex("LeakInlined;calloc 0 [1-9]")));
}

TEST_F(Snapshots, OnATimerKeepTheLastFew) {
  Record({Program("leaks"), "malloc"}, {"--snapshot-every", "300ms", "--snapshot-keep", "2"});
  const Words names = OwnSnapshots();
  ASSERT_EQ(names.size(), 2);
  EXPECT_GT(names[0], "run.snapshot-0002.seep");
  EXPECT_THAT(Diff(names[0], names[1])["changes"].at(0)["site"].dump(), HasSubstr("LeakHeaders"));
  ExpectExplained(ReportOn(scratch_ / names[1]));
  EXPECT_THAT(Report()["warnings"], IsEmpty());
}

TEST_F(Snapshots, AreNumberedOnFromThoseOfAnEarlierRun) {
  WriteFile(scratch_ / "run.snapshot-0041.seep", "");
  Record({Program("leaks"), "malloc"}, {"--snapshot-every", "300ms", "--snapshot-keep", "1"});
  EXPECT_THAT(OwnSnapshots(), ElementsAre(testing::Gt("run.snapshot-0042.seep")));
}

TEST_F(Snapshots, ThatAreCutOffAreNotTakenForAnEmptyHeap) {
  Record({"true"});
  Save({recording()}, "whole.seep");
  WriteFile(scratch_ / "cut.seep", ReadFile(scratch_ / "whole.seep").substr(0, 100));
  const Result result = Execute({kSeep, "diff", "cut.seep", "whole.seep"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("cut.seep holds no measurements"));
}

TEST_F(Snapshots, AtEachNewPeakOfSomeSize) {
  Record({Program("leaks"), "malloc"}, {"--snapshot-growth", "16M"});
  const Words names = OwnSnapshots();
  ASSERT_GE(names.size(), 2);
  EXPECT_LE(names.size(), 6);
  EXPECT_GT(Diff(names[names.size() - 2], names.back())["total"]["bytes"], 12 << 20);
}

TEST_F(Snapshots, OnASignal) {
  service_environment_ = {{"LD_PRELOAD", kLibrary},
                          {"SEEP_OUTPUT", "run.seep"},
                          {"SEEP_SNAPSHOT_SIGNAL", " SIGrtmin+2\r"}};
  StartService({Program("running"), "leak"});
  kill(service_->pid(), SIGRTMIN + 2);
  WaitUntil([this] { return !OwnSnapshots().empty(); });
  EXPECT_EQ(ReportOn(scratch_ / "run.snapshot-0001.seep")["snapshot"], "a signal");
  ExpectUnharmed();
  EXPECT_THAT(Record({"true"}, {"--snapshot-signal", "KILL"}, 2).err, HasSubstr("USR1"));
}

TEST_F(Snapshots, OnASignalThatIsSentToTheLauncher) {
  for (const int signal : {SIGURG, SIGPWR, SIGRTMIN + 1}) {
    const size_t before = OwnSnapshots().size();
    StartService({kSeep, "run", "-o", "run.seep", "--snapshot-signal", std::to_string(signal),
                  Program("running"), "leak"});
    kill(service_->pid(), signal);
    WaitUntil([&] { return OwnSnapshots().size() > before; });
    ExpectUnharmed();
  }
}

TEST_F(Snapshots, AProgramStartsMarksSavesAndStopsByItself) {
  environment_["SEEP_INTERVAL"] = "0";
  const Result result = Execute({Program("api_user")});
  ASSERT_EQ(result.status, 0) << "see that line of api_user.c";
  EXPECT_THAT(scratch_.Files(),
              ElementsAre("again.seep", "api_user.seep", "run.seep", "run.snapshot-0001.seep"));
  EXPECT_EQ(BytesThrough("HoldBefore"), 0);
  EXPECT_EQ(BytesThrough("HoldSecond"), 3000);
  EXPECT_EQ(Report()["marks"].at(0)["name"], "warmed up");
  EXPECT_EQ(Find(Save({recording(), "--at", "warmed up"}, "mark.seep")["view"]["sites"],
                 "HoldFirst")["bytes"],
            2000);

  const Json changes = Diff("api_user.seep", "run.snapshot-0001.seep")["changes"];
  EXPECT_EQ(Find(changes, "HoldSecond")["bytes"], 3000);
  EXPECT_EQ(Find(changes, "HoldFirst")["bytes"], -2000);
  const Json again = ReportOn(scratch_ / "again.seep", {"--view", "live"})["view"];
  EXPECT_EQ(Find(again["sites"], "HoldAgain")["bytes"], 4000);
  EXPECT_EQ(Find(again["sites"], "HoldSecond"), Json::object());
}

}  // namespace
}  // namespace seep::test
