// All that one recording has been told and has collected. The sources fill it, and the writer reads
// it. Any thread may use it under a ReentryGuard; each member says which locks it takes.
#pragma once

#include <atomic>
#include <initializer_list>
#include <string_view>

#include "interpose/base/append_only.h"
#include "interpose/collect/process_info.h"
#include "interpose/collect/sample_stack.h"
#include "interpose/collect/settings.h"
#include "interpose/collect/spare_stacks.h"
#include "interpose/collect/tables.h"
#include "interpose/collect/text_table.h"
#include "interpose/collect/thread_names.h"
#include "interpose/format/events.h"

namespace seep {

// Which events are asked for, and which of those have had a source. The two differ when, for
// example, `lock` is asked of a process that is no JVM.
class EventSelection {
 public:
  void Reset(format::EventSet wanted) { wanted_ = wanted.bits; }

  format::EventSet wanted() const { return {wanted_.load(std::memory_order_relaxed)}; }
  bool Wants(format::Event event) const { return wanted().Has(event); }
  void SetWanted(format::Event event, bool is_wanted) {
    const uint32_t bit = format::EventSet::Of(event).bits;
    is_wanted ? wanted_.fetch_or(bit) : wanted_.fetch_and(~bit);
  }

  format::EventSet seen() const { return {seen_}; }
  // A source calls this with the events that it is able to record.
  void NoteSource(format::EventSet provided) { seen_ |= wanted_ & provided.bits; }

 private:
  std::atomic<uint32_t> wanted_{format::kDefaultEvents.bits};
  std::atomic<uint32_t> seen_{0};
};

// A moment that the program has named.
struct Mark {
  uint64_t nanos;
  uint32_t text;
};

struct Collector {
  explicit Collector(uint32_t number) : generation(number) {}

  // Applies the settings, and makes the tables ready for samples. Fails if there is no memory.
  [[nodiscard]] bool Configure(const SamplingSettings& settings);

  // Adds a warning to the recording. It is a key, a colon, and a sentence for the user.
  void Warn(std::initializer_list<std::string_view> parts) {
    texts.Intern(format::TextKind::kWarning, parts);
  }

  // Returns whether there was room for it.
  bool AddMark(std::string_view name);

  // Returns the time of birth of what is allocated now.
  uint32_t BirthTime() const { return tables.unlocked().ages.Now(clock::Now()); }

  // Returns whether the parent's blocks and ranges could be kept.
  bool RestartAfterFork();

  // The recordings of a process are numbered from 1. Whoever keeps a series or a text beyond a
  // ReentryGuard keeps this number with it, since it means nothing in a later recording.
  const uint32_t generation;

  SamplingSettings sampling;
  EventSelection events;
  StableArray<Mark, 1 << 16, arena::Priority::kTable> marks;  // added to under the tables' lock
  FrameBufferPool frame_buffers;
  SpareStacks spare_stacks;
  OutputSettings output;
  ProcessInfo process;
  TextTable texts;
  ThreadNames thread_names{texts, generation};
  SharedTables tables;
};

// The stack and the name of the calling thread. Take it before the tables' lock.
class CallContext {
 public:
  // A fault handler, on a stack of a few KiB, may commit pages, but does not allocate.
  enum Kind { kSample, kCall, kCommit };

  // `entry_point` is the hooked function, which becomes the innermost frame.
  CallContext(Collector& collector, uint32_t entry_point, Kind kind = kCall);

  uint32_t SeriesIn(Tables& tables, format::Resource resource, uintptr_t address = 0) const {
    return tables.SeriesFor(stack_.frames(), hash_, thread_, resource, address);
  }

 private:
  SampleStack stack_;
  uint64_t hash_;
  uint32_t thread_;
};

}  // namespace seep
