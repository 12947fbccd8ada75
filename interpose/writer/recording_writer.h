// Writes this process's recording: decides when its file appears, and what goes into it.
//
// The first process of a run has a file from the start. Its descendants keep their ticks in memory
// until they are established, which means that they have proved to be more than a passing helper.
//
// Only the worker uses it. The functions that write return false if recording cannot go on.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>
#include <utility>

#include "interpose/base/keep_going.h"
#include "interpose/collect/collector.h"
#include "interpose/writer/floor_history.h"
#include "interpose/writer/folder_sweep.h"
#include "interpose/writer/growth_watch.h"
#include "interpose/writer/recording_file.h"
#include "interpose/writer/size_cap.h"
#include "interpose/writer/timeline_encoder.h"

namespace seep {

class RecordingWriter {
 public:
  RecordingWriter(Collector& collector, const SavedSymbols& symbols)
      : collector_(collector),
        encoder_(collector, symbols),
        cap_(collector),
        file_(collector.process, collector.output),
        sweep_(collector, file_) {}

  // The calling thread takes over the writing. `in_host_table` says that it shares the host's
  // descriptors. `on_growth` is called, inside malloc, if memory grows suddenly between two ticks.
  void Open(bool in_host_table, void (*on_growth)());
  void Close() { file_.Close(); }

  // Creates the file unless there is one. Returns 0 or an errno.
  int CreateFile();
  RecordingFile& file() { return file_; }

  // With `end`, the tick is the last one.
  bool WriteTick(const Gauges& gauges, std::optional<format::EndReason> end);
  // Adds a tick that fell due at an earlier time, since which the tables have not changed. Its
  // gauges repeat the last tick's, or else are the `present` ones. The next write takes it along.
  void AddMissedTick(uint64_t nanos, const Gauges& present, bool was_host_busy);
  // Returns 0 before the first.
  uint64_t last_tick_nanos() const { return last_tick_nanos_; }
  // Writes records that a source has encoded, with the definitions that they need.
  bool WriteRecords(std::string_view records);
  // Tells the tool that its request has been served.
  bool WriteAnswer(int64_t request);

  // Returns whether the disk or the cap holds writing up. Changes then wait in the tables, which
  // takes no more memory however long it lasts.
  bool IsCongested();
  // Returns whether a last tick would be worth writing.
  bool HasAnythingToEnd() const;
  // Returns how long the size of the last tick asks the next one to wait.
  uint64_t DelayAfterTick() const;

  // Call it between ticks. Returns whether resident memory has grown too much to wait for the next.
  bool WatchGrowth(uint64_t resident_bytes);

  // Writes the file again if it was deleted. Returns whether a tick must follow.
  bool RestoreIfDeleted();
  // Keeps the file and its folder within their caps.
  void EnforceCaps(KeepGoing keep_going);
  // Call it after the first tick of a run's first process.
  void MakeRoomInFolder() { sweep_.Begin(); }
  // Call it after the last tick of a process that exits.
  void TidyFolder() { sweep_.Finish(); }
  // Returns whether the file has lost its content since the last call.
  bool TakeRestart() { return std::exchange(has_restarted_, false); }

  // Makes the next tick the last, and has it say that seep gave up. Any thread may call it.
  void GiveUp() { has_given_up_ = true; }

 private:
  void ArmGrowthAlarm(Tables& tables);
  void CheckEstablished(const SeriesTotals& totals);
  void FollowFloors(const SeriesTotals& totals, const Gauges& gauges);
  uint32_t State() const;
  bool Flush();
  bool Restart(std::string_view warning);

  Collector& collector_;
  TimelineEncoder encoder_;
  SizeCap cap_;
  ChunkBuffer unwritten_;
  void (*on_growth_)() = nullptr;

  bool is_established_ = false;
  bool has_ended_ = false;
  bool is_behind_ = false;
  bool has_restarted_ = false;
  std::atomic<bool> has_given_up_{false};
  std::optional<uint64_t> first_live_bytes_;
  GrowthWatch heap_;
  GrowthWatch mapped_;
  GrowthWatch resident_;
  FloorHistory recorded_floors_;
  FloorHistory private_floors_;
  uint64_t private_bytes_ = 0;
  std::optional<Gauges> last_gauges_;
  uint64_t last_tick_nanos_ = 0;
  size_t last_tick_bytes_ = 0;
  uint64_t next_restore_ = 0;
  RecordingFile file_;
  FolderSweep sweep_;
};

}  // namespace seep
