// Pools hand out pieces of the chunks that they take from malloc or mmap. This tells which series
// are a pool's blocks, and which are its chunks.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "interpose/format/pools.h"
#include "report/model/frames.h"

namespace seep {

struct Pool {
  std::string_view name;
  // The beginnings of the entry points of its blocks. They are empty if seep never sees those.
  std::array<std::string_view, 3> entries;
  // A chunk's stack has a function that begins with one of these. In Java it may be anywhere in the
  // name, since a package may be shaded.
  std::array<std::string_view, 5> functions;
  // What to do if seep cannot see into it. Where that is empty, its chunks are then left alone.
  std::string_view advice;
  std::string_view user;  // a package that shows it to be in use, even if it takes no more memory
  std::string_view off_switch;  // the end of an argument that turns the pool off
};

inline constexpr auto kPools = std::to_array<Pool>({
    {"Netty's buffer pool",
     {format::kNettyEntry},
     {".buffer.PoolArena", ".buffer.AdaptivePoolingAllocator"},
     "To see each buffer, run with -Dio.netty.allocator.type=unpooled.",
     "netty.channel.",
     "netty.allocator.type=unpooled"},
    {"The JVM's table of JNI references",
     {format::kGlobalReferenceEntry, format::kWeakReferenceEntry, format::kLocalReferenceEntry},
     {"JNIHandles::make_global", "JNIHandles::make_weak_global", "JNIHandleBlock::allocate_handle",
      "jni_PushLocalFrame", "JavaCallWrapper::JavaCallWrapper"}},
    {"A pool of std::pmr",
     {"std::pmr::"},
     {"std::pmr::unsynchronized_pool_resource::", "std::pmr::synchronized_pool_resource::",
      "std::pmr::__pool_resource::"},
     "To see each block, link libstdc++ as a shared library, or name the pool's functions with "
     "--pool."},
    {"An allocator that is linked into the program",
     {},
     {"je_pages_map", "_rjem_je_pages_map", "tcmalloc::", "_mi_os_alloc", "_mi_prim_alloc"},
     "To see each block, use a build that has its symbols, or the allocator as a shared library."},
    {"The program's pool"},
});

inline constexpr const Pool* kNettyPool = &kPools.front();
inline constexpr const Pool* kPmrPool = &kPools[2];
// This stands for all that use seep.h or --pool.
inline constexpr const Pool* kOwnPool = &kPools.back();

class Pools {
 public:
  Pools(const Profile& profile, const Frames& frames);

  // Returns whether the recording has the pool's blocks.
  bool IsSeen(const Pool& pool) const { return is_seen_[&pool - kPools.data()]; }

  static const Pool* OfEntry(std::string_view entry);

  // Returns the pool, seen or not, whose chunks the series holds, or null. One pool may take its
  // chunks from another.
  const Pool* OfChunks(const Series& series, const Stack& stack) const;

 private:
  const Profile& profile_;
  const Frames& frames_;
  std::array<bool, kPools.size()> is_seen_{};
  std::vector<const Pool*> by_frame_;
  // The nodes that call a hooked function of a pool. That function's own frame may be missing from
  // a chunk's stack, after a tail call or in a stripped library.
  FlatMap<uint32_t, const Pool*> by_call_;
};

}  // namespace seep
