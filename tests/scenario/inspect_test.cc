// seep inspect explains a process that has already grown, and seep attach joins that to its
// samples.
#include <sys/syscall.h>

#include "interpose/platform/syscall.h"
#include "report/inspect/image/live_image.h"
#include "report/inspect/inspector.h"
#include "tests/support/inspecting.h"

namespace seep::test {
namespace {

class Inspecting : public WithService<Profiling> {
 protected:
  void StartGrown(const Words& arguments, const std::string& program = "grown") {
    StartService(Words{Program(program)} + arguments);
  }

  double KernelsCount(const std::string& label) const {
    const std::string totals = Proc("smaps_rollup");
    return 1024 * std::stod(totals.substr(totals.find("\n" + label + ":") + label.size() + 2));
  }

  void ExpectGlibcsOwnCount(const Json& report) const {
    const std::string totals = service_->ErrorsSoFar();
    const double in_use =
        std::stod(totals.substr(totals.find('=', totals.rfind("in use bytes")) + 1));
    EXPECT_NEAR(report["inspection"]["in_use_bytes"].get<double>(), in_use, in_use / 500);
    EXPECT_EQ(report["inspection"]["unread_bytes"], 0);
  }
};

TEST_F(Inspecting, BlocksAreGroupedByWhatTheyAreAndByWhatHoldsThem) {
  StartGrown({"depot"});
  const Json report = InspectAsJson(Pid());
  ExpectDepot(report);
  ExpectGlibcsOwnCount(report);
  EXPECT_THAT(report["warnings"], IsEmpty());
  EXPECT_EQ(GroupOf(report, "blocks of 1.0 KiB")["holders"][0]["path"], Json({"depot::Ticket"}));
  EXPECT_NEAR(report["memory"]["rss"].get<double>(), KernelsCount("Rss"), 256 << 10);
  EXPECT_NEAR(report["memory"]["parts"]["allocator_retained"].get<double>(), 6000 * 1520, 1 << 20);

  const std::string text = Execute({kSeep, "inspect", Pid()}).out;
  EXPECT_THAT(text, HasSubstr("80,000 depot::Parcel of 248 B\n    held by   the global "
                              "depot::shelf > depot::Shelf\n"));
  EXPECT_THAT(text, HasSubstr("    lost      only lost objects point to it: depot::Ticket\n"));
  ExpectUnharmed();
}

TEST_F(Inspecting, AStrippedProgramStillHasItsTypes) {
  StartGrown({"depot", "10"}, "grown_stripped");
  EXPECT_EQ(GroupOf(InspectAsJson(Pid()), "depot::Parcel")["held_by"],
            Json({"an unnamed global of grown_stripped", "depot::Shelf"}));
}

TEST_F(Inspecting, EveryArenaIsWalkedAndCachedBlocksAreFree) {
  StartGrown({"threads"});
  const Json report = InspectAsJson(Pid());
  ExpectGlibcsOwnCount(report);
  const Json nodes = GroupOf(report, "list nodes");
  EXPECT_EQ(nodes["blocks"], 100000);
  EXPECT_EQ(nodes["held_by"], Json({"the thread \"packer-N\""}));
  EXPECT_EQ(report["inspection"]["lost_bytes"], 0);
}

TEST_F(Inspecting, AMainArenaInPiecesIsFound) {
  StartGrown({"scattered"});
  const Json report = InspectAsJson(Pid());
  ExpectGlibcsOwnCount(report);
  EXPECT_EQ(GroupOf(report, "depot::Parcel")["count"], 80000);
}

TEST_F(Inspecting, WhatOnlyLooksLikeABlockIsNone) {
  StartGrown({"lookalike"});
  ExpectGlibcsOwnCount(InspectAsJson(Pid()));
}

TEST_F(Inspecting, TheSpareRoomOfAVectorHoldsNothing) {
  StartGrown({"handover"});
  EXPECT_EQ(GroupOf(InspectAsJson(Pid()), "depot::Parcel")["held_by"],
            Json({"depot::shelf", "depot::Shelf"}));
}

TEST_F(Inspecting, EachOtherAllocatorHasItsSizeClassesAndTypes) {
  for (const auto& [name, library] :
       {std::pair("jemalloc", kJemalloc), {"tcmalloc", kTcmalloc}, {"mimalloc", kMimalloc}}) {
    SKIP_UNLESS(!library.empty(), name);
    SCOPED_TRACE(name);
    service_environment_["LD_PRELOAD"] = library;
    StartGrown({"depot"});
    const Json report = InspectAsJson(Pid());
    EXPECT_THAT(report["inspection"]["allocators"], testing::Contains(name));
    EXPECT_EQ(report["inspection"]["unread_bytes"], 0);
    EXPECT_EQ(GroupOf(report, "depot::Parcel")["count"], 80000);
    EXPECT_EQ(GroupOf(report, "depot::Parcel")["lost_bytes"], 0);
    EXPECT_NEAR(GroupOf(report, "text")["lost_bytes"].get<double>(), 6000 * 2048, 300 * 2048);
    EXPECT_EQ(GroupOf(report, "depot::Crate")["count"], 2000);
    const Json& classes = report["inspection"]["size_classes"];
    const auto parcels =
        std::ranges::find(classes, 256, [](const Json& each) { return each["size"].get<int>(); });
    ASSERT_NE(parcels, classes.end());
    EXPECT_NEAR((*parcels)["in_use_bytes"].get<double>(), 80000 * 256, 200000);
    EXPECT_LT(report["memory"]["parts"]["anonymous_mappings"].get<double>(), 8 << 20);
  }
}

TEST_F(Inspecting, OneLargeStructureThatARegisterMayHoldIsNotCalledLost) {
  StartGrown({"hidden_table"});
  const Json report = InspectAsJson(Pid());
  EXPECT_EQ(GroupOf(report, "depot::Parcel")["lost_bytes"], 0);
  EXPECT_EQ(GroupOf(report, "depot::Parcel")["held_by"],
            Json({"a thread's register, or else nothing"}));
  const Json tickets = GroupOf(report, "depot::Ticket");
  EXPECT_GT(tickets["lost_bytes"].get<double>(), 0.98 * tickets["bytes"].get<double>());
}

TEST_F(Inspecting, WhatMovesWhileItIsReadIsNotCalledLost) {
  StartGrown({"restless"});
  for (int round = 0; round < 3; ++round) {
    const Json inspection = InspectAsJson(Pid())["inspection"];
    EXPECT_LT(inspection["lost_bytes"].get<double>(),
              0.01 * inspection["in_use_bytes"].get<double>());
  }
  ExpectUnharmed();
}

TEST_F(Inspecting, PointersThatMoveToFreshPagesAreFound) {
  StartGrown({"rehashing"});
  EXPECT_LT(GroupOf(InspectAsJson(Pid()), "depot::Parcel")["lost_bytes"].get<double>(), 1 << 19);
}

TEST_F(Inspecting, AHeapThatGrowsWhileItIsReadIsStillFound) {
  StartGrown({"filling", "300"});
  WaitUntil([this] { return KernelsCount("Rss") > 32 << 20; });
  const Json report = InspectAsJson(Pid());
  EXPECT_GT(GroupOf(report, "depot::Parcel")["bytes"].get<double>(), 24 << 20);
  EXPECT_EQ(GroupOf(report, "depot::Parcel")["lost_bytes"], 0);
}

TEST_F(Inspecting, NoPageIsBroughtInOrCopied) {
  WriteFile(scratch_ / "data", std::string(1 << 20, 'x'));
  StartGrown({"sparse", "data"});
  WaitUntil([this] {
    const long call = std::atol(Proc("syscall").c_str());
    return call == kPause || call == SYS_ppoll;
  });
  const auto counts = [this] {
    const std::string status = Proc("status");
    return std::tuple(KernelsCount("Rss"), KernelsCount("Shared_Dirty") > 32 << 20,
                      status.substr(status.find("VmPTE"), 20),
                      status.substr(status.find("\nvolunt")));
  };
  const auto before = counts();
  const Json rates = GroupOf(InspectAsJson(Pid()), "blocks of 64.0 MiB");
  EXPECT_EQ(counts(), before);
  EXPECT_TRUE(std::get<1>(before));
  EXPECT_NEAR(rates["resident_bytes"].get<double>(), 33 << 20, 1.1 * (1 << 20));
}

TEST_F(Inspecting, ContentsAreShownOnlyOnRequestAndThenEscaped) {
  StartGrown({"depot", "10"});
  for (const std::string file : {"a.seep", "a.txt", "a.json", "a.html"}) {
    const Result result = Execute({kSeep, "inspect", Pid(), "-o", file});
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(ReadFile(scratch_ / file), HasSubstr("depot::Parcel"));
    EXPECT_THAT(ReadFile(scratch_ / file) + result.out, Not(HasSubstr("password")));
  }
  EXPECT_THAT(Execute({kSeep, "inspect", Pid(), "--examples"}).out,
              HasSubstr(R"(example   "password=\x1b[2J)"));
}

TEST_F(Inspecting, ASavedOneOpensAsItWasAndTwoCanBeCompared) {
  StartGrown({"depot"});
  ASSERT_EQ(Execute({kSeep, "inspect", Pid(), "-o", "before.seep"}).status, 0);
  ExpectDepot(ReportOn(scratch_ / "before.seep"));
  EXPECT_THAT(Execute({kSeep, "report", "before.seep", "-f", "collapsed"}).out,
              HasSubstr("depot::shelf;depot::Shelf;depot::Parcel, held by depot::shelf 198"));
  Serve();
  ASSERT_EQ(Execute({kSeep, "inspect", Pid(), "-o", "after.seep"}).status, 0);
  const Json change = Json::parse(
      Execute({kSeep, "diff", "before.seep", "after.seep", "-f", "json"}).out)["changes"][0];
  EXPECT_EQ(change["site"], "depot::Parcel, held by depot::shelf");
  // A stale word may give a few another holder.
  EXPECT_NEAR(change["blocks"].get<double>(), 80000, 400);
}

TEST_F(Inspecting, ARecordingInTheProcessHoldsNothing) {
  service_environment_ = {{"LD_PRELOAD", kLibrary}, {"SEEP_INTERVAL", "0"}};
  StartGrown({"depot", "10"});
  const Json report = InspectAsJson(Pid());
  EXPECT_NEAR(GroupOf(report, "text")["lost_bytes"].get<double>(), 600 * 2008, 30 * 2008);
  EXPECT_GT(report["memory"]["parts"]["seep"], 0);
}

TEST_F(Inspecting, AnAttachGivesOlderBlocksTheLineOfTheNewOnesLikeThem) {
  StartGrown({"depot"});
  const std::string text = AttachWhileServing({"--interval", "4k"}).out;
  const Json report = Report();
  const std::string site = SiteAt("StoreParcel", "tests/programs/grown.cc");
  EXPECT_THAT(GroupOf(report, "depot::Parcel")["site"].get<std::string>(), testing::EndsWith(site));
  EXPECT_EQ(GroupOf(report, "depot::Parcel")["count"], 160000);
  EXPECT_FALSE(GroupOf(report, "text").contains("site"));
  EXPECT_EQ(report["suspects"].at(0)["held_by"], Json({"depot::shelf", "depot::Shelf"}));
  const std::string notes = report["suspects"][0]["notes"].dump();
  ASSERT_THAT(notes, HasSubstr("About "));
  EXPECT_NEAR(std::stod(notes.substr(notes.find("About ") + 6)), 80, 6);  // thousands
  EXPECT_THAT(text, HasSubstr("were there before seep attached"));
  EXPECT_LT(report["memory"]["parts"]["before_attach"].get<double>(), 2 << 20);
}

TEST_F(Inspecting, WhatOnlyLostObjectsHoldIsNotCalledReferenced) {
  StartGrown({"lose_owners"});
  const std::string text = AttachWhileServing({"--references"}).out;
  EXPECT_THAT(text,
              HasSubstr("lost       most of it: only lost objects point to it: depot::Ticket"));
  EXPECT_THAT(text, Not(HasSubstr("other heap memory")));
}

TEST_F(Inspecting, AWorkerThatHasChangedItsUserGetsAVerdictToo) {
  SKIP_UNLESS(geteuid() == 0, "root");
  ASSERT_EQ(chown(scratch_.path().c_str(), 65534, 65534), 0);
  StartGrown({"lose_as_nobody"});
  EXPECT_THAT(AttachWhileServing().out, HasSubstr("An inspection of memory found"));
  const Json report = Report();
  EXPECT_FALSE(report.contains("scan"));
  EXPECT_EQ(report["verdict"], "leak");
  EXPECT_THAT(report["suspects"].at(0)["site"].get<std::string>(), HasSubstr("LoseRequest"));
  EXPECT_THAT(report["warning_keys"], Not(testing::Contains("lost_before")));
  // A part of the run has neither a census nor the inspection.
  EXPECT_EQ(Report({"--to", "1500ms"})["suspects"].size(), 1);
}

TEST_F(Inspecting, AnAttachDoesNotClearAProcessThatHasLostMemoryBefore) {
  UseRealClock();
  StartGrown({"depot"});
  const auto tool = StartAttach();
  AwaitRecordedSeconds(1.5);
  Interrupt(*tool);
  const Json report = Report();
  ExpectDepot(report);
  EXPECT_NE(report["verdict"], "none");
}

TEST_F(Inspecting, ASuspectOfARunHasItsHolder) {
  UseRealClock();
  StartService(
      {kSeep, "run", "--references", "-o", recording(), "--", Program("grown"), "filling", "20"});
  AwaitRecordedSeconds(3);
  EXPECT_THAT(Execute({kSeep, "snapshot", Pid(), "--references"}).out,
              HasSubstr("the global depot::shelf > depot::Shelf\n"));
  ExpectUnharmed();
  EXPECT_EQ(Report()["suspects"].at(0)["held_by"], Json({"depot::shelf", "depot::Shelf"}));
}

// seep run looks for holders in one pass, which cannot tell a lost block from one whose pointer
// moved.
TEST_F(Inspecting, OnePassCallsNothingLost) {
  StartGrown({"depot", "10"});
  const Target target(service_->pid());
  const auto inspect = [&](bool finds_lost) {
    LiveImage image(target, LiveImage::OpenMemory(target));
    return Inspect(image, {.finds_lost = finds_lost});
  };
  const double lost = inspect(true).BytesFrom(Holder::Root::kLost);
  ASSERT_GT(lost, 0);
  const Inspection once = inspect(false);
  EXPECT_EQ(once.BytesFrom(Holder::Root::kLost), 0);
  EXPECT_GE(once.BytesFrom(Holder::Root::kUnknown), lost);
}

TEST_F(Inspecting, WhatIsNoProcessOrCoreFileIsRefusedWithTheReason) {
  WriteFile(scratch_ / "core.zst", "\x28\xb5\x2f\xfd and so on");
  for (const auto& [source, reason] : {std::pair("core.zst", "unpack it"),
                                       {"./absent", "No such file"},
                                       {"4194305", "no process"}}) {
    const Result result = Execute({kSeep, "inspect", source});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr(reason));
  }
}

}  // namespace
}  // namespace seep::test
