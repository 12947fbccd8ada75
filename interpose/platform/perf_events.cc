#include "interpose/platform/perf_events.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <utility>

#include "interpose/format/text.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/syscall.h"

namespace seep::perf {
namespace {

// These follow linux/perf_event.h of Linux 4.1, which is newer than the oldest headers in use.
struct Attributes {
  uint32_t type = 0;
  uint32_t size = sizeof(Attributes);
  uint64_t config = 0;
  uint64_t period_or_frequency = 0;
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t flags = 0;
  std::array<uint64_t, 4> unused{};
  uint64_t user_registers = 0;
  uint32_t user_stack_bytes = 0;
  int32_t clock = CLOCK_MONOTONIC;
};
static_assert(sizeof(Attributes) == 96);

constexpr uint64_t Bits(std::initializer_list<int> numbers) {
  uint64_t bits = 0;
  for (const int number : numbers) bits |= uint64_t{1} << number;
  return bits;
}

enum Flag {
  kInherit = 1,
  kExcludeKernel = 5,
  kExcludeHypervisor = 6,
  kIsFrequency = 10,
  kExcludeUserCallchain = 22,
  kUsesClock = 25,
  kInheritOnlyByThreads = 35,  // Linux 5.13
};
enum SampleField {
  kThreadField = 1,
  kTimeField = 2,
  kAddressField = 3,
  kCallchainField = 5,
  kPeriodField = 8,
  kRegistersField = 12,
  kStackField = 13,
};

constexpr uint32_t kLostRecord = 2;
constexpr uint32_t kSampleRecord = 9;
constexpr unsigned kSetOutput = 0x2405;
constexpr unsigned kCloseOnExec = 8;
constexpr size_t kHeadOffset = 1024;
constexpr size_t kTailOffset = 1032;
// A callchain's entries from here on say whose frames follow.
constexpr auto kFirstContext = static_cast<uint64_t>(-4095);

bool Parse(std::span<const uint64_t> words, uint64_t period, Sample& sample) {
  const auto take = [&words](size_t count) {
    const std::span taken = words.first(std::min(count, words.size()));
    words = words.subspan(taken.size());
    return taken;
  };
  const auto take_one = [&] { return words.empty() ? 0 : take(1)[0]; };
  const uint64_t ids = take_one();
  sample = {.process = static_cast<int>(ids & UINT32_MAX), .thread = static_cast<int>(ids >> 32)};
  sample.nanos = take_one();
  sample.address = take_one();
  sample.events = period != 0 ? period : take_one();
  sample.kernel_frames = take(take_one());
  if (!sample.kernel_frames.empty() && sample.kernel_frames[0] >= kFirstContext)
    sample.kernel_frames = sample.kernel_frames.subspan(1);
  if (take_one() != 0) {
    sample.fp = take_one();
    if (kHasLinkRegister) sample.link = take_one();
    sample.sp = take_one();
    sample.pc = take_one();
  }
  const std::span stack = take(take_one() / sizeof(uint64_t));
  sample.stack = {reinterpret_cast<const char*>(stack.data()),
                  std::min<size_t>(take_one(), stack.size_bytes())};
  return sample.events != 0;
}

}  // namespace

int Open(const Request& request, int thread, int cpu) {
  // With a fixed period, asking for the period would have the kernel sample every event.
  const bool is_adapted = request.Period() == 0;
  Attributes attributes{.type = request.counter.type,
                        .config = request.counter.config,
                        .period_or_frequency = is_adapted ? request.frequency : request.Period(),
                        .sample_type = Bits({kThreadField, kTimeField, kAddressField,
                                             kCallchainField, kRegistersField, kStackField}) |
                                       (is_adapted ? Bits({kPeriodField}) : 0),
                        .flags = Bits({kInherit, kExcludeHypervisor, kExcludeUserCallchain,
                                       kUsesClock, kInheritOnlyByThreads}) |
                                 (is_adapted ? Bits({kIsFrequency}) : 0) |
                                 (request.with_kernel ? 0 : Bits({kExcludeKernel})),
                        .user_registers = kPerfRegisters,
                        .user_stack_bytes = kStackBytes};
  long result = Syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, kCloseOnExec);
  if (result == -EINVAL) {
    attributes.flags &= ~Bits({kInheritOnlyByThreads});
    result = Syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, kCloseOnExec);
  }
  return static_cast<int>(result);
}

