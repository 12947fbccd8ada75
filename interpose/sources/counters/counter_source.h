// Samples the events of perf_event_open, such as page faults. The worker's thread reads the
// kernel's rings, and walks the copies of the stacks that are in them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "interpose/base/append_only.h"
#include "interpose/platform/perf_events.h"
#include "interpose/sources/counters/kernel_symbols.h"
#include "interpose/sources/other_threads.h"
#include "interpose/sources/source.h"

namespace seep {

class CounterSource final : public Source {
 public:
  CounterSource(Collector& collector, OtherThreads& others) : Source(collector), others_(others) {}

  void UseTable(bool in_host_table) override { in_host_table_ = in_host_table; }
  void CloseFiles() override;
  void Start() override;
  uint64_t Sample() override;
  void Refresh(KeepGoing keep_going) override;
  void Measure(const Occasion& occasion, ChunkBuffer& records) override;
  void ChildAfterFork(bool records) override;

 private:
  struct Counter {
    std::span<perf::Ring> rings;  // one for each CPU
    uint64_t counted = 0;         // since its descriptors were opened
  };
  struct Descriptor {
    int number;
    format::Event event;
  };
  struct Fault {
    uint64_t address;
    uint64_t nanos;
    uint32_t series;
    double key;  // those with the smallest are kept
  };
  struct Buffers {
    perf::Ring::Scratch record;
    std::array<format::Frame, 128> kernel_frames;
    std::array<Fault, 1024> faults;        // a heap
    std::array<UnmapLog::Page, 2> unmaps;  // the log writes to one while the other is read
  };

  Counter& CounterOf(format::Event event) { return counters_[static_cast<size_t>(event)]; }
  void WarnOf(const format::EventInfo& info, std::string_view what, std::string_view reason);
  void Open(const format::EventInfo& info, size_t ring_bytes);
  void OpenAll();
  uint32_t SeriesOf(const perf::Sample& sample, format::Resource resource);
  void Count(format::Event event, uint32_t series, uint64_t events, uint64_t samples);
  void KeepFault(const perf::Sample& sample, uint32_t series, uint64_t events);
  void ForgetFaults(const UnmapLog::Page& page);
  void DrainRing(const format::EventInfo& info, perf::Ring& ring);
  void Drain();
  void CountMissed();

  OtherThreads& others_;
  bool is_wanted_ = false;
  bool is_open_ = false;
  bool in_host_table_ = false;
  std::array<Counter, format::kEventTable.size()> counters_{};
  StableArray<Descriptor, 1 << 20, arena::Priority::kTable> descriptors_;
  Buffers* buffers_ = nullptr;
  KernelSymbols kernel_;

  uint64_t next_drain_ = 0;
  uint64_t draws_ = 0;
  uint64_t one_in_ = 1;  // so many samples share one walk
  size_t fault_count_ = 0;
  size_t unmap_page_ = 0;
  bool has_new_faults_ = false;
  uint64_t next_faults_age_ = 0;
};

}  // namespace seep
