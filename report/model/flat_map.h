// A hash map for lookups that are made for every frame of every stack, where std::unordered_map's
// cache misses would be most of a report's time. Inserting moves the entries, and a value is set
// through the iterator's value().
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <type_traits>

namespace seep {

// This hash spreads its keys over all bits. std::hash leaves numbers and pointers as they are, and
// neighbours would crowd each other.
template <typename Key>
struct ScatteringHash {
  size_t operator()(const Key& key) const {
    const uint64_t product = std::hash<Key>()(key) * 0x9E3779B97F4A7C15;
    return product ^ (product >> 32);
  }
};

// The map stores the hashes of keys that are not scalars, such as strings.
template <typename Key, typename Value>
using FlatMap = tsl::robin_map<Key, Value, ScatteringHash<Key>, std::equal_to<Key>,
                               std::allocator<std::pair<Key, Value>>, !std::is_scalar_v<Key>>;

}  // namespace seep
