// A recording that is cut anywhere gives what is whole, and one that is damaged anywhere says so.
#include <protozero/pbf_writer.hpp>

#include "interpose/format/frame.h"
#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

using testing::ThrowsMessage;

// Made by: seep run -e memory,cpu,alloc,lock --references -o v3.seep -- java Events leak
const std::string kEventsFixture = kSource + "/tests/fixtures/v3.seep";
// Made by: seep run -o v2.seep -- mappings middles
const std::string kLedgerFixture = kSource + "/tests/fixtures/v2.seep";
// Made by: seep run --interval 0 -o v1.seep -- leaks malloc
const std::string kFixture = kSource + "/tests/fixtures/v1.seep";

class Recordings : public Profiling {
 protected:
  Profile Read(const std::string& bytes) const {
    WriteFile(recording(), bytes);
    return ReadRecording(recording()).profile;
  }
  void ExpectError(const std::string& bytes, const std::string& cause) const {
    EXPECT_THAT([&] { Read(bytes); },
                ThrowsMessage<Error>(testing::AllOf(HasSubstr(recording()), HasSubstr(cause))));
  }

  const std::string whole_ = ReadFile(kFixture);
};

TEST_F(Recordings, VersionOneOpensWhole) {
  const Json report = ReportOn(kFixture);
  ExpectLeak(report, "LeakHeaders (leaks.cc:");
  EXPECT_EQ(report["suspects"][0]["bytes"], kLeakBytes);
  EXPECT_EQ(report["suspects"][0]["blocks"], 40000);
  EXPECT_EQ(report["process"]["exit_status"], 0);
  EXPECT_THAT(report["process"]["command_line"].back(), "***");
  environment_["SEEP_COMMAND_LINE"] = "1";
  const Json whole = Json::parse(Execute({kSeep, "report", kFixture, "-f", "json"}).out);
  EXPECT_THAT(whole["process"]["command_line"].back(), "malloc");
  EXPECT_EQ(report["steady"].size(), 2);
  EXPECT_GT(report["memory"]["parts"]["malloc_live"], 2 * kLeakBytes);
  EXPECT_THAT(report["memory"]["unmeasured"].dump(), HasSubstr("allocator_retained"));
}

TEST_F(Recordings, VersionTwoOpensWhole) {
  const Json report = ReportOn(kLedgerFixture);
  ExpectLeak(report, "LeakMiddles (mappings.cc:");
  ExpectExplained(report);
  EXPECT_EQ(report["suspects"][0]["kind"], "mapping");
  EXPECT_EQ(report["suspects"][0]["resident_bytes"], kLeakBytes);
  EXPECT_EQ(report["memory"]["parts"]["anonymous_mappings"], kLeakBytes);
}

TEST_F(Recordings, VersionThreeOpensWhole) {
  const Json report = ReportOn(kEventsFixture);
  EXPECT_THAT(report["events"], ElementsAre("memory", "cpu", "alloc", "lock"));
  EXPECT_EQ(report["suspects"].at(0)["site"], "Events.keepOrder (Events.java:78)");
  EXPECT_EQ(report["suspects"][0]["held_bytes"], 50503202);
  EXPECT_EQ(report["cpu"]["samples"], 49);
  EXPECT_EQ(report["scan"]["bytes"], 166899712);
  EXPECT_EQ(report["steady"].at(2)["references"].at(0)["held_by"], "java_heap");
  ExpectExplained(report);
}

TEST_F(Recordings, EveryPrefixIsARecording) {
  size_t ticks = 0;
  size_t unwarned = 0;
  for (size_t size = sizeof(format::FileHeader); size <= whole_.size(); ++size) {
    const Profile profile = Read(whole_.substr(0, size));
    ASSERT_GE(profile.ticks.size(), ticks);
    ticks = profile.ticks.size();
    unwarned += profile.warnings.empty() ? 1 : 0;
  }
  EXPECT_GT(ticks, 40);
  EXPECT_LE(unwarned, ticks + 2);  // only where a chunk ends
}

TEST_F(Recordings, EveryFlippedBitIsNoticed) {
  for (size_t at = 0; at < whole_.size(); ++at) {
    std::string bytes = whole_;
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
    ASSERT_THROW(Read(bytes), Error) << at;
  }
}

TEST_F(Recordings, ErrorsNameTheCause) {
  ExpectError("", "is empty");
  ExpectError(
      "\x7f"
      "ELF and so on, for more than a header",
      "not a seep recording");
  ExpectError(whole_.substr(0, 20), "cut off");
  ExpectError(std::string(whole_).erase(5, 1), "copied as text");
  ExpectError(EncodeHeader({.version = format::kVersion + 1}), "use a newer seep");
  ExpectError(std::string(whole_).replace(500, 4, "oops"), "fails its checksum");
}

TEST_F(Recordings, ZeroesAfterAPowerCutAreATruncation) {
  const Profile profile = Read(whole_ + std::string(5000, '\0'));
  EXPECT_EQ(profile.ticks.size(), Read(whole_).ticks.size());
  EXPECT_THAT(profile.warnings, ElementsAre(testing::Field(&Warning::key, "truncated")));
}

TEST_F(Recordings, UnknownRecordsAreSkipped) {
  std::string payload;
  protozero::pbf_writer(payload).add_string(1000, "from a later release");
  EXPECT_EQ(Read(whole_ + EncodeChunk(payload)).ticks.size(), Read(whole_).ticks.size());
}

TEST_F(Recordings, ASmallFileThatWouldExpandHugelyIsRefused) {
  const auto file_with = [](uint64_t depth, size_t stacks) {
    std::vector<uint64_t> nodes;
    for (uint64_t node = 0; node < depth; ++node)
      nodes.insert(nodes.end(), {1, format::Frame(format::Marker::kCutShort).word()});
    std::vector<uint64_t> series;
    for (size_t stack = 0; stack < stacks; ++stack) series.insert(series.end(), {depth, 0, 0});
    std::string payload;
    protozero::pbf_writer writer(payload);
    writer.add_packed_uint64(static_cast<uint32_t>(format::Record::kNodes), nodes.begin(),
                             nodes.end());
    writer.add_packed_uint64(static_cast<uint32_t>(format::Record::kSeries), series.begin(),
                             series.end());
    return EncodeHeader({}) + EncodeChunk(payload);
  };
  EXPECT_EQ(Read(file_with(4096, 10)).series.size(), 10);
  ExpectError(file_with(4097, 10), "stack depth");
  ExpectError(file_with(4096, 40000), "more than 134,217,728 frames");
}

TEST_F(Recordings, ReferencesToNothingAreRefused) {
  for (const auto record : {format::Record::kNodes, format::Record::kSeries}) {
    std::string payload;
    const std::array<uint64_t, 6> numbers = {9999, 9999, 9999, 9999, 9999, 9999};
    protozero::pbf_writer(payload).add_packed_uint64(static_cast<uint32_t>(record), numbers.begin(),
                                                     numbers.end());
    ExpectError(whole_ + EncodeChunk(payload), "invalid stack");
  }
}

}  // namespace
}  // namespace seep::test
