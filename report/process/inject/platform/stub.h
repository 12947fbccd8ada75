// The stub is the code that loads seep inside another process. This header has its labels, the page
// through which the tool instructs it, and the steps that depend on the CPU's registers.
#pragma once

#define SEEP_HALT_SIGNAL 23  // SIGURG

// These are the offsets of StubPage's fields, for the stub's assembly.
#define SEEP_DLOPEN 0
#define SEEP_DLOPEN_FLAGS 8
#define SEEP_DLSYM 16
#define SEEP_DLERROR 24
#define SEEP_ERRNO_LOCATION 32
#define SEEP_PTHREAD_CREATE 40
#define SEEP_PTHREAD_DETACH 48
#define SEEP_LOADER_ERROR 56
#define SEEP_CPU_FEATURES 64
#define SEEP_IS_DONE 68
#define SEEP_RESULT 72
#define SEEP_SYMBOL 76
#define SEEP_FUNCTION 120
#define SEEP_MESSAGE 128
#define SEEP_PATH 1024
#define SEEP_OPTIONS 3072

#ifndef __ASSEMBLER__

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "report/process/inject/platform/registers.h"
#include "report/process/target/remote_memory.h"

namespace seep {

struct StubPage {
  uint64_t dlopen = 0;
  uint64_t dlopen_flags = 0;
  uint64_t dlsym = 0;
  uint64_t dlerror = 0;  // may be 0
  uint64_t errno_location = 0;
  uint64_t pthread_create = 0;  // if it is set, a new thread does the work
  uint64_t pthread_detach = 0;
  int64_t loader_error = 0;   // the distance of dlerror's state from errno, or 0
  uint32_t cpu_features = 0;  // as StubCpuFeatures() returns them
  uint32_t is_done = 0;
  int32_t result = 0;  // an errno, or -1 for the loader's message

  std::array<char, SEEP_FUNCTION - SEEP_SYMBOL> symbol{};
  uint64_t function = 0;  // if it is set, the loader is not asked for the symbol
  std::array<char, SEEP_PATH - SEEP_MESSAGE> message{};
  std::array<char, SEEP_OPTIONS - SEEP_PATH> path{};
  std::array<char, 1024> options{};
};
static_assert(offsetof(StubPage, pthread_detach) == SEEP_PTHREAD_DETACH &&
              offsetof(StubPage, result) == SEEP_RESULT &&
              offsetof(StubPage, symbol) == SEEP_SYMBOL &&
              offsetof(StubPage, options) == SEEP_OPTIONS);

// These labels are the stub's bounds, the instruction at which it stops for each halt, and the
// places to which its three halts return. Its last word is the signal mask that it runs with, which
// the tool fills in.
extern "C" const char seep_stub[], seep_stub_end[], seep_stub_halted[], seep_stub_mapped[],
    seep_stub_worked[], seep_stub_done[];

// The tail finishes a system call that a stop has cut short. This label follows its call.
extern "C" const char seep_stub_tail[];

// Returns whether the CPU checks the thread's returns, by the text of its `status` in /proc. The
// stub returns to where no call was made.
bool HasShadowStack(std::string_view status);

// Returns whether the stopped thread is using registers that the stub cannot save.
bool HasStateThatStubWouldLose(int thread, const Registers& registers);

// Returns what the stub must know about the CPU to save a thread's vector registers.
uint32_t StubCpuFeatures();

// Returns registers with which a stopped thread runs the stub at `stub` and then resumes. It writes
// the way back below the thread's stack, and returns nothing if that fails.
std::optional<Registers> PrepareStubEntry(const Registers& stopped, uint64_t stub,
                                          const RemoteMemory& memory);

// What the stub shows the tool at a halt. All are addresses in the target.
struct Halt {
  uint64_t label = 0;        // tells which of the halts it is
  uint64_t page = 0;         // the StubPage, or a negative errno if it could not be mapped
  uint64_t signal_mask = 0;  // where the thread's own mask is saved
};

// The thread must be at seep_stub_halted. Returns nothing if its stack cannot be read.
std::optional<Halt> ReadHalt(const Registers& registers, const RemoteMemory& memory);

// The tail can finish a transfer that has at most this many buffers left.
inline constexpr size_t kMostPieces = 64;

// These two are struct iovec and struct msghdr, with the other process's addresses.
struct Piece {
  uint64_t start, size;
};
struct Message {
  uint64_t name, name_size, pieces, piece_count, control, control_size, flags;
};

// If the thread waits in the tail, this returns the registers of the program's own call, with all
// that has been done for it as the result. Otherwise it returns `registers`.
Registers UnwrapTail(Registers registers, const RemoteMemory& memory, uint64_t tail);

// Returns registers with which the thread transfers `rest` in the tail, and then returns from the
// call that it has `made`. It writes below the thread's stack, and returns nothing if that fails.
std::optional<Registers> PrepareTail(const Registers& stopped, const Registers& made,
                                     const std::vector<Piece>& rest, const RemoteMemory& memory,
                                     uint64_t tail);

}  // namespace seep

#endif
