// Slots of HotSpot's frames on AArch64 (frame_aarch64.hpp), which it does not export. In words from
// the frame pointer.
#pragma once

namespace seep::jvm::slots {

inline constexpr int kCallerFp = 0;
inline constexpr int kReturnAddress = 1;
inline constexpr int kCallerSp = 2;  // not stored there: it is that slot's address

inline constexpr int kInterpreterCallerSp = -1;
inline constexpr int kInterpreterMethod = -3;
inline constexpr int kInterpreterLocals = -8;  // from JDK 9 on
inline constexpr int kInterpreterBytecode = -9;
inline constexpr int kInterpreterBytecodeInJdk8 = -7;

inline constexpr int kEntryCallWrapper = -8;

}  // namespace seep::jvm::slots
