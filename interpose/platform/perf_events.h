// Sampling by perf_event_open, for the guest and for the tool. The kernel puts each sample into a
// ring, with a copy of the thread's stack. It sends no signal, so no system call of the host is
// interrupted.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "interpose/format/events.h"

namespace seep::perf {

inline constexpr size_t kStackBytes = 24 << 10;

struct Request {
  format::PerfCounter counter;
  uint64_t frequency = format::kDefaultFrequency;
  bool with_kernel = false;

  // Returns the events between two samples, or 0 if the kernel adapts that.
  uint64_t Period() const {
    return counter.period == 0
               ? 0
               : std::max<uint64_t>(1, counter.period * format::kDefaultFrequency / frequency);
  }
};

// Returns a descriptor, or -errno. It counts for the thread on that CPU, and for the threads that
// it starts from now on. Thread 0 is the caller.
int Open(const Request& request, int thread, int cpu);

// Sets `with_kernel` if this process may see the kernel. Returns why it cannot sample the event at
// all, or nothing.
std::string_view Probe(Request& request);

// Returns how many CPUs there may be. Some may be offline.
int CountCpus();

// Returns the number of events since the descriptor was opened.
uint64_t ReadCount(int descriptor);

struct Sample {
  int process = 0;
  int thread = 0;
  uint64_t nanos = 0;    // by the monotonic clock
  uint64_t address = 0;  // of a page fault
  uint64_t events = 0;   // that it stands for
  // Those whose samples found the ring full. They came right after the ring's previous sample.
  uint64_t lost_events = 0;
  std::span<const uint64_t> kernel_frames;
  // The registers are 0 if the thread was already leaving.
  uint64_t pc = 0;
  uint64_t sp = 0;
  uint64_t fp = 0;
  uint64_t link = 0;       // on a CPU that has such a register
  std::string_view stack;  // from `sp` on
};

// The ring of one CPU. One thread at a time may use it.
class Ring {
 public:
  using Scratch = std::array<uint64_t, (kStackBytes + 4096) / sizeof(uint64_t)>;

  // Sends the descriptor's samples here. The first one gets a ring of at most `bytes`.
  [[nodiscard]] bool Add(const Request& request, int descriptor, size_t bytes);
  void Unmap();

  // Returns false if there is no further sample. The sample points into `scratch`.
  bool Next(Scratch& scratch, Sample& sample);

  uint32_t last_series = 0;  // for the reader, to whom the lost events go

 private:
  char* pages_ = nullptr;
  size_t bytes_ = 0;  // without the first page
  int owner_ = 0;
  uint64_t period_ = 0;
  uint64_t lost_samples_ = 0;
};

}  // namespace seep::perf
