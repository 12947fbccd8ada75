// Records what a JVM's agent reports: sampled objects, waits for monitors, and collections.
// Any thread may call these.
#pragma once

#include <atomic>
#include <string_view>

#include "interpose/agent_api/agent_api.h"
#include "interpose/sources/source.h"

namespace seep {

class JavaSource final : public Source {
 public:
  explicit JavaSource(Collector& collector) : Source(collector) {}

  // Returns the series of the calling thread's stack, with the class as its innermost frame.
  // Returns 0 if it cannot be recorded.
  uint32_t SeriesFor(format::Resource resource, std::string_view type);

  // Call once when the object is new, and again with the same values when it has been collected.
  void CountObject(const SampledObject& object, bool is_new);
  // Counts one event, such as a wait. `amount` is in the event's unit.
  void CountEvent(uint32_t series, uint64_t amount);
  void CountCollection(bool is_full);

  // Returns true if the caller is to force a garbage collection now, so that garbage is not taken
  // for a leak. One thread calls it now and then, and only if the user has asked for a gate or a
  // scan, since it pauses the JVM.
  //
  // Collections come while the program runs. One at the exit would free all that main's own
  // variables held, and so clear a real leak.
  bool IsCollectionDue();

  void BeforeTick(Gauges& gauges) override;
  void ChildAfterFork(bool records) override;

 private:
  std::atomic<uint64_t> collections_{0};
  std::atomic<uint64_t> full_collections_{0};
  uint64_t next_collection_age_ = kSecond;
};

}  // namespace seep
