// Holds the recorded ranges against /proc/self/maps. This program has the hooks linked in.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <thread>

#include "interpose/hooks/system_hooks.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/syscall.h"
#include "interpose/session/current_session.h"

namespace seep {
namespace {

constexpr size_t kPages = 96;

// One letter for each page: unmapped '.', private 'p', shared 's', file 'f'; capital if accessible.
using Picture = std::string;

char Letter(char letter, bool is_accessible) {
  return is_accessible ? static_cast<char>(std::toupper(letter)) : letter;
}

uint64_t MappedBytes() {
  const SessionRef session;
  return session->collector.tables.Lock()->totals.mapped_bytes();
}

class Ranges : public testing::TestWithParam<unsigned> {
 protected:
  // Far from where the kernel puts mappings, so that nothing else fills the holes.
  const uintptr_t start_ = uintptr_t{0x200} << 32;
  const uintptr_t end_ = start_ + kPages * PageBytes();
  const int file_ = open("/proc/self/exe", O_RDONLY);
  std::mt19937 random_{GetParam()};

  void TearDown() override {
    munmap(reinterpret_cast<void*>(start_), end_ - start_);
    close(file_);
  }

  void Paint(Picture& picture, uintptr_t start, uintptr_t end, char letter) const {
    for (uintptr_t page = std::max(start, start_); page < std::min(end, end_);
         page += PageBytes()) {
      picture[(page - start_) / PageBytes()] = letter;
    }
  }

  Picture ByKernel() const {
    Picture picture(kPages, '.');
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      const std::string permissions = line.substr(line.find(' ') + 1, 4);
      const char letter = permissions[3] == 's'                 ? 's'
                          : line.find('/') != std::string::npos ? 'f'
                                                                : 'p';
      Paint(picture, std::stoul(line, nullptr, 16),
            std::stoul(line.substr(line.find('-') + 1), nullptr, 16),
            Letter(letter, !permissions.starts_with("---")));
    }
    return picture;
  }

  Picture BySeep() const {
    std::array<Range, kPages> ranges{};
    size_t count = 0;
    const SessionRef session;
    if (const auto tables = session->collector.tables.Lock()) {
      tables->ranges.Update(start_, end_, [&](const Range& range) {
        ranges.at(count++) = range;
        return false;
      });
    }
    Picture picture(kPages, '.');
    for (Range before; const Range& range : std::span(ranges).first(count)) {
      Paint(picture, range.start, range.end,
            Letter("psf"[static_cast<int>(range.backing)], range.IsCharged()));
      const bool should_have_merged =
          before.end == range.start && before.series == range.series &&
          before.state == range.state && before.backing == range.backing &&
          range.backing == Range::Backing::kPrivate &&
          (!range.IsCharged() ||
           session->collector.tables.unlocked().ages.AreOfOneCohort(before.birth, range.birth));
      EXPECT_FALSE(should_have_merged);
      before = range;
    }
    return picture;
  }

  // Half the calls go the way of syscall().
  template <typename... Args>
  long Call(long number, auto function, Args... args) {
    if (random_() % 2 == 0) return SyscallArgument(function(args...));
    return reinterpret_cast<long (*)(long, ...)>(RouteMappingSyscall(number))(
        number, SyscallArgument(args)...);
  }

  struct Span {
    char* start;
    size_t bytes;
  };

  // Its length may end within a page, and now and then it starts within one, which is refused.
  Span AnySpan() {
    const size_t first = random_() % kPages;
    const size_t pages = 1 + random_() % std::min<size_t>(kPages - first, 24);
    return {reinterpret_cast<char*>(start_ + first * PageBytes() + (random_() % 32 == 0 ? 8 : 0)),
            pages * PageBytes() - random_() % 2 * 100};
  }

  void Step(const Picture& now) {
    const auto [start, bytes] = AnySpan();
    const size_t first = (reinterpret_cast<uintptr_t>(start) - start_) / PageBytes();
    const Picture covered = now.substr(first, PageAtOrAfter(bytes) / PageBytes());
    const int protection = std::array{PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE}[random_() % 3];
    const int flags = std::array{MAP_PRIVATE | MAP_ANONYMOUS, MAP_PRIVATE | MAP_ANONYMOUS,
                                 MAP_SHARED | MAP_ANONYMOUS, MAP_PRIVATE}[random_() % 4];
    switch (random_() % 6) {
      case 0:
      case 1:
        Call(SYS_mmap, mmap, start, bytes, protection, flags | MAP_FIXED,
             (flags & MAP_ANONYMOUS) != 0 ? -1 : file_, 0);
        break;
      case 2:
        Call(SYS_munmap, munmap, start, bytes);
        break;
      case 3:
        // Across a hole it fails half way.
        if (covered.find('.') == Picture::npos)
          Call(SYS_mprotect, mprotect, start, bytes, protection);
        break;
      case 4:
        Call(SYS_mremap, mremap, start, bytes,
             std::min<size_t>(AnySpan().bytes, (kPages - first) * PageBytes()), 0);
        break;
      default:
        const Span target = AnySpan();
        // A move that fails may have unmapped its target.
        if (covered.size() == 1 && covered != ".") {
          Call(SYS_mremap, mremap, start, bytes, target.bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
               target.start);
        }
    }
  }
};

TEST_P(Ranges, SplitMergeAndReplaceAsInTheKernel) {
  const uint64_t others = MappedBytes();
  Picture expected = ByKernel();
  for (int step = 0; step < 1500; ++step) {
    const Picture before = expected;
    Step(before);
    expected = ByKernel();
    ASSERT_EQ(BySeep(), expected) << "step " << step << " from\n" << before;
    ASSERT_EQ(MappedBytes() - others, PageBytes() * std::ranges::count_if(expected, isupper));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Ranges, testing::Range(0U, 6U));

TEST(RangesOfThreads, AnAddressThatIsReusedAtOnceKeepsItsRecord) {
  const uint64_t before = MappedBytes();
  constexpr size_t kThreads = 4;
  constexpr size_t kRounds = 20000;
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (size_t round = 0; round < kRounds; ++round) {
        errno = EDOM;
        void* pages = mmap(nullptr, PageBytes(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pages = mremap(pages, PageBytes(), 2 * PageBytes(), MREMAP_MAYMOVE);
        if (round % 100 != 0) munmap(pages, 2 * PageBytes());
        ASSERT_EQ(errno, EDOM);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(MappedBytes() - before, kThreads * kRounds / 100 * 2 * PageBytes());
}

}  // namespace
}  // namespace seep
