// Recognises the C library's descriptor of a thread, which lies near the top of its stack, by the
// places where it points to itself. It answers for every CPU and library that seep supports.
#pragma once

#include <cstdint>
#include <span>

namespace seep {

inline constexpr size_t kDescriptorWords = 32;

// `words` are those from `address` on.
inline bool IsThreadDescriptor(std::span<const uint64_t, kDescriptorWords> words,
                               uint64_t address) {
  const auto points_to_itself = [&](size_t at) {
    return words[at] == address + at * sizeof address;
  };
  // Both libraries keep a list of robust mutexes there, which is nearly always empty.
  constexpr size_t kListOfGlibc = 28;
  constexpr size_t kListOfMuslOnX86 = 17;
  constexpr size_t kListOfMuslOnArm = 15;
  if (!points_to_itself(0)) {
    return points_to_itself(kListOfGlibc) && words[kListOfGlibc - 1] == words[kListOfGlibc] &&
           words[kListOfGlibc + 1] == static_cast<uint64_t>(-32);
  }
  // An array of empty lists points to itself too, but twice in a row.
  const auto is_musl = [&](size_t list) { return points_to_itself(list) && words[list + 1] < 256; };
  return words[2] == address || is_musl(kListOfMuslOnX86) || is_musl(kListOfMuslOnArm);
}

}  // namespace seep
