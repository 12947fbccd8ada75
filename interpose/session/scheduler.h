// Decides what the worker does, and when: ticks, polls between them, and requests.
#pragma once

#include <cstdint>
#include <optional>

#include "interpose/session/load_meter.h"
#include "interpose/session/session.h"
#include "interpose/session/tool_channel.h"
#include "interpose/session/worker.h"

namespace seep {

class Scheduler {
 public:
  Scheduler(Session& session, Worker& runner);

  // Returns false if recording cannot go on.
  bool Tick();

  // Takes the measurements that belong to the start of a run.
  void MeasureAtStart();

  // Works until the worker must end, and returns why: kSuspend, kFinish or kStop. For the last two
  // it has ended the recording.
  Requests::Bit Run();

 private:
  bool IsAttached() const { return session_.collector.output.IsAttached(); }
  uint64_t AtLeastBusyPeriod(uint64_t nanos) const;
  uint64_t PollPeriod() const;
  // A tick `is_free` if it is written together with others.
  uint64_t NextTickAfter(uint64_t now, bool is_free = false) const;

  // These return false if recording cannot go on.
  bool Step(uint32_t pending);
  bool TickAndServe(uint32_t pending);
  bool Poll();
  bool CatchUp();
  std::optional<bool> ServeTool();
  bool Sleep(uint32_t pending, uint64_t now);

  void MeasureLoad();
  void AddMissedTicks();
  uint64_t SampleThreads();
  bool Idle(uint32_t pending, uint64_t nanos);
  void StepWithoutFile(uint32_t pending);
  bool TickMeanwhile();
  void End(format::EndReason reason);

  // Long work calls this, which keeps the ticks coming.
  struct Meanwhile {
    bool operator()() const { return scheduler.TickMeanwhile(); }
    Scheduler& scheduler;
  };

  Session& session_;
  Worker& worker_;
  Requests& requests_;
  const Meanwhile meanwhile_{*this};
  LoadMeter load_;
  ToolChannel tool_;
  uint64_t next_tick_;
  uint64_t next_poll_;
  bool wants_detach_ = false;
};

}  // namespace seep
