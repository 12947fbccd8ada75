// Tables of well-known libraries, allocators and JVM functions, by which frames are attributed.
// This file holds only data.
#pragma once

#include <array>
#include <string_view>

namespace seep::known {

template <typename... Texts>
constexpr auto List(Texts... texts) {
  return std::array{std::string_view(texts)...};
}

// The file names of allocators begin with these.
inline constexpr auto kAllocatorModules =
    List("libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc");

// The file names of the runtimes besides libc begin with these.
inline constexpr auto kRuntimeModules =
    List("libm.so", "libstdc++", "libc++", "libgcc_s", "libjvm.so", "linux-vdso");

// A plain wrapper's whole name is one of these prefixes and one of these stems.
inline constexpr auto kWrapperPrefixes =
    List("", "x", "z", "ztry", "g_", "g_try_", "av_", "je_", "tc_", "mi_", "my_", "safe_",
         "checked_", "ngx_", "ngx_p", "ngx_pn", "ruby_x", "sh_x", "sqlite3_", "CRYPTO_", "OPENSSL_",
         "os::", "Perl_safesys", "PyMem_", "PyMem_Raw", "_PyMem_Raw", "PyObject_", "_PyObject_",
         "__rust_", "__rdl_", "apr_p", "apr_pc", "_e");
inline constexpr auto kWrapperStems = List(
    "malloc", "calloc", "realloc", "alloc", "zalloc", "mallocz", "malloc0", "malloc64", "realloc64",
    "reallocarray", "malloc_usable", "calloc_usable", "realloc_usable", "alloc_zeroed", "mmap",
    "memalign", "strdup", "strndup", "memdup", "Malloc", "Calloc", "Realloc");

// These are the whole names of allocators' entry points in other profilers' stacks. Each may have
// one of the prefixes that follow.
inline constexpr auto kEntryPoints =
    List("malloc", "calloc", "realloc", "reallocarray", "posix_memalign", "aligned_alloc",
         "memalign", "valloc", "pvalloc", "mallocx", "rallocx", "xallocx", "operator new",
         "operator new[]", "new", "newarray", "new_nothrow", "newarray_nothrow", "new_aligned");
inline constexpr auto kEntryPointPrefixes =
    List("", "je_", "tc_", "mi_", "_rjem_", "_rjem_je_", "__libc_");

// The lists from here on hold the beginnings of names.
inline constexpr auto kAllocatorFunctions =
    List("operator new", "AllocateHeap", "ReallocateHeap", "CHeapObj", "sqlite3Malloc",
         "sqlite3MemMalloc", "sqlite3MemRealloc", "sqlite3Realloc", "sqlite3DbMalloc",
         "sqlite3DbRealloc", "palloc", "repalloc", "pstrdup", "MemoryContextAlloc",
         "MemoryContextStrdup", "AllocSetAlloc", "AllocSetRealloc", "alloc_root",
         "multi_alloc_root", "my_multi_malloc", "__rustc::__rust_", "__rustc::__rdl_", "je_",
         "_rjem_", "ztrymalloc", "ztrycalloc", "ztryrealloc");
// The path of a source file of an allocator that is linked in holds one of these.
inline constexpr auto kAllocatorSources =
    List("/jemalloc/src/", "/jemalloc/include/", "include/jemalloc/internal/");
inline constexpr auto kPlatformNamespaces =
    List("std::", "JNIEnv_::", "JavaVM_::", "__gnu_cxx::", "__cxxabiv1::", "alloc::", "core::",
         "<alloc::", "<core::", "<std::", "hashbrown::");
inline constexpr auto kPlatformSources = List("/rustc/", "/rust/deps/");
inline constexpr auto kLibraryNamespaces =
    List("boost::", "absl::", "folly::", "fmt::", "google::protobuf::", "nlohmann::", "tbb::");

inline constexpr auto kJdkPackages = List("java.", "javax.", "jdk.", "sun.");
// Where a stack has only the JDK's frames, these are passed over.
inline constexpr auto kJdkAllocatingPackages =
    List("java.nio.", "java.util.zip.", "jdk.internal.misc.", "jdk.internal.foreign.", "sun.misc.",
         "sun.nio.");
inline constexpr auto kLibraryPackages = List(
    "com.sun.", "kotlin.", "kotlinx.", "scala.", "groovy.", "org.codehaus.", "clojure.", "jakarta.",
    "io.netty.", "io.grpc.", "io.vertx.", "io.undertow.", "reactor.", "akka.", "org.apache.",
    "org.eclipse.", "org.springframework.", "org.hibernate.", "org.jboss.", "org.xnio.",
    "org.rocksdb.", "org.fusesource.", "org.lmdbjava.", "org.sqlite.", "org.xerial.",
    "com.github.luben.zstd.", "net.jpountz.", "com.aayushatharva.brotli4j.", "org.agrona.",
    "net.openhft.", "org.lwjgl.", "org.bytedeco.", "org.opencv.", "org.tensorflow.",
    "ai.onnxruntime.", "ai.djl.", "org.conscrypt.", "jnr.", "com.kenai.jffi.", "com.google.common.",
    "com.google.protobuf.", "com.fasterxml.", "okhttp3.", "okio.", "com.zaxxer.", "org.postgresql.",
    "com.mysql.", "org.duckdb.", "org.slf4j.", "ch.qos.logback.", "net.bytebuddy.");

// These functions belong to interpreters. One native stack serves all the scripts that they run,
// and a collector frees for those scripts.
inline constexpr auto kScriptRuntimes =
    List("v8::", "_PyEval_", "PyEval_", "Perl_runops", "luaV_execute", "lj_", "rb_vm_exec",
         "vm_exec", "execute_ex");

// These are the purposes for which a JVM allocates memory of its own.
inline constexpr std::string_view kJitCompiler = "JIT compiler";
inline constexpr std::string_view kCollector = "GC";
inline constexpr std::string_view kSymbols = "symbols";
inline constexpr std::string_view kClasses = "class metadata";
inline constexpr std::string_view kThreads = "threads";
inline constexpr std::string_view kMonitors = "monitors";
inline constexpr std::string_view kFlightRecorder = "flight recorder";
inline constexpr std::string_view kJvmInternals = "internals";

struct Purpose {
  std::string_view prefix;
  std::string_view purpose;
};

// The purpose of each function in the JVM. The innermost frame that matches decides.
inline constexpr auto kJvmFunctions = std::to_array<Purpose>({
    {"Compile", kJitCompiler},
    {"Compilation", kJitCompiler},
    {"C2Compiler", kJitCompiler},
    {"CodeCache", kJitCompiler},
    {"nmethod", kJitCompiler},
    {"ciEnv", kJitCompiler},
    {"Deoptimization", kJitCompiler},
    {"AdapterHandler", kJitCompiler},
    {"SharedRuntime::", kJitCompiler},
    {"OptoRuntime::", kJitCompiler},
    {"Runtime1::", kJitCompiler},
    {"G1", kCollector},
    {"HeapRegion", kCollector},
    {"OtherRegionsTable", kCollector},
    {"Shenandoah", kCollector},
    {"ZHeap", kCollector},
    {"ZPage", kCollector},
    {"XHeap", kCollector},
    {"XPage", kCollector},
    {"MemAllocator::", kCollector},
    {"ZCollectedHeap", kCollector},
    {"PSScavenge", kCollector},
    {"PSParallel", kCollector},
    {"ParallelScavenge", kCollector},
    {"GenCollectedHeap", kCollector},
    {"SerialHeap", kCollector},
    {"Universe::initialize_heap", kCollector},
    {"SymbolTable", kSymbols},
    {"StringTable", kSymbols},
    {"Symbol::", kSymbols},
    {"java.lang.String.intern", kSymbols},
    {"ClassFileParser", kClasses},
    {"ClassLoader", kClasses},
    {"SystemDictionary", kClasses},
    {"Dictionary", kClasses},
    {"InstanceKlass", kClasses},
    {"KlassFactory", kClasses},
    {"LinkResolver", kClasses},
    {"ConstantPool", kClasses},
    {"Metaspace", kClasses},
    {"metaspace::", kClasses},
    {"Modules::", kClasses},
    {"JVM_DefineClass", kClasses},
    {"java.lang.ClassLoader.", kClasses},
    {"JVM_StartThread", kThreads},
    {"java.lang.Thread.start", kThreads},
    {"ObjectSynchronizer", kMonitors},
    {"ObjectMonitor", kMonitors},
    {"Jfr", kFlightRecorder},
    {"Threads::create_vm", kJvmInternals},
});

// These functions call mmap for metaspace. JDK 8 has no namespace for them.
inline constexpr auto kMetaspaceFunctions =
    List("metaspace::", "Metaspace::", "ClassLoaderMetaspace::", "VirtualSpaceNode::",
         "VirtualSpaceList::", "SpaceManager::");
// These functions map the tables that a collector keeps beside the heap.
inline constexpr auto kHeapSizingFunctions =
    List("CardTable", "CardGeneration", "BlockOffset", "SerialBlockOffset", "ObjectStartArray",
         "TenuredGeneration", "DefNewGeneration", "PSYoungGen", "PSOldGen", "ParMarkBitMap",
         "ParallelCompactData", "CMS", "ConcurrentMark", "Epsilon", "ZMark", "XMark", "XHeap",
         "XPage", "XCollectedHeap", "ZGeneration", "ZForwarding");

// The purpose of each thread of the JVM, by its name.
inline constexpr auto kJvmThreads = std::to_array<Purpose>({
    {"C1 Compiler", kJitCompiler},
    {"C2 Compiler", kJitCompiler},
    {"JVMCI", kJitCompiler},
    {"Sweeper", kJitCompiler},
    {"G1 ", kCollector},
    {"GC Thread", kCollector},
    {"ParGC", kCollector},
    {"ZWorker", kCollector},
    {"ZDriver", kCollector},
    {"XWorker", kCollector},
    {"XDriver", kCollector},
    {"Shenandoah", kCollector},
});

}  // namespace seep::known