std::string_view Probe(Request& request) {
  const auto attempt = [&](bool with_kernel) {
    request.with_kernel = with_kernel;
    const int descriptor = Open(request, 0, -1);
    if (descriptor >= 0) Syscall(SYS_close, descriptor);
    return std::max(-descriptor, 0);
  };
  if (attempt(true) == 0) return "";
  switch (attempt(false)) {
    case 0:
      return request.counter.is_in_kernel ? "it happens in the kernel, which takes CAP_PERFMON or "
                                            "kernel.perf_event_paranoid=1 to see"
                                          : "";
    case EACCES:
      return "the kernel forbids perf events to this user: set kernel.perf_event_paranoid to 2 or "
             "less, or grant CAP_PERFMON";
    case EPERM:
      return "a seccomp filter forbids perf_event_open, as Docker's does without CAP_PERFMON";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
      return "the CPU has no such counter, as in most virtual machines";
    case EMFILE:
      return "the process has no file descriptor to spare";
    default:
      return "this kernel lacks perf events as of Linux 4.1, or refuses the frequency";
  }
}

int CountCpus() {
  constexpr int kIfUnknown = 256;
  std::array<char, 256> buffer{};
  const long file =
      Syscall(SYS_openat, AT_FDCWD, "/sys/devices/system/cpu/possible", O_RDONLY | O_CLOEXEC);
  if (file < 0) return kIfUnknown;
  const long size = Syscall(SYS_pread64, file, buffer.data(), buffer.size(), 0);
  Syscall(SYS_close, file);
  if (size <= 0) return kIfUnknown;
  std::string_view list(buffer.data(), size);
  list = From(list, list.find_last_of("-,") + 1);
  return static_cast<int>(TakeNumber(list)) + 1;
}

uint64_t ReadCount(int descriptor) {
  uint64_t count = 0;
  return Syscall(SYS_read, descriptor, &count, sizeof count) > 0 ? count : 0;
}

// The ring counts as locked memory, so a smaller one may be granted where a larger is not.
bool Ring::Add(const Request& request, int descriptor, size_t bytes) {
  period_ = request.Period();
  if (pages_ != nullptr) return Syscall(SYS_ioctl, descriptor, kSetOutput, owner_) == 0;
  for (bytes_ = std::max(bytes, PageBytes()); bytes_ > 2 * sizeof(Scratch); bytes_ /= 2) {
    const long address = Syscall(SYS_mmap, nullptr, PageBytes() + bytes_, PROT_READ | PROT_WRITE,
                                 MAP_SHARED, descriptor, 0);
    if (address < 0) continue;
    pages_ = reinterpret_cast<char*>(address);
    owner_ = descriptor;
    return true;
  }
  return false;
}

void Ring::Unmap() {
  if (pages_ != nullptr) Syscall(SYS_munmap, pages_, PageBytes() + bytes_);
  pages_ = nullptr;
}

bool Ring::Next(Scratch& scratch, Sample& sample) {
  if (pages_ == nullptr) return false;
  auto* head = reinterpret_cast<uint64_t*>(pages_ + kHeadOffset);
  auto* tail = reinterpret_cast<uint64_t*>(pages_ + kTailOffset);
  const char* data = pages_ + PageBytes();
  while (*tail != __atomic_load_n(head, __ATOMIC_ACQUIRE)) {
    struct {
      uint32_t type;
      uint16_t misc;
      uint16_t size;
    } header{};
    const size_t start = *tail % bytes_;
    std::memcpy(&header, data + start, sizeof header);
    if (header.size < sizeof header) return false;
    const size_t size = std::min<size_t>(header.size, sizeof scratch);
    const size_t before_end = std::min(size, bytes_ - start);
    auto* copy = reinterpret_cast<char*>(scratch.data());
    std::memcpy(copy, data + start, before_end);
    std::memcpy(copy + before_end, data, size - before_end);
    __atomic_store_n(tail, *tail + header.size, __ATOMIC_RELEASE);
    if (header.type == kLostRecord) lost_samples_ += scratch[2];
    if (header.type == kSampleRecord &&
        Parse(std::span(scratch).first(size / sizeof(uint64_t)).subspan(1), period_, sample)) {
      sample.lost_events = std::exchange(lost_samples_, 0) * sample.events;
      return true;
    }
  }
  return false;
}

}  // namespace seep::perf
