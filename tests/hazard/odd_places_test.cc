// Allocations in odd places are counted exactly, and their stacks are whole or say that they are
// not.
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

using testing::ContainsRegex;

class OddPlaces : public Profiling {
 protected:
  void ExpectBlocks(const Words& arguments, int blocks) const {
    RecordExactly(Words{Program("odd_places")} + arguments);
    EXPECT_EQ(BytesThrough("KeepBlock"), 777 * blocks);
  }
  std::string OnlyStack(const Words& arguments, int blocks = 1) const {
    ExpectBlocks(arguments, blocks);
    const auto stacks = StacksThrough("KeepBlock");
    EXPECT_EQ(stacks.size(), 1);
    return stacks.empty() ? "" : stacks.begin()->first;
  }
};

TEST_F(OddPlaces, ARealignedStack) {
  EXPECT_THAT(OnlyStack({"realigned"}),
              ContainsRegex("^_start;.*;main;.*;Realigned;KeepBlock;malloc$"));
}

TEST_F(OddPlaces, AFrameThatNoSimpleRuleCovers) {
  EXPECT_THAT(OnlyStack({"odd_frame"}),
              ContainsRegex("^_start;.*;main;.*CallWithOddFrame;KeepBlock;malloc$"));
}

TEST_F(OddPlaces, AFrameWithoutUnwindTableIsNotGuessedAt) {
  EXPECT_EQ(OnlyStack({"no_unwind_table"}), "[cut short];CallWithoutUnwindTable;KeepBlock;malloc");
}

TEST_F(OddPlaces, ASignalHandler) {
  for (const char* mode : {"signal", "signal_stack"}) {
    EXPECT_THAT(OnlyStack({mode}),
                ContainsRegex("^_start;.*;main;.*RaiseSignal;.*KeepBlock;malloc$"));
  }
}

TEST_F(OddPlaces, DeepRecursion) {
  EXPECT_THAT(OnlyStack({"recursion", "900"}), testing::StartsWith("_start;"));
  EXPECT_THAT(OnlyStack({"recursion", "5000"}), testing::StartsWith("[too deep];Recurse;"));
}

TEST_F(OddPlaces, AFiber) { EXPECT_THAT(OnlyStack({"fiber"}, 2), Not(HasSubstr("main"))); }

TEST_F(OddPlaces, TheLastTwoKilobytesOfAStack) { ExpectBlocks({"small_stack"}, 1); }

TEST_F(OddPlaces, TheDestructorsOfAThread) { ExpectBlocks({"thread_destructors"}, 200); }

TEST_F(OddPlaces, ErrnoAndDlerrorAreKept) { ExpectBlocks({"errno"}, 1); }

TEST_F(OddPlaces, UnderTheLoadersLock) {
  ExpectBlocks({"loader_storm", Program("libplugin_a.so"), Program("libplugin_b.so")}, 1000);
}

TEST_F(OddPlaces, AnAddressThatAnotherThreadJustFreed) {
  environment_["GLIBC_TUNABLES"] = "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0";
  ExpectBlocks({"address_reuse"}, 2000);
}

TEST_F(OddPlaces, TheLoaderStillKnowsItsCaller) { ExpectBlocks({"open_sibling"}, 1); }

TEST_F(OddPlaces, AProbeDoesNotFindAHookInPlaceOfTheRealThing) { ExpectBlocks({"probe"}, 1); }

TEST_F(OddPlaces, AFreeThatWasLookedUpInLibc) {
  ExpectBlocks({"free_found_in_libc"}, 1);
  EXPECT_LT(BytesThrough(""), 1 << 20);
}

TEST_F(OddPlaces, ACProgramThatOpensCxxCodeKeepsItsExceptions) {
  EXPECT_EQ(RecordExactly({Program("c_host"), Program("libplugin_a.so")}).out, "caught 2\n");
  EXPECT_EQ(BytesThrough("ThrowAndCatch;operator new;malloc"), 4321);
}

TEST_F(OddPlaces, ALibraryThatACProgramOpensKeepsItsOwnOperatorNew) {
  EXPECT_EQ(RecordExactly({Program("c_host"), Program("libplugin_replaced_new.so")}).out,
            "caught 2\n");
  EXPECT_EQ(BytesThrough("ThrowAndCatch;operator new;malloc"), 4321 + 64);
}

TEST_F(OddPlaces, AProgramThatReplacesOperatorNew) {
  RecordExactly({Program("entry_points_replaced_new")});
  EXPECT_EQ(BytesThrough("Keep1011"), 1011 + 64);
  EXPECT_EQ(BytesThrough("DropByOperators"), 0);
}

TEST_F(OddPlaces, TheGuestNeedsOnlyLibcAndLittleThreadStorage) {
  for (const std::string& library : {kLibrary, kJdk.empty() ? kLibrary : kAgent}) {
    const std::string elf =
        Execute({"readelf", "-W", "--dynamic", "--dyn-syms", "--segments", library}).out;
    EXPECT_THAT(elf, HasSubstr("Shared library: [libc.so.6]"));
    EXPECT_THAT(
        elf, Not(ContainsRegex(
                 "libstdc|libgcc|libunwind|libm\\.so|__tls_get_addr|_Unwind_|UND abort|_ZN4seep")));
    EXPECT_THAT(elf, ContainsRegex("TLS +(0x[0-9a-f]+ +){4}0x0000[0-7]"));
  }
}

}  // namespace
}  // namespace seep::test
