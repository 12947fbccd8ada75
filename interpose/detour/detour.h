// Diverts the calls of a function by changing its code, while other threads may be running it.
//
// Only one instruction is replaced, by a jump and with one store. No thread can be in the middle of
// an instruction, so none has to be stopped. The instruction need not be the first: the stub that
// it jumps to undoes what the prologue has done by then. Where no instruction of x86-64 is long
// enough, a short jump leads to a long one in some padding nearby, which is called an island.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "interpose/detour/decoder.h"

namespace seep {

struct Patch {
  static constexpr size_t kMostBytes = 5;

  uintptr_t address = 0;
  uint8_t size = 0;  // 0 if there is nothing to change
  std::array<uint8_t, kMostBytes> before{};
  std::array<uint8_t, kMostBytes> after{};
};

struct Detour {
  uintptr_t original = 0;  // behaves as the function does without the detour
  Patch site;
  Patch island;
  // A thread may always be between the two jumps. So an island is taken back only if that thread
  // would then slide through padding into the function's start.
  bool can_restore_island = false;
};

// A test in the stub, which sends most calls straight on to the original.
struct Shortcut {
  enum class Kind { kNone, kCountdown, kFilter };

  Kind kind = Kind::kNone;
  // For kCountdown it is a thread-local word, from which the argument is subtracted if that is
  // smaller. For kFilter it is an array of bits, in which the argument's must be clear.
  const void* data = nullptr;
  int granule_bits = 0;
  size_t filter_bits = 0;
  int argument = 0;
  uint32_t fixed_size = 0;  // if it is not 0, the countdown takes it in place of the argument
};

// Watches the calls of a function of any signature, and changes no register. A compiler that has
// seen a function may keep values across its calls in all the registers that it does not use.
struct Observer {
  struct Call {
    std::array<uintptr_t, 6> arguments;
    uintptr_t result;
    uintptr_t note;  // from before() to after()
  };

  uintptr_t original = 0;
  // Returns whether after() is wanted. The function then gets only 64 bytes of stack arguments.
  bool (*before)(const Observer& self, Call& call) = nullptr;
  void (*after)(const Observer& self, const Call& call) = nullptr;
};

// It has either a handler or an observer. A handler takes the function's place, and gets its first
// five arguments and then the context.
struct DetourRequest {
  CodeRange function;
  int arguments = 0;
  Shortcut shortcut;
  const void* handler = nullptr;
  const void* context = nullptr;
  const Observer* observer = nullptr;
};

// Why DetourSet::Finish() or Apply() fails, for the user.
inline constexpr std::string_view kMayNotWriteCode =
    "the process may not change its code, or another tool has changed it";

// The detours of one module, which are applied and restored together. Its stubs are never unmapped,
// since a thread may still be in one. For one thread at a time; it takes no lock.
class DetourSet {
 public:
  static constexpr size_t kCapacity = 96;

  // Prepares one, and changes no code yet. Returns nothing if the prologue is not fully understood,
  // or if there is no memory within reach of the function.
  std::optional<uintptr_t> Add(const Decoder& decoder, DetourRequest request);

  // Makes the stubs executable, if the process may. None can be added afterwards.
  [[nodiscard]] bool Finish() const;

  // Applies all in the order in which they were added, or none if the code may not be written or
  // has changed meanwhile. `text` is the module's segment of code.
  [[nodiscard]] bool Apply(CodeRange text);
  void Restore();

 private:
  std::span<const Detour> detours() const { return std::span(detours_).first(count_); }
  bool MapStubs(uintptr_t near);

  std::array<Detour, kCapacity> detours_{};
  size_t count_ = 0;
  uintptr_t stubs_ = 0;
  CodeRange text_;
  int protection_ = 0;
  bool is_applied_ = false;
};

}  // namespace seep
