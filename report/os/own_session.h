// Runs work in a child process that has a session of its own. Neither the terminal's signals nor
// those that are sent to seep reach it.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>

namespace seep {

// Waits for the child, and copies `result` back from it. What the work throws is thrown as Error.
void RunInOwnSession(const std::function<void()>& work, std::span<std::byte> result);

template <typename Result>
Result InOwnSession(const std::function<Result()>& work) {
  static_assert(std::is_trivially_copyable_v<Result>);
  Result result{};
  RunInOwnSession([&] { result = work(); }, std::as_writable_bytes(std::span(&result, 1)));
  return result;
}

}  // namespace seep
