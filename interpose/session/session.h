// The owner of all that belongs to one recording: the collector, the sources and the writer. A
// process has at most one at a time, and current_session.h says how to reach it.
//
// Beginning a recording constructs it, and ending one discards it with the arena. So nothing that
// it holds needs code of its own for that.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "interpose/collect/collector.h"
#include "interpose/sources/census/census_source.h"
#include "interpose/sources/counters/counter_source.h"
#include "interpose/sources/cpu/cpu_source.h"
#include "interpose/sources/heap/heap_source.h"
#include "interpose/sources/java/java_source.h"
#include "interpose/sources/locks/lock_source.h"
#include "interpose/sources/mappings/mapping_source.h"
#include "interpose/sources/memory_files/memory_file_source.h"
#include "interpose/sources/pools/pool_source.h"
#include "interpose/sources/references/reference_source.h"
#include "interpose/sources/threads/thread_source.h"
#include "interpose/sources/wall/wall_source.h"
#include "interpose/writer/recording_writer.h"
#include "interpose/writer/saved_symbols.h"
#include "interpose/writer/snapshots.h"

namespace seep {

class Session {
 public:
  explicit Session(uint32_t generation) : collector(generation) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  [[nodiscard]] bool Configure(const SamplingSettings& settings);

  // Calls one step of every source, as in ForEachSource(&Source::Poll).
  template <typename... Parameters, typename... Arguments>
  void ForEachSource(void (Source::*step)(Parameters...), Arguments&&... arguments) {
    for (Source* source : sources_) (source->*step)(arguments...);
  }

  // Call it in a forked child, whether or not that `records`.
  void RestartAfterFork(bool records);

  // The rest is for the worker, after OpenFiles(). The functions
  // that return a bool return false if recording cannot go on.
  void OpenFiles(bool in_host_table, void (*on_growth)());
  // Opens all files now, since the process may soon be unable to.
  void HoldFiles();
  // Files are opened again as they are needed.
  void CloseFiles();

  // Lets the sources look at the threads. Returns the nanoseconds until that is due again.
  uint64_t Sample();

  Gauges ReadGauges();
  bool Tick(std::optional<format::EndReason> end = std::nullopt);
  bool Measure(Occasion occasion);

  // Brings the file back if it was deleted or truncated, and keeps it within its cap.
  void MaintainFile(KeepGoing keep_going);

  // Writes the present state to a file of its own. Returns 0 or an errno.
  int WriteSnapshot(std::string_view path, std::string_view reason, KeepGoing keep_going);

  // Writes the last tick. Returns false if there was nothing to end, or if seep had to give up.
  bool WriteEnd(format::EndReason reason);

  // Once this is set, descriptors in the host's table stay open while the worker is idle.
  bool keeps_files = false;

  Collector collector;

  HeapSource heap{collector};
  PoolSource pools{collector, heap};
  MappingSource mappings{collector};
  ThreadSource threads{collector};
  JavaSource java{collector};
  CensusSource census{collector};
  ReferenceSource references{collector, census};
  MemoryFileSource memory_files{collector, census.files()};
  OtherThreads other_threads{collector};
  WallSource wall{collector, other_threads};
  CpuSource cpu{collector, wall};
  LockSource locks{collector, other_threads};
  CounterSource counters{collector, other_threads};

  SavedSymbols saved_symbols{collector.process};
  RecordingWriter writer{collector, saved_symbols};
  Snapshots snapshots{collector.process, collector.output.snapshots};

 private:
  // A source comes after those that it builds on.
  const std::array<Source*, 12> sources_ = {&heap, &pools,  &mappings,     &threads,
                                            &java, &census, &memory_files, &references,
                                            &wall, &cpu,    &locks,        &counters};

  // A source encodes its records here, since ticks are written while it works.
  ChunkBuffer records_;
};

}  // namespace seep
