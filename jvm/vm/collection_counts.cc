#include "jvm/vm/collection_counts.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "interpose/base/system.h"
#include "jvm/vm/perf_counters.h"
#include "jvm/vm/vm_flags.h"

namespace seep::jvm {
namespace {

// Addresses locate static fields, and the rest are offsets.
struct Places {
  std::optional<uintptr_t> heap_address, is_paused, total, release_address;
  std::optional<uintptr_t> generation_specs, z_globals_address, z_phase;
};
constinit Places places;

// From JDK 16 on, the time at which the whole heap was last examined lies between these two fields.
bool HasRoomForTime() { return *places.total - *places.is_paused == 2 * sizeof(uint64_t); }

// The JVM changes these fields meanwhile, so the order of the reads matters.
template <typename T>
T LoadInOrder(uintptr_t address) {
  return __atomic_load_n(reinterpret_cast<const T*>(address), __ATOMIC_ACQUIRE);
}

// What every collector keeps in its CollectedHeap.
struct Heap {
  explicit Heap(uintptr_t heap)
      : address(heap),
        all_begun(LoadInOrder<uint32_t>(heap + *places.total)),
        full_begun(LoadInOrder<uint32_t>(heap + *places.total + sizeof(uint32_t))) {
    constexpr int kNewestKnownRelease = 25;
    if (HasRoomForTime() && places.release_address &&
        Load<int>(*places.release_address) <= kNewestKnownRelease) {
      examined_at = LoadInOrder<uint64_t>(heap + *places.total - sizeof(uint64_t));
    }
    is_paused = LoadInOrder<bool>(heap + *places.is_paused);
  }

  uint64_t FullEnded(bool last_may_run) const {
    return full_begun - (last_may_run && full_begun > 0 ? 1 : 0);
  }

  uintptr_t address;
  uint64_t all_begun;
  uint64_t full_begun;
  std::optional<uint64_t> examined_at;
  bool is_paused = false;
};

// Follows a number that changes whenever a cycle ends. It cannot tell how many have ended.
class ChangeDetector {
 public:
  bool Update(std::optional<uint64_t> value) {
    if (!value) return false;
    const std::optional<uint64_t> last = std::exchange(value_, value);
    return last && last != value;
  }

 private:
  std::optional<uint64_t> value_;
};

constinit std::atomic<bool> is_exiting{false};

// Each collector leaves other evidence of its full collections. A function for each says how many
// have ended since the last reading.
class Counter {
 public:
  Collections Read(const Heap& heap) {
    switch (CollectorInUse()) {
      case Collector::kG1:
        counts_.full += NewInG1(heap);
        break;
      case Collector::kZ:
        counts_.full += NewInZ(heap);
        break;
      case Collector::kShenandoah:
        counts_.full += NewInShenandoah(heap);
        break;
      case Collector::kCms:
        counts_.full += NewInCms(heap);
        break;
      case Collector::kOther:
        counts_.full += RiseTo(heap.FullEnded(heap.is_paused));
        break;
    }
    counts_.all = std::max({counts_.all, counts_.full, heap.all_begun});
    return counts_;
  }

 private:
  uint64_t RiseTo(uint64_t ended) {
    return ended > ended_ ? ended - std::exchange(ended_, ended) : 0;
  }

  // G1 does not count a marking cycle as full.
  uint64_t NewInG1(const Heap& heap) {
    uint64_t ended = heap.FullEnded(heap.is_paused);
    if (heap.is_paused) return RiseTo(ended);
    if (HasRoomForTime())
      return std::max<uint64_t>(RiseTo(ended), examined_.Update(heap.examined_at));
    // The count of all includes the cleanup pause, which only a completed marking has.
    const auto young = PerfNumber("sun.gc.collector.0.invocations");
    if (young && *young < heap.all_begun) ended = std::max(ended, heap.all_begun - *young);
    return RiseTo(ended);
  }

