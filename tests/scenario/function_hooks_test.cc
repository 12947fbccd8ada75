// Calls that seep sees only by hooking an allocator's functions themselves.
#include <fcntl.h>

#include <regex>

#include "tests/support/attaching.h"

namespace seep::test {
namespace {

class FunctionHooks : public WithService<Profiling> {
 protected:
  static constexpr size_t kJumpBytes = 5;

  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(Program("two_heaps")), "the static allocators");
  }

  // Returns each run of bytes in the code of the service's module that differs from its file, as
  // the file has it.
  std::vector<std::string> ChangesIn(const std::string& module) const {
    const std::string maps = Proc("maps");
    std::smatch row;
    const std::regex code(R"((\w+)-(\w+) r-xp (\w+) \S+ \d+ +(\S*)" + module + ")\n");
    if (!std::regex_search(maps, row, code)) throw std::runtime_error(maps);
    const auto number = [&row](int field) { return std::stoul(row[field], nullptr, 16); };
    std::string memory(number(2) - number(1), '\0');
    const int file = open(("/proc/" + Pid() + "/mem").c_str(), O_RDONLY);
    EXPECT_EQ(pread(file, memory.data(), memory.size(), static_cast<off_t>(number(1))),
              memory.size());
    close(file);
    // The last page's padding may hold the stub of an attach.
    const std::string original = ReadFile(row[4].str()).substr(number(3), memory.size() - 4096);
    std::vector<std::string> changes;
    for (size_t at = 0; at < original.size(); ++at) {
      if (memory[at] == original[at]) continue;
      changes.push_back(original.substr(at, kJumpBytes));
      at += kJumpBytes - 1;
    }
    return changes;
  }

  // A library without the decoder beside it can hook no function.
  void PreloadWithoutDecoder() {
    std::filesystem::copy_file(kLibrary, scratch_ / "libseep.so");
    environment_ = {{"LD_PRELOAD", scratch_ / "libseep.so"}, {"SEEP_OUTPUT", recording()}};
  }
};

TEST_F(FunctionHooks, AJemallocUnderAPrefixIsSeenBesideMalloc) {
  for (const char* program : {"two_heaps", "two_heaps_inlined"}) {
    SCOPED_TRACE(program);
    Record({Program(program), "now"});
    const Json report = Report();
    ExpectLeak(report, "LeakKey");
    ExpectExplained(report);
    EXPECT_EQ(BytesThrough("DecoyReply"), 0);
    EXPECT_EQ(report["process"]["allocator"], "jemalloc");
    // The decoys are in glibc's heap, and come to 58 MiB.
    const Json& parts = report["memory"]["parts"];
    EXPECT_NEAR(parts["malloc_live"].get<double>(), kLeakBytes + (58 << 20), 3 << 20);
    EXPECT_LT(parts["anonymous_mappings"], 1 << 20);
  }
}

TEST_F(FunctionHooks, AnAttachSeesLinkedAllocators) {
  for (const char* program : {"running_with_jemalloc", "running_with_tcmalloc"}) {
    SCOPED_TRACE(program);
    StartService({Program(program), "leak"});
    AttachWhileServing();
    ExpectLeakSinceAttach(Report(), "LeakOrder");
    ExpectUnharmed();
  }
}

TEST_F(FunctionHooks, AnAttachSeesAJemallocUnderAPrefixEachTime) {
  for (const char* program : {"two_heaps", "two_heaps_inlined"}) {
    SCOPED_TRACE(program);
    StartService({Program(program), "when_told"});
    for (int round = 0; round < 2; ++round) {
      AttachWhileServing({"--interval", "0"});
      EXPECT_EQ(BytesThrough("LeakKey"), kLeakBytes);
      EXPECT_EQ(BytesThrough("DecoyReply"), 0);
    }
    ExpectUnharmed();
  }
}

TEST_F(FunctionHooks, JemallocsOwnHooksAreNotInstalledBesideOtherThreads) {
  StartService({Program("two_heaps_inlined"), "when_told", "threaded"});
  AttachWhileServing();
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "undecided");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("inlined into their callers"));
  ExpectUnharmed();
}

TEST_F(FunctionHooks, AnAttachReadsTheSymbolsOfADeletedProgram) {
  std::filesystem::copy_file(Program("running_with_jemalloc"), scratch_ / "deployed");
  StartService({scratch_ / "deployed", "leak"});
  std::filesystem::remove(scratch_ / "deployed");
  AttachWhileServing();
  ExpectLeakSinceAttach(Report(), "LeakOrder");
  ExpectUnharmed();
}

TEST_F(FunctionHooks, PointersFromBeforeAnAttachAreFollowedAndStayEqual) {
  StartService({Program("running"), "stored_pointers"});
  AttachWhileServing();
  ExpectLeakSinceAttach(Report(), "LeakByPointer");
  EXPECT_LT(BytesThrough("DecoyFreedByPointer"), 31 * (80 + 97) * 1024 * 1.1);
  ExpectUnharmed();
}

TEST_F(FunctionHooks, ADetachRestoresTheCode) {
  for (const auto& [program, module] :
       {std::pair("running", "libc.so.6"), {"running_with_jemalloc", "running_with_jemalloc"}}) {
    StartService({Program(program), "idle"});
    const auto tool = StartAttach();
    const size_t while_attached = ChangesIn(module).size();
    Interrupt(*tool);
    EXPECT_GE(while_attached, 8) << module;
    // Only a jump in padding may stay. Every long no-op has these two bytes after its prefixes.
    EXPECT_THAT(ChangesIn(module), testing::Each(HasSubstr("\x0f\x1f"))) << module;
    ExpectUnharmed();
  }
}

TEST_F(FunctionHooks, WithoutThemALinkedAllocatorGetsAReasonAndNoVerdict) {
  PreloadWithoutDecoder();
  ASSERT_EQ(Execute({Program("leaks_with_tcmalloc"), "malloc"}).status, 0);
  const Json report = Report();
  EXPECT_EQ(report["verdict"], "blind");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("libseep_decoder.so could not be loaded"));
}

TEST_F(FunctionHooks, WithoutThemASharedAllocatorHasItsImportsPatched) {
  PreloadWithoutDecoder();
  environment_["LD_PRELOAD"].insert(0, "libc.so.6:");
  ASSERT_EQ(Execute({Program("leaks_not_pie"), "plugin", Program("libplugin_a.so")}).status, 0);
  const Json report = Report();
  ExpectLeak(report, "DecodeA");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("put libseep.so first"));
}

}  // namespace
}  // namespace seep::test
