// What libseep.so and the agent for a language runtime offer each other. This is private to the two
// libraries, which are built and installed together; the version guards against a mix-up.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "interpose/format/events.h"
#include "interpose/format/records.h"
#include "unwinder/native_walk.h"

namespace seep {

// Walks a managed runtime's frames. It goes on where the native walk ended, and marks the stack if
// it cannot finish. Returns false, with the stack untouched, on a thread that is not the runtime's.
// Runs inside malloc.
using ManagedWalker = bool (*)(WalkEnd end, Registers& registers, StackMemory& memory,
                               FrameBuffer& stack);

// The same in a signal handler, which may have interrupted any instruction.
using InterruptedWalker = bool (*)(const mcontext_t& context, WalkEnd end, Registers& registers,
                                   StackMemory& memory, FrameBuffer& stack);

// The same for another thread, whose frames are read from `memory.copy()`. The native walk has come
// to generated code. `is_in_call` says whether that had called out, or was running itself.
using CopyWalker = bool (*)(const Registers& registers, bool is_in_call, StackMemory& memory,
                            FrameBuffer& stack);

// A thread that has long been waiting, with no timeout, for a lock that another one holds.
struct LockWait {
  int thread = 0;
  int owner = 0;
  uint32_t lock = 0;  // the text of its class
};

// Addresses that belong to one part of the ledger, whoever maps them.
struct Region {
  uintptr_t start = 0;
  uintptr_t end = 0;
  format::Part part{};
};

// Fills in the runtime's regions, and returns how many there are. It runs on the worker.
using ListRegions = size_t (*)(std::span<Region> regions);

struct Collections {
  uint64_t all = 0;
  uint64_t full = 0;
};

struct SampledObject {
  uint32_t series = 0;
  uint64_t size = 0;
  uint32_t interval = 0;
  uint32_t birth = 0;
};

// A block that a pool has handed out.
struct PoolSample {
  // These two make the name of the stack's innermost frame.
  std::string_view entry;
  std::string_view entry_suffix;
  uintptr_t pool = 0;
  uintptr_t address = 0;
  size_t size = 0;
  uint32_t interval = 0;
  uint32_t own_java_frames = 0;  // the innermost ones, which are seep's and are left out
};

// The functions of libseep.so that an agent may call.
struct AgentApi {
  static constexpr uint32_t kVersion = 8;
  uint32_t version;

  // These four may be called inside a stack walk.
  size_t (*copy_readable)(uintptr_t address, std::span<char> into);
  WalkEnd (*walk_native)(Registers& registers, StackMemory& memory, FrameBuffer& stack);
  bool (*read_stack)(StackMemory& memory, uintptr_t address, uintptr_t& word);
  uint32_t (*intern)(format::TextKind kind, std::initializer_list<std::string_view> parts);

  // These register the agent's callbacks, for the rest of the process's life.
  void (*set_walker)(ManagedWalker walker);
  void (*set_interrupted_walker)(InterruptedWalker walker);
  void (*set_copy_walker)(CopyWalker walker);
  // It is called, also inside malloc, when a thread's name may have been cut short.
  void (*set_name_listener)(void (*listener)());
  void (*set_regions)(ListRegions list);
  // The reader runs on the worker, and takes the place of count_collection.
  void (*set_collection_reader)(Collections (*read)());
  // The listener is called as each recording begins, and again once its texts are gone.
  void (*set_listener)(void (*listener)(bool begins));

  uint32_t (*module_at)(const void* address);  // 0 if there is none
  void (*hide_module_at)(const void* address);
  void (*name_current_thread)(std::string_view name);
  void (*name_thread)(int thread, std::string_view name);
  void (*count_collection)(bool is_full);
  void (*wipe)(void* static_data, size_t bytes);

  uint64_t (*now)();  // in nanoseconds, by the recording's clock
  format::EventSet (*wanted_events)();
  // Says whether the agent is able to record an event.
  void (*set_provided)(format::Event event, bool is_provided);

  // sources/java/java_source.h explains these. The agent passes the generation that it read before,
  // so that a call which comes too late for its recording does nothing in the next.
  uint32_t (*generation)();
  uint32_t (*series_for)(uint32_t generation, format::Resource resource, std::string_view type);
  uint32_t (*birth_time)();
  void (*count_object)(uint32_t generation, const SampledObject& object, bool is_new);
  void (*count_event)(uint32_t generation, uint32_t series, uint64_t amount);
  // Replaces the waits that the agent has reported before.
  void (*set_lock_waits)(uint32_t generation, std::span<const LockWait> waits);
  bool (*may_force_collections)();
  bool (*is_collection_due)();

  // session/pool_calls.h and sources/pools/pool_source.h explain these.
  std::optional<uint32_t> (*draw_pooled)(size_t size);
  void (*record_pooled)(const PoolSample& sample);
  void (*take_pooled)(const PoolSample& block);
  void (*return_pooled)(std::optional<uintptr_t> pool, uintptr_t address);
  void (*reset_pool)(uintptr_t pool);
  void (*abandon_pooled)(uintptr_t address);

  // Starts a detached thread that is not recorded, and has its signals blocked. Only a thread of
  // the host may call it, since the new one shares its descriptors.
  bool (*start_thread)(void* (*routine)(void*));

  // These begin a recording, unless there is one. Both take options as control.h has them. The
  // first returns false if there is one, and the second returns 0 or an errno.
  bool (*begin_at_launch)(const char* options);
  int (*attach)(const char* options);
};

// libseep.so exports an AgentApi under this name.
inline constexpr const char* kAgentApiSymbol = "seep_agent_api";

// The JVM agent exports this, to be called in place of JNI_CreateJavaVM.
using CreateJavaVm = int (*)(void* vm, void* env, void* arguments);
using CreateProfiledJavaVm = int (*)(const AgentApi& api, CreateJavaVm create, void* vm, void* env,
                                     void* arguments);
inline constexpr const char* kCreateProfiledJavaVmSymbol = "seep_create_profiled_java_vm";

}  // namespace seep
