// The guest's own memory: zeroed pages straight from the kernel, within a budget.
// Any thread may call these. They take no lock, and a forked child keeps its copy.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace seep::arena {

inline constexpr size_t kDefaultBudget = size_t{56} << 20;

// How much of the budget a request may use. An endless supply of new stacks and names must not
// starve the tables of blocks and ranges, and those must not starve the writer.
enum class Priority {
  kNames,      // stacks and texts, which are refused once half of the budget is in use
  kTable,      // refused at three quarters
  kLasting,    // as kTable, but kept from one recording to the next
  kEssential,  // may use the whole budget
};

void SetBudget(size_t bytes);
size_t Budget();
size_t MappedBytes();
bool IsNearlySpent(Priority priority);

// Returns null when the budget is spent or the kernel refuses.
void* Map(size_t bytes, Priority priority);
void Unmap(void* pages, size_t bytes);

// The same for lasting memory of which little is ever touched. It is outside the budget.
// The kernel puts it at `wanted` if there is room.
void* MapSparse(size_t bytes, uintptr_t wanted = 0);
void UnmapSparse(void* pages, size_t bytes);

// Keeps new memory from using up the host's limit on locked memory, after its mlockall(MCL_FUTURE).
void UnlockFromNowOn();

// Gives the memory back, but leaves it readable as zeroes for a reader that holds no lock.
void Retire(void* pages, size_t bytes);

// Takes retired memory into use again, if the budget allows. It may not be zero.
[[nodiscard]] bool Revive(size_t bytes);

// Gives back all that is not lasting. No thread may use any of it again.
void UnmapAll();

// Zeroes static data, and gives its whole pages back.
void Wipe(void* start, size_t bytes);

// Where the arena's memory is, in no order. An entry that is not in use starts at 0.
struct Extent {
  std::atomic<uintptr_t> start;
  std::atomic<size_t> bytes;
  std::atomic<bool> is_lasting;
};
std::span<const Extent> Extents();

}  // namespace seep::arena
