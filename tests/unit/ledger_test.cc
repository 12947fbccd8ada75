// The guest's means of measuring resident memory and its limits.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <memory>
#include <random>

#include "interpose/collect/text_table.h"
#include "interpose/platform/cpu.h"
#include "interpose/sources/census/area_reader.h"
#include "interpose/sources/census/census_schedule.h"
#include "interpose/sources/census/memory_limit.h"
#include "interpose/sources/census/page_map.h"
#include "interpose/sources/census/usage_table.h"
#include "tests/support/process.h"

namespace seep::test {
namespace {

constexpr uint64_t kMiB = 1 << 20;

TEST(PageMaps, CountWrittenPagesAndNotThoseOnlyRead) {
  constexpr size_t kPages = 40000;
  auto* pages = static_cast<volatile char*>(mmap(
      nullptr, kPages * PageBytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(const_cast<char*>(pages), kPages * PageBytes(), MADV_NOHUGEPAGE);
  std::mt19937 random(1);
  std::vector<bool> written(kPages);
  for (size_t page = 0; page < kPages; page += 1 + random() % 6) {
    written[page] = random() % 2 == 0;
    if (written[page]) pages[page * PageBytes()] = 1;
    ASSERT_EQ(pages[page * PageBytes() + 1], 0);
  }
  const int pagemap = OpenFile("/proc/self/pagemap", O_RDONLY);
  const auto address = [&](size_t page) {
    return reinterpret_cast<uintptr_t>(pages) + page * PageBytes();
  };
  for (const auto method : {PageMap::Method::kBest, PageMap::Method::kEntryByEntry}) {
    const auto map = std::make_unique<PageMap>();
    map->Begin(pagemap, false, method);
    for (int round = 0; round < 100; ++round) {
      const auto first = static_cast<ptrdiff_t>(random() % kPages);
      const auto last = static_cast<ptrdiff_t>(first + random() % (kPages - first));
      const auto begin = written.begin();
      EXPECT_EQ(map->Count(address(first), address(last)).resident,
                PageBytes() * std::count(begin + first, begin + last, true));
      EXPECT_EQ(map->FirstResident(address(first), address(last)),
                address(std::find(begin + first, begin + last, true) - begin));
    }
    EXPECT_FALSE(map->failed());
  }
  CloseFile(pagemap);
}

TEST(AreaReaders, ReadLongListsAndOddNames) {
  const Scratch scratch;
  const std::string name = "/a b/" + std::string(4000, 'x') + " (deleted)";
  std::string maps = "10000-1f000 ---p 00000000 00:00 0 \n";
  for (int line = 0; line < 100; ++line)
    maps += "7f00a000-7f00c000 r--s 0000f000 fe:01 4711        " + name + "\n";
  WriteFile(scratch / "maps", maps);
  const auto reader = std::make_unique<AreaReader>();
  reader->Begin(OpenFile((scratch / "maps").c_str(), O_RDONLY));
  Area area;
  ASSERT_TRUE(reader->Next(area));
  EXPECT_TRUE(area.IsAnonymous() && !area.is_accessible && area.end == 0x1f000);
  for (int line = 0; line < 100; ++line) {
    ASSERT_TRUE(reader->Next(area));
    EXPECT_EQ(std::tie(area.start, area.is_shared, area.offset, area.inode, area.name),
              std::tuple(0x7f00a000U, true, 0xf000U, 4711U, name));
  }
  EXPECT_FALSE(reader->Next(area) || reader->failed());
}

TEST(UsageTables, EverNewFilesGoByTheirFolder) {
  const auto texts = std::make_unique<TextTable>();
  const auto table = std::make_unique<UsageTable>(*texts);
  const auto name_of = [&](int file) {
    const Usage* row = table->Row(1, "/data/segment-" + std::to_string(file) + " (deleted)");
    return texts->Get((*row)[format::kUsageFile]).substr(1);
  };
  for (int file = 0; file < 5000; ++file) name_of(file);
  EXPECT_EQ(name_of(7), "/data/segment-7 (deleted)");
  EXPECT_EQ(name_of(4000), "/data/* (deleted)");
}

class MemoryLimits : public testing::Test {
 protected:
  void Write(const std::string& file, const std::string& content) const {
    std::filesystem::create_directories((root_.path() / file).parent_path());
    WriteFile(root_ / file, content);
  }
  std::pair<uint64_t, uint64_t> Read(std::string_view membership) {
    limit_->Close();
    limit_->Open(membership, root_.path().string(), false);
    return {limit_->Read().limit, limit_->Read().charged};
  }

  Scratch root_;
  std::unique_ptr<MemoryLimit> limit_ = std::make_unique<MemoryLimit>();
};

TEST_F(MemoryLimits, V2TakesTheTightestAncestorWithoutItsFileCache) {
  Write("pods/a/app/memory.max", "max\n");
  Write("pods/a/memory.max", "3000\n");
  Write("pods/a/memory.current", "2000\n");
  Write("pods/a/memory.stat", "anon 1\ninactive_file 300\nactive_file 200\n");
  Write("pods/memory.max", "9000\n");
  EXPECT_EQ(Read("0::/pods/a/app\n"), std::pair(3000UL, 1500UL));
  Write("pods/memory.current", "8000\n");
  EXPECT_EQ(Read("0::/pods/a/app\n"), std::pair(9000UL, 8000UL));
}

TEST_F(MemoryLimits, V1InAContainerThatIsToldTheHostsPath) {
  Write("memory/memory.limit_in_bytes", "4096\n");
  Write("memory/memory.usage_in_bytes", "1000\n");
  Write("memory/memory.stat", "active_file 1\ntotal_inactive_file 100\ntotal_active_file 50\n");
  EXPECT_EQ(Read("5:cpu,cpuacct:/x\n4:blkio,memory:/docker/12ab\n0::/\n"),
            std::pair(4096UL, 850UL));
  EXPECT_EQ(Read("5:cpu:/\n").first, 0);
}

TEST_F(MemoryLimits, V2HighCountsIfItComesFirst) {
  Write("app/memory.max", "max\n");
  Write("app/memory.high", "3000\n");
  Write("app/memory.current", "2000\n");
  EXPECT_EQ(Read("0::/app\n"), std::pair(3000UL, 2000UL));
  EXPECT_TRUE(limit_->Read().throttles);
  Write("app/memory.max", "2500\n");
  EXPECT_EQ(limit_->Read().limit, 2500);
  EXPECT_FALSE(limit_->Read().throttles);
}

TEST_F(MemoryLimits, V1HasTheLimitOfAnAncestorThatItCannotSee) {
  Write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  Write("memory/memory.usage_in_bytes", "1000\n");
  Write("memory/memory.stat", "cache 0\nhierarchical_memory_limit 4096\n");
  EXPECT_EQ(Read("4:memory:/pod/app\n"), std::pair(4096UL, 1000UL));
}

TEST_F(MemoryLimits, NoneUntilOneIsSet) {
  Write("memory/job/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(Read("4:memory:/job\n").first, 0);
  Write("memory/job/memory.limit_in_bytes", "8192\n");
  EXPECT_EQ(limit_->Read().limit, 8192);
}

struct Spending {
  uint64_t censuses = 0;
  double share_of_cpu = 0;
};

// A process that grows evenly to `bytes`, and whose last census costs `cost`.
Spending Simulate(uint64_t seconds, uint64_t bytes, uint64_t cost) {
  CensusSchedule schedule;
  Spending spending;
  for (uint64_t now = 0; now < seconds * kSecond; now += 40 * kMillisecond) {
    const double size = (1 + static_cast<double>(now) / static_cast<double>(seconds * kSecond)) / 2;
    const CensusSchedule::Reading reading{
        now, static_cast<uint64_t>(size * static_cast<double>(bytes)), 0};
    if (!schedule.IsDue(reading)) continue;
    schedule.Taken(reading, static_cast<uint64_t>(size * static_cast<double>(cost)));
    ++spending.censuses;
    spending.share_of_cpu +=
        size * static_cast<double>(cost) / static_cast<double>(seconds * kSecond);
  }
  return spending;
}

TEST(CensusSchedules, ALargeProcessStaysWithinItsShareOfACpu) {
  const Spending spending = Simulate(600, 10240 * kMiB, 150 * kMillisecond);
  EXPECT_LT(spending.share_of_cpu, 0.003);
  EXPECT_GE(spending.censuses, 10);
}

TEST(CensusSchedules, OneCensusThatSeemsCostlyLeavesNoGap) {
  CensusSchedule schedule;
  schedule.Taken({kSecond, 100 * kMiB, 0}, kMillisecond);
  schedule.Taken({2 * kSecond, 100 * kMiB, 0}, 30 * kMillisecond);
  EXPECT_TRUE(schedule.IsDue({2500 * kMillisecond, 110 * kMiB, 0}));
  schedule.Taken({2500 * kMillisecond, 110 * kMiB, 0}, 30 * kMillisecond);
  EXPECT_FALSE(schedule.IsDue({10 * kSecond, 120 * kMiB, 0}));
}

TEST(CensusSchedules, AShortRunGetsEnoughToJudge) {
  EXPECT_GE(Simulate(4, 200 * kMiB, 2 * kMillisecond).censuses, 16);
}

}  // namespace
}  // namespace seep::test
