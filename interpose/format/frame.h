// A stack frame as one 64-bit word, the same in the guest's tables and in a recording.
#pragma once

#include <cstdint>

namespace seep::format {

// The size of _start in an old glibc, up to the end of its call of __libc_start_main.
inline constexpr uint64_t kEntryPointBytes = 42;

// Says why a stack ends before its thread's first function.
enum class Marker : uint32_t {
  kCutShort = 1,       // a frame had no usable unwind information
  kTooDeep = 2,        // the outermost frames did not fit
  kGeneratedCode = 3,  // code outside every module, from a JIT that seep cannot walk
  kTableFull = 4,      // the stack table had no room, so this stands for many stacks
  kVirtualThread = 5,  // the older frames of a virtual thread are in the Java heap
  kJavaNotWalked = 6,  // Java frames were there, but could not be read at that moment
  kOwnTime = 7,        // CPU time in seep itself
  kMissed = 8,         // the stack could not have been taken without making the thread wait
};

class Frame {
 public:
  enum class Kind : uint8_t {
    kMarker,      // id: a Marker
    kEntryPoint,  // id: index into the process's entry points ("malloc"), or see below
    kNative,      // id: module; position: ELF address inside the call instruction
    kJava,        // id: the method's text; position: line, 0 if unknown
  };

  static constexpr int kIdBits = 22;
  static constexpr int kPositionBits = 40;
  static constexpr uint32_t kMaxId = (1U << kIdBits) - 1;
  static constexpr uint64_t kMaxPosition = (uint64_t{1} << kPositionBits) - 1;

  constexpr Frame() = default;
  constexpr explicit Frame(uint64_t word) : word_(word) {}
  constexpr explicit Frame(Marker marker) : Frame(Kind::kMarker, static_cast<uint32_t>(marker)) {}
  constexpr Frame(Kind kind, uint32_t id, uint64_t position = 0)
      : word_(static_cast<uint64_t>(kind) << (kIdBits + kPositionBits) |
              uint64_t{id} << kPositionBits | (position & kMaxPosition)) {}

  // The class of a Java object, the type of a lock or the state of a thread, as the innermost
  // frame. Only the address of a lock that is a global variable may lie further in.
  static constexpr Frame Class(uint32_t text) { return {Kind::kEntryPoint, kMaxId, text}; }
  constexpr bool is_class() const { return kind() == Kind::kEntryPoint && id() == kMaxId; }

  // An entry point whose name is a text.
  static constexpr Frame Named(uint32_t text) { return {Kind::kEntryPoint, kMaxId - 1, text}; }
  constexpr bool is_named() const { return kind() == Kind::kEntryPoint && id() == kMaxId - 1; }

  // A function of the kernel. Its address is a secret, so it is known only by its name.
  static constexpr Frame Kernel(uint32_t text) { return {Kind::kEntryPoint, kMaxId - 2, text}; }
  constexpr bool is_kernel() const { return kind() == Kind::kEntryPoint && id() == kMaxId - 2; }

  constexpr uint64_t word() const { return word_; }
  constexpr Kind kind() const { return static_cast<Kind>(word_ >> (kIdBits + kPositionBits)); }
  constexpr uint32_t id() const { return (word_ >> kPositionBits) & kMaxId; }
  constexpr uint64_t position() const { return word_ & kMaxPosition; }
  constexpr bool operator==(const Frame&) const = default;

 private:
  uint64_t word_ = 0;
};

}  // namespace seep::format
