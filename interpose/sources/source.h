// The interface of everything that puts data into a recording.
//
// A source is a member of the Session, so it is constructed as a recording begins and needs no
// cleaning up: its memory goes back with the arena. It overrides only the steps that it needs. All
// of them are called under a ReentryGuard.
#pragma once

#include <cstdint>

#include "interpose/base/keep_going.h"
#include "interpose/collect/collector.h"
#include "interpose/writer/chunk_buffer.h"
#include "interpose/writer/timeline_encoder.h"

namespace seep {

// Why the sources are asked to measure, and what they may assume meanwhile.
struct Occasion {
  enum Kind {
    kStart,
    kPeriodic,  // after a tick; each source decides whether it is due
    kRequest,   // the tool or the program has asked for the present state
    kEnd,
    kFailure,  // the recording ends because it cannot go on
  };

  Kind kind;
  KeepGoing keep_going;
  // Work that nobody has asked for calls this one, which gives way to more.
  KeepGoing keep_going_unasked = keep_going;
  bool wants_scan = false;
  bool has_file = false;             // the recording's file has been created
  bool is_host_busy = false;         // just now
  bool is_host_mostly_idle = false;  // for the last few ticks
  bool is_host_still = false;        // no thread of the host is running
  uintptr_t exit_stack = 0;          // the lowest address in use by the thread that exits, or 0
};

class Source {
 public:
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // The worker calls these. A source opens its files when it needs them, also after CloseFiles().
  // The first says whether the worker now shares the host's descriptors.
  virtual void UseTable([[maybe_unused]] bool in_host_table) {}
  // Opens all files now, since the process may soon be unable to.
  virtual void HoldFiles() {}
  virtual void CloseFiles() {}
  // Called once, before the first tick. A forked child gets ChildAfterFork() in its place.
  virtual void Start() {}
  // Called about ten times a second.
  virtual void Poll() {}
  // For a source that looks at the threads by itself. It is called whenever the worker wakes, and
  // returns the real time by which it wants to be called again.
  virtual uint64_t Sample() { return UINT64_MAX; }
  // Called before the last tick, and before one that the tool has asked for. It may be slow.
  virtual void Refresh([[maybe_unused]] KeepGoing keep_going) {}
  // Brings the tables up to date, and fills in the source's gauges.
  virtual void BeforeTick(Gauges&) {}
  // Does slow work, and encodes its result as records.
  virtual void Measure(const Occasion&, [[maybe_unused]] ChunkBuffer& records) {}
  // Encodes the last result again, in a form that needs no earlier record.
  virtual void AddToSnapshot([[maybe_unused]] ChunkBuffer& records) {}
  // Called when earlier records have been lost, so that the next must not build on them.
  virtual void ForgetWritten() {}

  // Any thread may call this, and more than once. After it the source takes no more samples.
  virtual void Stop() {}

  // These run on the host's thread that they are about.
  virtual void ThreadBegan() {}
  virtual void ThreadEnded() {}
  // In the child, other threads' locks may be held and their changes half made. `records` is false
  // if the child makes no recording of its own.
  virtual void ChildAfterFork([[maybe_unused]] bool records) {}

 protected:
  explicit Source(Collector& collector) : collector_(collector) {}
  ~Source() = default;

  Collector& collector_;
};

}  // namespace seep
