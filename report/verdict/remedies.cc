#include "report/verdict/remedies.h"

#include <algorithm>
#include <array>
#include <span>

#include "interpose/format/pools.h"

namespace seep {
namespace {

using enum Release;

constexpr std::string_view kStreamAdvice =
    "GZIP and Zip streams hold native memory until close() is called: use try-with-resources.";
constexpr std::string_view kNettyAdvice =
    "A Netty buffer holds direct memory until release() is called; "
    "-Dio.netty.leakDetection.level=paranoid shows who touched it last.";
constexpr std::string_view kArenaAdvice =
    "An Arena from ofShared() or ofConfined() holds its segments until close() is called, whatever "
    "is collected. Arena.global() never frees, and Arena.ofAuto() only after a collection.";
constexpr std::string_view kBlockCacheAdvice =
    "This is RocksDB's block cache, which grows up to its capacity: set that with "
    "BlockBasedTableConfig.setBlockCache, or block_cache. Open iterators pin blocks beyond it.";
constexpr std::string_view kHandleAdvice =
    "RocksDB's iterators, snapshots and batches hold native memory until close() is called.";

constexpr std::string_view kDetachAdvice =
    "A thread that has called AttachCurrentThread must call DetachCurrentThread before it ends, or "
    "the JVM keeps all that it has for that thread.";

// The first row that any frame matches wins, so a wrapper comes before what it wraps.
constexpr auto kRemedies = std::to_array<Remedy>({
    {"java.util.zip.GZIP", kStreamAdvice, kCloseOrCollection, "stream"},
    {"java.util.zip.ZipInputStream", kStreamAdvice, kCloseOrCollection, "stream"},
    {"java.util.zip.ZipOutputStream", kStreamAdvice, kCloseOrCollection, "stream"},
    {"java.util.zip.DeflaterOutputStream.<init>", kStreamAdvice, kCloseOrCollection, "stream"},
    {"java.util.zip.InflaterInputStream.<init>", kStreamAdvice, kCloseOrCollection, "stream"},
    {"java.util.zip.ZipFile",
     "A ZipFile or JarFile, and each stream from it, holds native memory until close() is called.",
     kCloseOrCollection},
    {"java.util.zip.Deflater", "A Deflater holds native memory until end() is called.",
     kCloseOrCollection, "Deflater"},
    {"java.util.zip.Inflater", "An Inflater holds native memory until end() is called.",
     kCloseOrCollection, "Inflater"},
    {"io.netty.buffer.", kNettyAdvice},
    {"sun.nio.ch.Util.getTemporaryDirectBuffer",
     "NIO keeps a direct buffer for each thread, as large as its largest heap-buffer I/O: set "
     "-Djdk.nio.maxCachedBufferSize=262144.",
     kEviction, "buffer"},
    {"java.nio.DirectByteBuffer.<init>",
     "A direct buffer is freed only when nothing refers to it and a collection has run: drop or "
     "reuse them, and set -XX:MaxDirectMemorySize.",
     kCollection, "buffer"},
    {"jdk.internal.foreign.ArenaImpl", kArenaAdvice, kCloseUnlessAutomatic, "segment"},
    {"jdk.internal.foreign.SegmentFactories", kArenaAdvice, kCloseUnlessAutomatic, "segment"},
    {"jdk.internal.foreign.NativeMemorySegmentImpl", kArenaAdvice, kCloseUnlessAutomatic,
     "segment"},
    {"rocksdb::BlockFetcher::", kBlockCacheAdvice, kEviction},
    {"rocksdb::BlockBasedTable::MaybeReadBlock", kBlockCacheAdvice, kEviction},
    {"rocksdb::MemTable::Add",
     "This is a RocksDB memtable, which grows until it is flushed: write_buffer_size and "
     "max_write_buffer_number bound it.",
     kEviction},
    {"org.rocksdb.RocksDB.iterator", kHandleAdvice, kClose},
    {"org.rocksdb.RocksDB.newIterator", kHandleAdvice, kClose},
    {"org.rocksdb.RocksDB.getSnapshot", kHandleAdvice, kClose},
    {"org.rocksdb.WriteBatch.", kHandleAdvice, kClose},
    {"org.rocksdb.",
     "RocksDB's caches and memtables grow up to their limits. Its iterators, batches, options and "
     "other handles hold native memory until close() is called."},
    {"com.github.luben.zstd.",
     "Zstd streams and contexts hold native memory until close() is called.", kClose},
    {"pcache1",
     "This is SQLite's page cache, which PRAGMA cache_size bounds for each connection. A database "
     "in memory is all there.",
     kEviction},
    {"org.sqlite.core.NativeDB.prepare",
     "SQLite's statements hold native memory until close() is called.", kClose},
    {"org.sqlite.",
     "SQLite's statements, result sets and connections hold native memory until close() is "
     "called."},
    {"jni_GetStringUTFChars", "Each GetStringUTFChars needs a ReleaseStringUTFChars.", kClose},
    {"jni_GetStringChars", "Each GetStringChars needs a ReleaseStringChars.", kClose},
    {"jni_GetByteArrayElements", "Each GetByteArrayElements needs a ReleaseByteArrayElements.",
     kClose},
    {"jni_AttachCurrentThread", kDetachAdvice, kClose},
    {"attach_current_thread", kDetachAdvice, kClose},
    {"sun.misc.Unsafe.allocateMemory",
     "Memory from allocateMemory stays until freeMemory is called."},
    {"deflateInit", "Each deflateInit needs a deflateEnd.", kUnknown, "stream"},
    {"inflateInit", "Each inflateInit needs an inflateEnd.", kUnknown, "stream"},
    {format::kNettyEntry, kNettyAdvice, kUnknown, "buffer", Kind::kPool},
    {format::kGlobalReferenceEntry,
     "Each NewGlobalRef needs a DeleteGlobalRef. Until then it also keeps its Java object alive.",
     kClose, "reference", Kind::kPool},
    {format::kWeakReferenceEntry,
     "Each NewWeakGlobalRef needs a DeleteWeakGlobalRef, even after its object has been collected.",
     kClose, "reference", Kind::kPool},
    {format::kLocalReferenceEntry,
     "A local reference stays until its native method returns or its thread detaches. In a loop, "
     "call DeleteLocalRef, or PushLocalFrame and PopLocalFrame.",
     kClose, "reference", Kind::kPool},
    {"shm_open",
     "A segment keeps its memory until shm_unlink is called and all its descriptors are closed.",
     kUnknown, "", Kind::kMemoryFile},
    {"",
     "A memfd, or a deleted file in tmpfs, keeps its memory until its last descriptor is closed. "
     "That counts against a container's limit, but is no part of RSS.",
     kUnknown, "", Kind::kMemoryFile},
    {"sun.nio.ch.FileChannelImpl.map",
     "A mapped buffer is unmapped only when nothing refers to it and a collection has run: drop or "
     "reuse them.",
     kCollection, "", Kind::kFile},
    {"", "A mapping stays until munmap is called, even after its file is closed.", kUnknown, "",
     Kind::kFile},
    {"org.apache.tomcat.util.threads.",
     "Tomcat's pool starts threads as the load rises, up to maxThreads, which bounds this.",
     kEviction, "", Kind::kThread},
    {"org.eclipse.jetty.util.thread.",
     "Jetty's pool starts threads as the load rises, up to maxThreads, which bounds this.",
     kEviction, "", Kind::kThread},
    {"java.util.concurrent.ThreadPoolExecutor.",
     "An executor starts threads as the load rises, up to its maximum size, and keeps its core "
     "threads until shutdown() is called: share one, and bound its size.",
     kUnknown, "", Kind::kThread},
    {"java.util.Timer.", "A Timer keeps its thread until cancel() is called.", kUnknown, "",
     Kind::kThread},
    {"", "These threads have not ended. See what they wait for; if they are a pool's, bound it.",
     kUnknown, "", Kind::kThread},
    {"",
     "A class stays until its loader is unreachable: reuse loaders and generated classes, and set "
     "-XX:MaxMetaspaceSize.",
     kCollection, "", Kind::kMetaspace},
});

}  // namespace

const Remedy* FindRemedy(const Site& site) {
  const auto inner = std::span(site.stack).first(std::min(site.frame + 1, site.stack.size()));
  const auto* remedy = std::ranges::find_if(kRemedies, [&](const Remedy& row) {
    return row.kind == site.kind && std::ranges::any_of(inner, [&row](const Frame* frame) {
             return frame->function.starts_with(row.function);
           });
  });
  return remedy == kRemedies.end() ? nullptr : remedy;
}

std::string_view AdviceOnRetention(const Process& process) {
  const std::string library = FileName(process.allocator);
  if (library.starts_with("libjemalloc") || library == "jemalloc") {
    return "Try MALLOC_CONF=background_thread:true,dirty_decay_ms:1000, or fewer arenas with "
           "narenas:2.";
  }
  if (library.starts_with("libtcmalloc") || library == "tcmalloc") {
    return "Try TCMALLOC_RELEASE_RATE=10 or MallocExtension::ReleaseFreeMemory(), or compare with "
           "seep run --allocator jemalloc.";
  }
  if (!library.starts_with("libc.so") && !library.starts_with("libc-"))
    return "Compare with seep run --allocator jemalloc.";
  return process.runtime.empty()
             ? "Try MALLOC_ARENA_MAX=2, trim with malloc_trim(0), or compare with seep run "
               "--allocator jemalloc."
             : "Try MALLOC_ARENA_MAX=2, trim with jcmd PID System.trim_native_heap where the JDK "
               "has it, or compare with seep run --allocator jemalloc.";
}

}  // namespace seep
