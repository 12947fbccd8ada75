// A block in a pool is charged to the line that took it, and counts once.
#include "tests/support/attaching.h"

namespace seep::test {
namespace {

const Words kNamedPool = {"--pool", "shop::Slabs::Get(pool,size) shop::Slabs::Put(pool,block)",
                          "--pool", "shop::Slabs::Clear(pool)"};

class Pools : public WithService<Profiling> {
 protected:
  void ExpectLeakInPool() const {
    const Json report = Report();
    ExpectLeak(report, "LeakEntry");
    EXPECT_EQ(report["suspects"][0]["kind"], "pool");
    EXPECT_THAT(report["undecided"], IsEmpty());
    EXPECT_THAT(report["suspects"][0]["notes"].dump(), HasSubstr("They pin at least"));
    ExpectExplained(report);
    // The decoys from malloc come to 58 MiB.
    const Json& parts = report["memory"]["parts"];
    EXPECT_NEAR(parts["pools_in_use"].get<double>(), kLeakBytes, kLeakBytes / 8);
    EXPECT_NEAR(parts["malloc_live"].get<double>(), 58 << 20, 2 << 20);
    EXPECT_EQ(BytesThrough("DecoyBatch"), 0);
  }
};

TEST_F(Pools, OfStdPmrNeedNoChange) {
  for (const char* mode : {"pmr", "synchronized"}) {
    SCOPED_TRACE(mode);
    Record({Program("pools"), mode});
    ExpectLeakInPool();
  }
}

TEST_F(Pools, TheMacrosNeedNoLibrary) {
  EXPECT_EQ(Execute({Program("pools"), "macros", "healthy"}).status, 0);
  Record({Program("pools"), "macros"});
  ExpectLeakInPool();
}

TEST_F(Pools, FunctionsCanBeNamed) {
  Record({Program("pools"), "silent"}, kNamedPool);
  ExpectLeakInPool();
  Record({Program("pools"), "silent"},
         {"--pool",
          "shop::Slabs::Get(pool)=1k, shop::Slabs::Put(_, block), shop::Slabs::Clear(pool)"});
  ExpectLeakInPool();
}

TEST_F(Pools, EveryBlockCountsOnceWithoutSampling) {
  for (const char* mode : {"pmr", "macros", "silent"}) {
    Record({Program("pools"), mode},
           Words{"--interval", "0"} + (mode == std::string("silent") ? kNamedPool : Words{}));
    EXPECT_EQ(BytesThrough("LeakEntry"), kLeakBytes) << mode;
    EXPECT_EQ(BytesThrough("DecoyRequest"), 0) << mode;
    EXPECT_EQ(BytesThrough("DecoyRequest", "allocated"), 500 * 100 * 1024) << mode;
  }
}

TEST_F(Pools, ABlockThatIsSeenInTwoWaysCountsOnce) {
  Record({Program("pools"), "oversized"});
  ExpectLeak(Report(), "LeakOversized");
  Record({Program("pools"), "macros"}, kNamedPool);
  ExpectLeak(Report(), "LeakEntry");
}

TEST_F(Pools, HealthyOnesAreCleared) {
  for (const char* mode : {"pmr", "macros"}) {
    Record({Program("pools"), mode, "healthy"});
    EXPECT_EQ(Report()["verdict"], "none") << mode;
  }
}

TEST_F(Pools, AreSeenByEachAttach) {
  for (const std::string kind : {"pmr", "macros", "silent"}) {
    SCOPED_TRACE(kind);
    StartService({Program("pools"), "when_told", kind});
    for (int round = 0; round < 2; ++round) {
      AttachWhileServing(Words{"--interval", "0"} + (kind == "silent" ? kNamedPool : Words{}));
      EXPECT_EQ(BytesThrough("LeakEntry"), kLeakBytes);
    }
    Serve();
    ExpectUnharmed();
  }
}

TEST_F(Pools, TheChunksOfAnUnseenOneMayBeInnocent) {
  for (const auto& [program, mode] :
       {std::pair("pools", "silent"), {"pools_static_runtime", "pmr"}}) {
    Record({Program(program), mode});
    const Json report = Report();
    EXPECT_THAT(report["suspects"].at(0)["notes"].dump(), HasSubstr("the leak may be elsewhere"))
        << mode;
    EXPECT_THAT(report.dump(), HasSubstr("--pool")) << mode;
  }
}

TEST_F(Pools, ChunksThatGrowWithoutBlocksAreNotCleared) {
  Record({Program("pools"), "hoarding"});
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "undecided");
  EXPECT_THAT(report["undecided"].dump(), HasSubstr("keeps taking chunks"));
  EXPECT_NEAR(report["memory"]["parts"]["pools_free"].get<double>(), 500 << 16, 3 << 20);
}

TEST_F(Pools, ReturnsThatGoUnseenGiveAWarningAndNoSuspect) {
  Record({Program("pools"), "hoarding", "silent"},
         {"--pool", "shop::Slabs::Get(pool,size) shop::Slabs::Clear(pool)"});
  const Json report = Report();
  EXPECT_THAT(report["suspects"], IsEmpty());
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("in a way that seep does not see"));
}

TEST_F(Pools, AFunctionThatIsMissingIsNamed) {
  Record({Program("pools"), "silent", "healthy"},
         {"--pool", "shop::Slabs::Get(pool,size) Put(block)"});
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "undecided");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("there is no symbol for Put"));
}

TEST_F(Pools, ADescriptionThatCannotWorkIsRefused) {
  for (const char* text :
       {"get(size)", "get(bytes) put(block)", "get put", "get(size put(block)"}) {
    const Result result = Execute({kSeep, "run", "--pool", text, "--", "true"});
    EXPECT_NE(result.status, 0) << text;
    EXPECT_THAT(result.err, HasSubstr("put(pool,block)")) << text;
  }
}

TEST_F(Pools, ASnapshotKeepsBlocksAndChunksApart) {
  Record({Program("pools"), "macros"});
  const std::string snapshot = scratch_ / "end.seep";
  ASSERT_EQ(Execute({kSeep, "snapshot", recording(), "-o", snapshot}).status, 0);
  const Json parts = ReportOn(snapshot)["memory"]["parts"];
  EXPECT_NEAR(parts["pools_in_use"].get<double>(), kLeakBytes, kLeakBytes / 8);
}

}  // namespace
}  // namespace seep::test
