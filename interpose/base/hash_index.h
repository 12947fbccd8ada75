// Maps a 64-bit hash to a nonzero id. The caller serialises all access. A child forked in the
// middle of an insertion finds the index whole, with or without the new entry.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace seep {

class HashIndex {
 public:
  // Returns 0 if the hash is absent.
  uint32_t Find(uint64_t hash) const;

  // Makes room for one insertion, if the budget allows.
  [[nodiscard]] bool Reserve();
  // The same, but if it cannot grow it gets fuller, and slower.
  [[nodiscard]] bool Squeeze();
  void Insert(uint64_t hash, uint32_t id);

  void Clear();

 private:
  struct [[gnu::packed]] Slot {
    uint64_t hash;
    uint32_t id;
  };
  struct Table {
    size_t capacity;  // a power of two; that many slots follow
    size_t size;

    Slot* slots() { return reinterpret_cast<Slot*>(this + 1); }
    Slot& Probe(uint64_t hash);
  };

  static size_t BytesFor(size_t capacity) { return sizeof(Table) + capacity * sizeof(Slot); }

  std::atomic<Table*> table_{nullptr};
};

}  // namespace seep