  // ZGC counts a cycle, or a major one, as it begins.
  uint64_t NewInZ(const Heap& heap) {
    if (is_exiting) return 0;
    if (heap.examined_at) {
      if (!begun_when_examined_) begun_when_examined_ = heap.full_begun;
      if (!examined_.Update(heap.examined_at)) return 0;
      const uint64_t begun =
          heap.full_begun - *std::exchange(begun_when_examined_, heap.full_begun);
      return std::max<uint64_t>(begun, 2) - 1;
    }
    if (!places.z_globals_address || !places.z_phase) return 0;
    const auto globals = Load<uintptr_t>(*places.z_globals_address);
    if (globals == 0) return 0;
    constexpr uint32_t kRelocating = 2;  // follows the references, and lasts until the next cycle
    const auto phase = LoadInOrder<uint32_t>(Load<uintptr_t>(globals + *places.z_phase));
    return RiseTo(heap.FullEnded(heap.is_paused || phase != kRelocating));
  }

  // Shenandoah may count nothing, and notes the time after a young cycle too.
  uint64_t NewInShenandoah(const Heap& heap) {
    if (is_exiting || heap.is_paused) return 0;
    const bool has_ended = examined_.Update(heap.examined_at);
    if (has_ended) ++counts_.all;
    if (heap.examined_at && !UsesGenerationalShenandoah()) return has_ended ? 1 : 0;

    // A cycle that was asked for is never young. No cycle is under way while there is no cause.
    const auto phases = PerfNumber("sun.gc.collector.1.invocations");
    if (!phases || PerfText("sun.gc.cause") != "No GC") return 0;
    const std::string_view cause = PerfText("sun.gc.lastCause");
    const bool was_asked_for = cause == "System.gc()" || cause == "Diagnostic Command" ||
                               cause == "JvmtiEnv ForceGarbageCollection";
    return RiseTo(*phases) > 0 && was_asked_for ? 1 : 0;
  }

  // CMS counts a cycle as it begins.
  uint64_t NewInCms(const Heap& heap) {
    if (heap.is_paused) return 0;
    // After JDK 8, this counter has the full pauses alone.
    if (!places.generation_specs) {
      return RiseTo(PerfNumber("sun.gc.collector.1.invocations").value_or(0));
    }
    // JDK 8 copies the count to this field as a cycle ends.
    constexpr uintptr_t kCompletedAfterSpecs = 20;
    const uint64_t completed =
        LoadInOrder<uint32_t>(heap.address + *places.generation_specs + kCompletedAfterSpecs);
    return heap.full_begun - completed <= 1 && RiseTo(completed) > 0 ? 1 : 0;
  }

  Collections counts_;
  uint64_t ended_ = 0;
  ChangeDetector examined_;
  std::optional<uint64_t> begun_when_examined_;
};
constinit Counter counter;

Collections ReadCounts() {
  const auto heap = Load<uintptr_t>(*places.heap_address);
  return heap == 0 ? Collections{} : counter.Read(Heap(heap));
}

}  // namespace

bool WatchCollections(const VmStructs& structs) {
  const auto is_paused = structs.Field("CollectedHeap", "_is_gc_active");
  places = {
      .heap_address = structs.Field("Universe", "_collectedHeap"),
      .is_paused = is_paused ? is_paused : structs.Field("CollectedHeap", "_is_stw_gc_active"),
      .total = structs.Field("CollectedHeap", "_total_collections"),
      .release_address = structs.Field("Abstract_VM_Version", "_vm_major_version"),
      .generation_specs = structs.Field("GenCollectedHeap", "_gen_specs"),
      .z_globals_address = structs.Field("ZGlobalsForVMStructs", "_instance_p"),
      .z_phase = structs.Field("ZGlobalsForVMStructs", "_ZGlobalPhase")};
  if (!places.heap_address || !places.is_paused || !places.total) return false;
  FindPerfCounters(structs);
  recorder->set_collection_reader(ReadCounts);
  return true;
}

void DistrustLaterCycles() { is_exiting = true; }

}  // namespace seep::jvm
