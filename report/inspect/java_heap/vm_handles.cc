#include "report/inspect/java_heap/vm_handles.h"

#include <set>

namespace seep {
namespace {

constexpr size_t kMostHandleBlocks = 1 << 20;

// JDK 8 keeps JNI's global references in a list of blocks.
std::vector<uint64_t> ReadHandleBlocks(const VmTables& tables, RandomReader& memory,
                                       uint64_t block) {
  constexpr uint32_t kSlots = 32;
  std::vector<uint64_t> objects;
  for (size_t count = 0; block != 0 && count < kMostHandleBlocks; ++count) {
    const auto used = memory.Get<uint32_t>(block + tables.Field("JNIHandleBlock::_top"));
    for (uint64_t slot = 0; slot < std::min(used, kSlots); ++slot)
      objects.push_back(
          memory.Word(block + tables.Field("JNIHandleBlock::_handles") + slot * kWordBytes));
    block = memory.Word(block + tables.Field("JNIHandleBlock::_next"));
  }
  return objects;
}

// Later releases keep all handles in an OopStorage, which the tables do not describe. One of its
// first words points to an array, with a capacity, a count, a word more, and the blocks. A block
// has 64 slots, a mask of those in use, and the address of its storage.
bool ReadStorage(RandomReader& memory, uint64_t storage, std::vector<uint64_t>& objects) {
  constexpr uint64_t kSlots = 64;
  for (uint64_t word = 0; word < 3; ++word) {
    const uint64_t array = memory.Word(storage + word * kWordBytes);
    if (array == 0 || array % kWordBytes != 0) continue;
    const uint64_t count = memory.Word(array + kWordBytes);
    if (count == 0 || count > std::min<uint64_t>(memory.Word(array), kMostHandleBlocks)) continue;
    uint64_t index = 0;
    for (; index < count; ++index) {
      const uint64_t block = memory.Word(array + (3 + index) * kWordBytes);
      if (memory.Word(block + (kSlots + 1) * kWordBytes) != storage) break;
      for (uint64_t slot = 0; slot < kSlots; ++slot) {
        if (const uint64_t object = memory.Word(block + slot * kWordBytes))
          objects.push_back(object);
      }
    }
    if (index > 0) return true;
  }
  return false;
}

// A storage has its name among its first words. The names of the weak ones say so.
bool IsStrong(RandomReader& memory, uint64_t storage) {
  for (uint64_t word = 0; word < 3; ++word) {
    const std::string name = memory.Text(memory.Word(storage + word * kWordBytes), 40);
    if (name == "VM Global" || name == "Thread OopStorage" || name == "JVMTI OopStorage")
      return true;
  }
  return false;
}

}  // namespace

VmHandles FindVmHandles(const VmTables& tables, const LoadedModule& library,
                        const MemoryImage& image, RandomReader& memory) {
  VmHandles handles;
  const uint64_t global = memory.Word(tables.Field("JNIHandles::_global_handles"));
  if (tables.SizeOf("OopStorage") == 0) {
    handles.jni = ReadHandleBlocks(tables, memory, global);
    return handles;
  }
  ReadStorage(memory, global, handles.jni);

  // The JVM makes all its storages at once, so the variables that point to them lie together.
  std::set<uint64_t> candidates;
  SequentialReader in_order(image);
  for (const AddressRange& data : library.data) {
    in_order.ForEachWord(data, [&](uint64_t address, uint64_t word) {
      constexpr uint64_t kMostStorages = 24;
      for (uint64_t near = 0; word == global && near <= 2 * kMostStorages; ++near)
        candidates.insert(memory.Word(address + (near - kMostStorages) * kWordBytes));
    });
  }
  for (const uint64_t storage : candidates) {
    if (IsStrong(memory, storage)) ReadStorage(memory, storage, handles.own);
  }
  return handles;
}

}  // namespace seep
