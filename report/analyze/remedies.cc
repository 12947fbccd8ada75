#include "report/analyze/remedies.h"

#include <algorithm>
#include <array>
#include <span>

namespace seep {
namespace {

constexpr bool kCollected = true;

constexpr std::string_view kStreamAdvice =
    "GZIP and Zip streams hold native memory until close() is called: use try-with-resources.";
constexpr std::string_view kNettyAdvice =
    "A Netty buffer holds direct memory until release() is called; "
    "-Dio.netty.leakDetection.level=paranoid shows who touched it last.";
constexpr std::string_view kArenaAdvice =
    "An Arena holds its segments until close() is called; Arena.global() never frees, and "
    "Arena.ofAuto() only after a collection.";

// The first row that any frame matches wins, so a wrapper comes before what it wraps.
constexpr auto kRemedies = std::to_array<Remedy>({
    {"java.util.zip.GZIP", kStreamAdvice, kCollected},
    {"java.util.zip.ZipInputStream", kStreamAdvice, kCollected},
    {"java.util.zip.ZipOutputStream", kStreamAdvice, kCollected},
    {"java.util.zip.DeflaterOutputStream.<init>", kStreamAdvice, kCollected},
    {"java.util.zip.InflaterInputStream.<init>", kStreamAdvice, kCollected},
    {"java.util.zip.ZipFile",
     "A ZipFile or JarFile, and each stream from it, holds native memory until close() is called.",
     kCollected},
    {"java.util.zip.Deflater", "A Deflater holds native memory until end() is called.", kCollected},
    {"java.util.zip.Inflater", "An Inflater holds native memory until end() is called.",
     kCollected},
    {"io.netty.buffer.", kNettyAdvice},
    {"sun.nio.ch.Util.getTemporaryDirectBuffer",
     "NIO keeps a direct buffer for each thread, as large as its largest heap-buffer I/O: set "
     "-Djdk.nio.maxCachedBufferSize=262144."},
    {"java.nio.DirectByteBuffer.<init>",
     "A direct buffer is freed only when nothing refers to it and a collection has run: drop or "
     "reuse them, and set -XX:MaxDirectMemorySize.",
     kCollected},
    {"jdk.internal.foreign.ArenaImpl", kArenaAdvice, kCollected},
    {"jdk.internal.foreign.SegmentFactories", kArenaAdvice, kCollected},
    {"jdk.internal.foreign.NativeMemorySegmentImpl", kArenaAdvice, kCollected},
    {"org.rocksdb.",
     "RocksDB's iterators, batches, options and other handles hold native memory until close() is "
     "called."},
    {"com.github.luben.zstd.",
     "Zstd streams and contexts hold native memory until close() is called."},
    {"org.sqlite.",
     "SQLite's statements, result sets and connections hold native memory until close() is "
     "called."},
    {"jni_GetStringUTFChars", "Each GetStringUTFChars needs a ReleaseStringUTFChars."},
    {"jni_GetStringChars", "Each GetStringChars needs a ReleaseStringChars."},
    {"jni_GetByteArrayElements", "Each GetByteArrayElements needs a ReleaseByteArrayElements."},
    {"jni_NewGlobalRef", "Each NewGlobalRef needs a DeleteGlobalRef."},
    {"sun.misc.Unsafe.allocateMemory",
     "Memory from allocateMemory stays until freeMemory is called."},
    {"deflateInit", "Each deflateInit needs a deflateEnd."},
    {"inflateInit", "Each inflateInit needs an inflateEnd."},
});

}  // namespace

const Remedy* FindRemedy(const Stack& stack, size_t frames) {
  const auto inner = std::span(stack).first(std::min(frames, stack.size()));
  const auto* remedy = std::ranges::find_if(kRemedies, [inner](const Remedy& row) {
    return std::ranges::any_of(
        inner, [&row](const Frame* frame) { return frame->function.starts_with(row.function); });
  });
  return remedy == kRemedies.end() ? nullptr : remedy;
}

}  // namespace seep
