// Slots of HotSpot's frames (frame_x86.hpp and frame_aarch64.hpp), which it does not export. In
// words from the frame pointer.
#pragma once

namespace seep::jvm::slots {

inline constexpr int kCallerFp = 0;
inline constexpr int kReturnAddress = 1;
inline constexpr int kCallerSp = 2;  // not stored there: it is that slot's address

inline constexpr int kInterpreterCallerSp = -1;
inline constexpr int kInterpreterMethod = -3;
inline constexpr int kInterpreterBytecodeInJdk8 = -7;

// The interpreter's two are those from JDK 9 on.
#if defined(__aarch64__)
inline constexpr int kInterpreterLocals = -8;
inline constexpr int kInterpreterBytecode = -9;
inline constexpr int kEntryCallWrapper = -8;
#else
inline constexpr int kInterpreterLocals = -7;
inline constexpr int kInterpreterBytecode = -8;
inline constexpr int kEntryCallWrapper = -6;
#endif

}  // namespace seep::jvm::slots
