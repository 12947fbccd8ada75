// seep inspect names the Java objects that own native memory, and their paths from a root.
#include "tests/jvm/jdks.h"
#include "tests/support/inspecting.h"

namespace seep::test {
namespace {

class JavaOwners : public WithService<OnJdk> {
 protected:
  // The young generation is large enough that no collection follows the program's own.
  void StartGrown(const Words& options) {
    StartService(
        Java(Words{"-Xms256m", "-Xmn128m", "-XX:TieredStopAtLevel=1"} + options, {"Grown"}));
  }

  Json AttachWhileItGrows() {
    const auto tool = StartAttach({"--interval", "0"});
    WriteFile(scratch_ / "go", "");
    WaitUntil([this] { return service_->OutputSoFar().find("done\n") != std::string::npos; });
    Interrupt(*tool);
    return Report();
  }

  static void ExpectHolder(const Json& group, const Json& path, int count) {
    EXPECT_EQ(group["held_by"], path);
    EXPECT_EQ(group["holders"][0]["count"], count) << group.dump(1);
    EXPECT_EQ(group["lost_bytes"], 0);
  }

  static void ExpectOwners(const Json& report) {
    const Json streams = GroupOf(report, "zlib deflate streams");
    ExpectHolder(streams, {"Grown.open", "ConcurrentHashMap", "GZIPOutputStream", "Deflater"}, 200);
    EXPECT_NEAR(streams["bytes"].get<double>() / 250, 268000, 3000);
    EXPECT_NEAR(streams["garbage_bytes"].get<double>() / 268000, 49.5, 1);

    const Json buffers = GroupOf(report, "direct buffers");
    ExpectHolder(buffers, {"Grown.frames", "ArrayList", "DirectByteBuffer"}, 100);
    EXPECT_EQ(buffers["holders"].at(1)["path"],
              Json({"the thread \"main\"", "ThreadLocal", "DirectByteBuffer"}));
    EXPECT_EQ(buffers["holders"].at(2)["path"],
              Json({"Grown.hook", "Grown$1", "DirectByteBuffer"}));
    EXPECT_EQ(GroupOf(report, "mapped buffers")["count"], 10);
    ExpectHolder(GroupOf(report, "mapped buffers"),
                 {"Grown.segments", "ArrayList", "DirectByteBuffer"}, 10);
    ExpectHolder(GroupOf(report, "native handles of Grown$Cursor"),
                 {"Grown.cursors", "ArrayList", "Grown$Cursor"}, 300);
    ExpectHolder(GroupOf(report, "classes of URLClassLoader"),
                 {"Grown.plugins", "ArrayList", "Grown$Plugin", "URLClassLoader"}, 150);
    if (GetParam().release >= 22) {
      ExpectHolder(GroupOf(report, "FFM memory segments"),
                   {"Grown.arena", "ArenaImpl", "SharedSession"}, 40);
    }
    EXPECT_THAT(report["warnings"], IsEmpty());
  }
};

TEST_P(JavaOwners, EachKindOfNativeMemoryHasItsOwnerWithAnyCollectorAndLayout) {
  std::vector<Words> variants = {{"-XX:+UseG1GC"},
                                 {"-XX:+UseParallelGC", "-XX:-UseCompressedOops"}};
  if (GetParam().release >= 25)
    variants.push_back({"-XX:+UseShenandoahGC", "-XX:+UseCompactObjectHeaders"});
  for (const Words& options : variants) {
    SCOPED_TRACE(options[0]);
    StartGrown(options);
    ExpectOwners(InspectAsJson(Pid()));
  }
}

TEST_P(JavaOwners, TheLedgerAndTheTrackedMemoryAgreeWithTheJvm) {
  StartGrown({"-XX:+UseSerialGC", "-XX:NativeMemoryTracking=summary", "-Xshare:off"});
  const Json report = InspectAsJson(Pid());
  ExpectOwners(report);

  const auto kibibytes_after = [this](const std::string& command, const std::string& label) {
    const std::string out = Execute({GetParam().Tool("jcmd"), Pid(), command}).out;
    return 1024 * std::stod(out.substr(out.find_first_of("0123456789", out.find(label))));
  };
  // Before JDK 11, what Unsafe allocates counts as the JVM's own.
  const std::string category = GetParam().release >= 11 ? "Other" : "Internal";
  const double tracked = kibibytes_after("VM.native_memory", category + " (reserved");
  EXPECT_NEAR(report["inspection"]["native_memory_tracking"][category].get<double>(), tracked,
              tracked / 20);
  const double used = GetParam().release >= 25
                          ? kibibytes_after("VM.metaspace", "Metaspace        used")
                          : kibibytes_after("GC.heap_info", "Metaspace");
  EXPECT_NEAR(report["memory"]["parts"]["metaspace"].get<double>(), 1.15 * used, 0.25 * used);
}

TEST_P(JavaOwners, AnAttachNamesTheHolderOfALeakAndCountsItsOlderStreams) {
  StartGrown({});
  const Json report = AttachWhileItGrows();
  const Json& suspect = report["suspects"].at(0);
  EXPECT_EQ(report["verdict"], "leak");
  EXPECT_EQ(suspect["held_by"],
            Json({"Grown.open", "ConcurrentHashMap", "GZIPOutputStream", "Deflater"}));
  const std::string notes = suspect["notes"].dump();
  ASSERT_THAT(notes, HasSubstr(" more like them"));
  EXPECT_NEAR(std::stod(notes.substr(notes.find("About ") + 6)), 200, 4);
  EXPECT_EQ(GroupOf(report, "zlib deflate streams")["site"], suspect["site"]);
  EXPECT_GT(report["memory"]["parts"]["metaspace"].get<double>(), 400 << 10);
}

TEST_P(JavaOwners, GrowingClassesAndMappingsHaveTheirPins) {
  StartGrown({"-Dpins=true"});
  const Json report = AttachWhileItGrows();
  std::map<std::string, Json> holders;
  for (const Json& suspect : report["suspects"]) holders[suspect["kind"]] = suspect["held_by"];
  EXPECT_EQ(holders["metaspace"],
            Json({"Grown.plugins", "ArrayList", "Grown$Plugin", "URLClassLoader"}));
  EXPECT_EQ(holders["file"], Json({"Grown.segments", "ArrayList", "DirectByteBuffer"}));
}

TEST_P(JavaOwners, WhatABusyQueueHoldsIsNoGarbage) {
  StartService(Java({"-Xmx32m", "-XX:TieredStopAtLevel=1"}, {"Grown", "rotate"}));
  const Json buffers = GroupOf(InspectAsJson(Pid()), "direct buffers");
  EXPECT_EQ(buffers["held_by"], Json({"Grown.pool", "LinkedBlockingQueue", "DirectByteBuffer"}));
  EXPECT_LT(buffers["garbage_bytes"].get<double>(), 0.05 * buffers["bytes"].get<double>());
}

// The tool's helper leaves its result in a file in memory, and the tool takes it once it has ended.
TEST_P(JavaOwners, ARunNamesTheHolderOfALeakUnasked) {
  StartService(Words{kSeep, "run", "-o", recording(), "--"} +
               Java({"-Xmx32m", "-XX:TieredStopAtLevel=1"}, {"Grown", "stream"}));
  WaitUntil([this] {
    std::error_code gone;
    for (const auto& file : std::filesystem::directory_iterator("/proc/" + Pid() + "/fd", gone)) {
      if (std::filesystem::read_symlink(file, gone).string().starts_with("/memfd:seep-holders") &&
          std::filesystem::file_size(file, gone) > 0 && !gone) {
        const std::string children = Proc("task/" + Pid() + "/children");
        return std::ranges::count(children, ' ') == 1;
      }
    }
    return false;
  });
  ExpectUnharmed(128 + SIGTERM);
  EXPECT_EQ(Report()["suspects"].at(0)["held_by"],
            Json({"Grown.open", "ConcurrentHashMap", "GZIPOutputStream", "Deflater"}));
}

ON_JDKS_FROM(8, JavaOwners);

}  // namespace
}  // namespace seep::test
