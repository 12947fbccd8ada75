#include "interpose/sources/counters/counter_source.h"

#include <algorithm>
#include <bit>

#include "interpose/base/hash.h"
#include "interpose/base/sandbox.h"

namespace seep {
namespace {

using format::Event;
using format::EventInfo;

constexpr uint64_t kDrainPeriod = 20 * kMillisecond;
// If the walks of one period take longer than this, fewer samples get one.
constexpr uint64_t kWalkingPerDrain = 400 * kMicrosecond;
constexpr size_t kLargestRing = 512 << 10;  // what the kernel grants any user for each CPU
constexpr size_t kSmallestRing = 128 << 10;
constexpr size_t kAllRings = 8 << 20;
constexpr uint64_t kDescriptorsToSpare = 64;

}  // namespace

void CounterSource::WarnOf(const EventInfo& info, std::string_view what, std::string_view reason) {
  collector_.Warn({"perf_events:", info.name, what, reason, "."});
}

// A ring belongs to one CPU, so each thread needs a descriptor for each. The threads that it starts
// later inherit them.
void CounterSource::Open(const EventInfo& info, size_t ring_bytes) {
  perf::Request request{*info.counter, kSecond / collector_.sampling.period_nanos};
  const std::string_view obstacle =
      !sandbox::Allows(Purpose::kCounters) ? "the program's seccomp sandbox forbids perf_event_open"
      : in_host_table_ ? "seep's thread cannot have file descriptors of its own in this process"
                       : perf::Probe(request);
  if (!obstacle.empty()) return WarnOf(info, " is not recorded, since ", obstacle);

  Counter& counter = CounterOf(info.event);
  const auto cpus = static_cast<size_t>(perf::CountCpus());
  if (counter.rings.empty()) {
    void* memory = arena::Map(cpus * sizeof(perf::Ring), arena::Priority::kTable);
    counter.rings = {static_cast<perf::Ring*>(memory), memory != nullptr ? cpus : 0};
  }
  counter.counted = 0;
  const uint64_t limit = DescriptorLimit();
  // A thread that begins meanwhile has inherited the descriptors of its creator, or is missed.
  size_t threads = CountThreads();
  ForEachThread([&](int thread) {
    if (threads == 0) return;
    --threads;
    if (thread == ThreadId()) return;
    if (descriptors_.size() + cpus + kDescriptorsToSpare > limit) {
      return WarnOf(info, " is not recorded for some threads, since ",
                    "each needs a file descriptor for each CPU: raise ulimit -n");
    }
    for (size_t cpu = 0; cpu < counter.rings.size(); ++cpu) {
      const int number = perf::Open(request, thread, static_cast<int>(cpu));
      if (number < 0) continue;
      if (counter.rings[cpu].Add(request, number, ring_bytes) &&
          descriptors_.Append({number, info.event})) {
        collector_.events.NoteSource(format::EventSet::Of(info.event));
        continue;
      }
      CloseFile(number);
      WarnOf(info, " is not recorded on some CPUs, since ",
             "there is no locked memory for its buffers: raise ulimit -l");
    }
  });
}

void CounterSource::OpenAll() {
  is_open_ = true;
  const format::EventSet wanted = collector_.events.wanted();
  const auto is_wanted = [&](const EventInfo& info) {
    return info.counter && wanted.Has(info.event);
  };
  const size_t share = std::min(kAllRings / perf::CountCpus(), kLargestRing) /
                       std::ranges::count_if(format::kEventTable, is_wanted);
  for (const EventInfo& info : format::kEventTable) {
    if (is_wanted(info)) Open(info, std::bit_floor(std::max(share, kSmallestRing)));
  }
}

void CounterSource::Start() {
  if (!collector_.events.wanted().Any(&EventInfo::counter) || !others_.Start()) return;
  buffers_ = static_cast<Buffers*>(arena::Map(sizeof(Buffers), arena::Priority::kTable));
  is_wanted_ = buffers_ != nullptr;
  if (!is_wanted_) return;
  OpenAll();
  Drain();
}

void CounterSource::CloseFiles() {
  if (!std::exchange(is_open_, false)) return;
  for (const Counter& counter : counters_) std::ranges::for_each(counter.rings, &perf::Ring::Unmap);
  for (uint32_t index = 0; index < descriptors_.size(); ++index)
    CloseFile(descriptors_[index].number);
  descriptors_.Abandon();
}

uint32_t CounterSource::SeriesOf(const perf::Sample& sample, format::Resource resource) {
  size_t count = 0;
  for (const uint64_t address : sample.kernel_frames) {
    // All but the first are return addresses.
    const std::string_view name = kernel_.NameAt(address - (count == 0 ? 0 : 1));
    if (name.empty() || count == buffers_->kernel_frames.size()) continue;
    buffers_->kernel_frames[count++] =
        format::Frame::Kernel(collector_.texts.Intern(format::TextKind::kFunction, {name}));
  }
  const KernelThreadName name = KernelNameOf(sample.thread);
  PlacedModule module;
  if (OtherThreads::IsOwn(name) || (modules::Find(sample.pc, module) && IsHidden(module))) {
    const format::Frame own(format::Marker::kOwnTime);
    return others_.SeriesOf({&own, 1}, 0, resource);
  }
  return others_.SeriesOfCopy(
      name[0] == '\0' ? 0 : collector_.thread_names.Of(sample.thread, name),
      {.pc = sample.pc, .sp = sample.sp, .fp = sample.fp, .is_exact = true, .link = sample.link},
      sample.stack, std::span(buffers_->kernel_frames).first(count), resource);
}

void CounterSource::Count(Event event, uint32_t series, uint64_t events, uint64_t samples) {
  CounterOf(event).counted += events;
  if (const auto tables = collector_.tables.LockToRead(); tables && series != 0)
    tables->totals.AddEvents(series, events, samples);
}

// A sample is kept with a chance in proportion to the faults that it stands for.
void CounterSource::KeepFault(const perf::Sample& sample, uint32_t series, uint64_t events) {
  const double key =
      static_cast<double>(Mix(sample.address, ++draws_)) / static_cast<double>(events);
  auto& faults = buffers_->faults;
  if (fault_count_ == faults.size()) {
    if (key >= faults[0].key) return;
    std::ranges::pop_heap(std::span(faults).first(fault_count_--), {}, &Fault::key);
  }
  faults[fault_count_++] = {sample.address, sample.nanos, series, key};
  std::ranges::push_heap(std::span(faults).first(fault_count_), {}, &Fault::key);
  has_new_faults_ = true;
}

// The address of a page that is gone may since have become another mapping's.
void CounterSource::ForgetFaults(const UnmapLog::Page& page) {
  if (page.count == 0) return;
  Fault* faults = buffers_->faults.data();
  const auto is_gone = [&](const Fault& fault) {
    return std::ranges::any_of(std::span(page.unmaps).first(page.count),
                               [&](const UnmapLog::Unmap& unmap) {
                                 return fault.address >= unmap.start && fault.address < unmap.end &&
                                        fault.nanos < unmap.nanos;
                               });
  };
  fault_count_ = std::remove_if(faults, faults + fault_count_, is_gone) - faults;
  std::ranges::make_heap(std::span(faults, fault_count_), {}, &Fault::key);
}

void CounterSource::DrainRing(const EventInfo& info, perf::Ring& ring) {
  const int process = ProcessId();
  // The kernel may fill a ring as fast as it is read.
  size_t left = kLargestRing / perf::kStackBytes + 1;
  for (perf::Sample sample; left-- > 0 && ring.Next(buffers_->record, sample);) {
    if (sample.lost_events > 0 && ring.last_series != 0)
      Count(info.event, ring.last_series, sample.lost_events, 0);
    if (sample.process != process || Mix(1, ++draws_) % one_in_ != 0) continue;
    ring.last_series = SeriesOf(sample, info.resource);
    Count(info.event, ring.last_series, sample.events * one_in_, 1);
    if (info.event == Event::kPageFaults && ring.last_series != 0)
      KeepFault(sample, ring.last_series, sample.events * one_in_);
  }
}

void CounterSource::Drain() {
  const uint64_t before = ThreadCpuNanos();
  const UnmapLog::Page& unmaps = buffers_->unmaps[unmap_page_];
  if (const auto tables = collector_.tables.LockToRead();
      tables && collector_.events.Wants(Event::kPageFaults))
    tables->unmaps.TurnTo(buffers_->unmaps[unmap_page_ ^= 1]);
  for (const EventInfo& info : format::kEventTable) {
    for (perf::Ring& ring : CounterOf(info.event).rings) DrainRing(info, ring);
  }
  ForgetFaults(unmaps);
  const uint64_t cost = ThreadCpuNanos() - before;
  const uint64_t allowed = kWalkingPerDrain * 10 * kMillisecond / collector_.sampling.period_nanos;
  if (cost > 2 * allowed) ++one_in_;
  if (cost < allowed && one_in_ > 1) --one_in_;
}

uint64_t CounterSource::Sample() {
  if (!is_wanted_) return UINT64_MAX;
  if (!is_open_) OpenAll();
  if (descriptors_.size() == 0) return UINT64_MAX;
  if (MonotonicNanos() < next_drain_) return next_drain_;
  Drain();
  return next_drain_ =
             MonotonicNanos() + std::min(kDrainPeriod, 2 * collector_.sampling.period_nanos);
}

// The kernel counts every event, also those whose samples found the ring full.
void CounterSource::CountMissed() {
  std::array<uint64_t, format::kEventTable.size()> totals{};
  for (uint32_t index = 0; index < descriptors_.size(); ++index)
    totals[static_cast<size_t>(descriptors_[index].event)] +=
        perf::ReadCount(descriptors_[index].number);
  const format::Frame missed(format::Marker::kMissed);
  for (const EventInfo& info : format::kEventTable) {
    const uint64_t total = totals[static_cast<size_t>(info.event)];
    if (const uint64_t counted = CounterOf(info.event).counted; total > counted)
      Count(info.event, others_.SeriesOf({&missed, 1}, 0, info.resource), total - counted, 0);
  }
}

void CounterSource::Refresh(KeepGoing) {
  if (!is_open_) return;
  Drain();
  CountMissed();
}

void CounterSource::Measure(const Occasion& occasion, ChunkBuffer& records) {
  const uint64_t age = collector_.process.Age();
  if (!has_new_faults_ || !occasion.has_file ||
      (occasion.kind == Occasion::kPeriodic && age < next_faults_age_))
    return;
  has_new_faults_ = false;
  next_faults_age_ = age + std::max(age / 4, kSecond);
  records.Nested(format::Record::kFaults, [&] {
    for (const Fault& fault : std::span(buffers_->faults).first(fault_count_)) {
      records.Varint(fault.address);
      records.Varint(fault.series);
    }
  });
}

// A child has neither the worker's descriptors nor the rings.
void CounterSource::ChildAfterFork(bool records) {
  for (const Counter& counter : counters_) std::ranges::fill(counter.rings, perf::Ring());
  descriptors_.Abandon();
  is_open_ = has_new_faults_ = false;
  fault_count_ = next_faults_age_ = 0;
  is_wanted_ &= records;
}

}  // namespace seep
