#include "jvm/java_pools/netty.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "interpose/base/fixed_string.h"
#include "interpose/format/pools.h"
#include "jvm/java_pools/netty_bytecode.h"
#include "jvm/vm/jvmti_calls.h"
#include "jvm/vm/recorder.h"

namespace seep::jvm::netty {
namespace {

using Name = FixedString<512>;

// A shaded Netty has any package that ends like this.
constexpr std::string_view kPackageEnd = "/buffer/";

struct PoolKind {
  std::string_view allocator;
  std::string_view buffer;
  std::string_view hooks;
  std::string_view chunk_taker;
};
constexpr auto kKinds = std::to_array<PoolKind>({
    {"PoolArena", "PooledByteBuf", "SeepArenaHooks", "PoolArena$DirectArena"},
    {"AdaptivePoolingAllocator", "AdaptivePoolingAllocator$AdaptiveByteBuf", "SeepAdaptiveHooks",
     "AdaptiveByteBufAllocator$DirectChunkAllocator"},
});

// One kind of pool in one copy of Netty. An entry is never reused, since any thread that
// retransforms a class may be reading it. Its references are weak, so the loader can still go.
struct Pool {
  std::array<jweak, 2> classes{};  // the allocator and the buffer
  jweak hooks = nullptr;
  Name hooks_name;
  Name buffer_name;
  bool is_tried = false;
  std::atomic<bool> is_wanted{false};
  std::atomic<bool> has_failed{false};
};

constinit std::array<Pool, 256> all_pools;
constinit std::atomic<size_t> pool_count{0};

std::span<Pool> Pools() { return std::span(all_pools).first(pool_count); }

bool IsInBufferPackage(std::string_view name, std::string_view simple_name) {
  return name.ends_with(simple_name) &&
         First(name, name.size() - simple_name.size()).ends_with(kPackageEnd);
}

void Warn(const Pool* pool, std::string_view reason) {
  const std::string_view name = pool != nullptr ? pool->buffer_name.view() : "";
  recorder->intern(
      format::TextKind::kWarning,
      {"unseen_pool:seep cannot see into a pool of Netty's", name.empty() ? "" : ", that of ", name,
       ", because ", reason, ". To see each buffer, run with -Dio.netty.allocator.type=unpooled."});
}

bool Transform(jvmtiEnv* jvmti, JavaCalls java, const Pool& pool,
               std::span<const unsigned char> code, jint& new_size, unsigned char*& new_code) {
  const LocalFrame frame(java);
  jbyteArray changed =
      netty_bytecode::Instrument(java, java.Bytes(code.data(), static_cast<jsize>(code.size())),
                                 pool.hooks_name.c_str(), pool.buffer_name.c_str());
  if (changed == nullptr ||
      jvmti->Allocate(java->GetArrayLength(changed), &new_code) != JVMTI_ERROR_NONE)
    return false;
  new_size = java->GetArrayLength(changed);
  java->GetByteArrayRegion(changed, 0, new_size, reinterpret_cast<jbyte*>(new_code));
  return true;
}

// It stays on while a pool is instrumented, since another agent's retransformation starts from the
// original code.
void JNICALL OnClassFile(jvmtiEnv* jvmti, JNIEnv* jni, jclass redefined, jobject, const char*,
                         jobject, jint size, const unsigned char* code, jint* new_size,
                         unsigned char** new_code) {
  if (redefined == nullptr) return;
  const JavaCalls java(jni);
  const auto is_it = [&](jweak each) { return java->IsSameObject(each, redefined) != JNI_FALSE; };
  for (Pool& pool : Pools()) {
    if (!pool.is_wanted || std::ranges::none_of(pool.classes, is_it) ||
        Transform(jvmti, java, pool, {code, static_cast<size_t>(size)}, *new_size, *new_code))
      continue;
    // With only one of the two classes instrumented, every buffer would seem to leak.
    pool.has_failed = true;
    const LocalFrame frame(java);
    java.RunStatic(static_cast<jclass>(java->NewLocalRef(pool.hooks)), "stop", "()V");
    recorder->reset_pool(reinterpret_cast<uintptr_t>(&pool));
    Warn(&pool, "its code is not as in Netty 4.1 or 4.2");
  }
}

// The chunks go with their class loader, whether or not their buffers were released.
void JNICALL OnUnloaded(jvmtiEnv*, jlong pool) { recorder->reset_pool(pool); }

bool Listen(jvmtiEnv* jvmti) {
  jvmtiCapabilities capabilities{};
  capabilities.can_retransform_classes = 1;
  capabilities.can_tag_objects = 1;
  capabilities.can_generate_object_free_events = 1;
  if (jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE) return false;
  jvmtiEventCallbacks callbacks{};
  callbacks.ClassFileLoadHook = OnClassFile;
  callbacks.ObjectFree = OnUnloaded;
  jvm::Listen(jvmti, capabilities, callbacks,
              {JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, JVMTI_EVENT_OBJECT_FREE});
  return true;
}

// The JVM changes both classes at one moment, or neither.
bool Retransform(jvmtiEnv* jvmti, JavaCalls java, const Pool& pool) {
  const std::array classes = {static_cast<jclass>(java->NewLocalRef(pool.classes[0])),
                              static_cast<jclass>(java->NewLocalRef(pool.classes[1]))};
  return classes[0] != nullptr && classes[1] != nullptr &&
         java.Checked(jvmti->RetransformClasses(classes.size(), classes.data()) ==
                      JVMTI_ERROR_NONE);
}

jclass LoadClass(JavaCalls java, jobject loader, std::string_view name) {
  Name dotted;
  for (const char letter : name) dotted.Append(letter == '/' ? '.' : letter);
  return static_cast<jclass>(
      java.CallStatic(java.Class("java/lang/Class"), "forName",
                      "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;",
                      java.Text(dotted.c_str()), JNI_FALSE, loader));
}

// Returns null if the class only has the name of Netty's, or if there is no room.
Pool* AddPool(jvmtiEnv* jvmti, JavaCalls java, jclass allocator, const PoolKind& kind,
              std::string_view package) {
  jobject loader = nullptr;
  jvmti->GetClassLoader(allocator, &loader);
  const Name buffer_name = Name(package).Append(kind.buffer);
  jclass buffer = LoadClass(java, loader, buffer_name.view());
  if (buffer == nullptr ||
      LoadClass(java, loader, Name(package).Append("ByteBuf").view()) == nullptr)
    return nullptr;
  if (pool_count == all_pools.size()) {
    Warn(nullptr, "the JVM has loaded too many copies of it");
    return nullptr;
  }
  Pool& pool = all_pools[pool_count];
  pool.classes = {java->NewWeakGlobalRef(allocator), java->NewWeakGlobalRef(buffer)};
  pool.buffer_name = buffer_name;
  pool.hooks_name.Append(package).Append(kind.hooks);
  if (netty_bytecode::Load(java)) {
    pool.hooks =
        java->NewWeakGlobalRef(netty_bytecode::DefineHooks(java, loader, pool.hooks_name.c_str()));
  }
  ++pool_count;
  return &pool;
}

void Instrument(jvmtiEnv* jvmti, JavaCalls java, Pool& pool) {
  pool.is_tried = true;
  auto* hooks = static_cast<jclass>(java->NewLocalRef(pool.hooks));
  // The call shows that the class can be linked, before any code depends on it.
  if (!java.RunStatic(hooks, "stop", "()V"))
    return Warn(&pool, "seep was built without ASM, or could not load its own classes");
  if (!Listen(jvmti)) return Warn(&pool, "this JVM cannot retransform classes");
  const auto identity = reinterpret_cast<jlong>(&pool);
  jvmti->SetTag(hooks, identity);
  pool.has_failed = false;
  pool.is_wanted = true;
  if (!Retransform(jvmti, java, pool)) {
    pool.is_wanted = false;
    Warn(&pool, "the JVM refused to change its classes");
  } else if (pool.has_failed || !java.RunStatic(hooks, "start", "(J)V", identity)) {
    pool.is_wanted = false;
    Retransform(jvmti, java, pool);
  } else {
    recorder->intern(format::TextKind::kEntryPoint, {format::kNettyEntry});
  }
}

// The class of a pool's allocator, by a global reference.
struct Candidate {
  jclass type;
  const PoolKind* kind;
};

// Returns the class's name, which is empty for an array.
std::string_view NameOf(jvmtiEnv* jvmti, jclass type, JvmtiMemory<char>& signature) {
  if (jvmti->GetClassSignature(type, signature.out(), nullptr) != JVMTI_ERROR_NONE ||
      signature.get()[0] != 'L')
    return "";
  std::string_view name = signature.get() + 1;
  name.remove_suffix(1);
  return name;
}

// It lets go of the other classes before any Java code runs, and tells -Xcheck:jni how many there
// are.
size_t FindCandidates(jvmtiEnv* jvmti, JavaCalls java, std::span<Candidate> found) {
  const LocalFrame frame(java);
  jint count = 0;
  JvmtiMemory<jclass> classes(jvmti);
  if (jvmti->GetLoadedClasses(&count, classes.out()) != JVMTI_ERROR_NONE) return 0;
  java.Checked(java->EnsureLocalCapacity(count));
  size_t size = 0;
  for (jclass type : std::span(classes.get(), count)) {
    JvmtiMemory<char> signature(jvmti);
    const std::string_view name = NameOf(jvmti, type, signature);
    for (const PoolKind& kind : kKinds) {
      if (size < found.size() && IsInBufferPackage(name, kind.allocator))
        found[size++] = {static_cast<jclass>(java->NewGlobalRef(type)), &kind};
    }
  }
  return size;
}

void Examine(jvmtiEnv* jvmti, JavaCalls java, const Candidate& candidate) {
  const LocalFrame frame(java);
  JvmtiMemory<char> signature(jvmti);
  const std::string_view name = NameOf(jvmti, candidate.type, signature);
  const auto known = std::ranges::find_if(Pools(), [&](const Pool& each) {
    return java->IsSameObject(each.classes[0], candidate.type) != JNI_FALSE;
  });
  Pool* pool = known != Pools().end() ? &*known
                                      : AddPool(jvmti, java, candidate.type, *candidate.kind,
                                                First(name, name.rfind('/') + 1));
  if (pool != nullptr && !pool->is_tried) Instrument(jvmti, java, *pool);
}

}  // namespace

bool TakesChunks(std::string_view class_name) {
  return std::ranges::any_of(kKinds, [&](const PoolKind& kind) {
    return IsInBufferPackage(class_name, kind.chunk_taker);
  });
}

void InstrumentAll(jvmtiEnv* jvmti, JavaCalls java) {
  std::array<Candidate, all_pools.size()> found{};
  for (const Candidate& candidate : std::span(found).first(FindCandidates(jvmti, java, found))) {
    if (candidate.type != nullptr) Examine(jvmti, java, candidate);
    java->DeleteGlobalRef(candidate.type);
  }
}

bool IsAnyInstrumented() { return std::ranges::any_of(Pools(), &Pool::is_tried); }

void RestoreAll(jvmtiEnv* jvmti, JavaCalls java) {
  jvmti->SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, nullptr);
  for (Pool& pool : Pools()) {
    pool.is_tried = false;
    if (!pool.is_wanted.exchange(false)) continue;
    const LocalFrame frame(java);
    java.RunStatic(static_cast<jclass>(java->NewLocalRef(pool.hooks)), "stop", "()V");
    Retransform(jvmti, java, pool);
  }
}

}  // namespace seep::jvm::netty
