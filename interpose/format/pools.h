// The names under which pools' blocks are recorded, and how users describe a pool's functions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/format/quantity.h"
#include "interpose/format/text.h"

namespace seep::format {

// The innermost frame of a pool's block has one of these names, or that of the pool's function. A
// recording defines the name as soon as seep can see into the pool.
inline constexpr std::string_view kNettyEntry = "Netty direct buffer";
inline constexpr std::string_view kGlobalReferenceEntry = "NewGlobalRef";
inline constexpr std::string_view kWeakReferenceEntry = "NewWeakGlobalRef";
inline constexpr std::string_view kLocalReferenceEntry = "local reference from ";  // a function
inline constexpr std::string_view kAnnotatedEntry = "SEEP_POOL_TAKE";

// One function, as in "Arena::allocate(pool, size)". Its arguments tell what it does.
struct PoolFunction {
  enum class Role { kTake, kReturn, kReset };
  static constexpr int kAbsent = -1;
  static constexpr int kMostArguments = 6;

  constexpr Role role() const {
    if (block != kAbsent) return Role::kReturn;
    return size != kAbsent || fixed_size != 0 ? Role::kTake : Role::kReset;
  }

  std::string_view name;
  // These are positions among the arguments.
  int pool = kAbsent;
  int size = kAbsent;
  int block = kAbsent;
  uint32_t fixed_size = 0;
};

struct PoolFunctions {
  static constexpr size_t kLongestText = 500;

  constexpr auto begin() const { return functions.begin(); }
  constexpr auto end() const { return functions.begin() + count; }

  std::array<PoolFunction, 16> functions{};
  size_t count = 0;
};

inline constexpr const char* kExpectedPool =
    "a function that takes a block and one that returns it or resets the pool, as in "
    "\"get(pool,size) put(pool,block) clear(pool)\". An argument is pool, size, block or _, "
    "get(pool)=1k has a fixed size, and the limits are 16 functions and 500 characters";

constexpr std::string_view WithoutBlanks(std::string_view text) {
  text = From(text, text.find_first_not_of(" \t\r\n"));
  return First(text, text.find_last_not_of(" \t\r\n") + 1);
}

constexpr bool ParsePoolArguments(std::string_view text, PoolFunction& function) {
  for (int position = 0; !WithoutBlanks(text).empty(); ++position) {
    const std::string_view word = WithoutBlanks(TakeUntil(text, ','));
    if (word == "_") continue;
    int* place = word == "pool"    ? &function.pool
                 : word == "size"  ? &function.size
                 : word == "block" ? &function.block
                                   : nullptr;
    if (place == nullptr || *place != PoolFunction::kAbsent ||
        position >= PoolFunction::kMostArguments)
      return false;
    *place = position;
  }
  return true;
}

// Takes one function off the front of `text`.
constexpr std::optional<PoolFunction> TakePoolFunction(std::string_view& text) {
  if (text.find(')') == std::string_view::npos || text.find('(') > text.find(')')) return {};
  PoolFunction function{WithoutBlanks(TakeUntil(text, '('))};
  if (function.name.empty() ||
      function.name.find_first_of(" \t\r\n,;=") != std::string_view::npos ||
      !ParsePoolArguments(TakeUntil(text, ')'), function))
    return std::nullopt;
  text = WithoutBlanks(text);
  if (!text.starts_with('=')) return function;
  text = WithoutBlanks(From(text, 1));
  const std::string_view number = First(text, text.find_first_of(" \t\r\n,"));
  text = From(text, number.size());
  const uint64_t size = ParseSize(number).value_or(0);
  if (size == 0 || size > INT32_MAX || function.size != PoolFunction::kAbsent) return std::nullopt;
  function.fixed_size = static_cast<uint32_t>(size);
  return function;
}

// Without a way to give blocks back, all of them would seem to leak. The result views `text`.
constexpr std::optional<PoolFunctions> ParsePool(std::string_view text) {
  if (text.size() > PoolFunctions::kLongestText) return std::nullopt;
  PoolFunctions all;
  size_t takes = 0;
  while (!(text = From(text, text.find_first_not_of(" \t\r\n,"))).empty()) {
    const std::optional<PoolFunction> function = TakePoolFunction(text);
    if (!function || all.count == all.functions.size()) return std::nullopt;
    all.functions[all.count++] = *function;
    takes += function->role() == PoolFunction::Role::kTake ? 1 : 0;
  }
  return takes > 0 && takes < all.count ? std::optional(all) : std::nullopt;
}

}  // namespace seep::format
