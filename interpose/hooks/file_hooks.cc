// The hooks on the functions that may create a file in memory.
//
// All their arguments and results fit in a register. A cancellation unwinds through them, so they
// hold nothing across the real call.
#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "interpose/hooks/system_hooks.h"
#include "interpose/platform/syscall.h"
#include "interpose/session/current_session.h"

// X(symbol, handler)
#define SEEP_FILE_HOOKS(X)        \
  X(memfd_create, CreateMemfd)    \
  X(shm_open, OpenSegment)        \
  X(open, Open<1>)                \
  X(open64, Open<1>)              \
  X(openat, Open<2>)              \
  X(openat64, Open<2>)            \
  X(mkstemp, MakeTemporary)       \
  X(mkstemp64, MakeTemporary)     \
  X(mkostemp, MakeTemporary)      \
  X(mkostemp64, MakeTemporary)    \
  X(fopen, OpenStream)            \
  X(fopen64, OpenStream)          \
  X(tmpfile, OpenTemporaryStream) \
  X(tmpfile64, OpenTemporaryStream)

namespace seep {
namespace {

// Older headers lack O_TMPFILE. This is the bit that it has beside O_DIRECTORY.
constexpr int kTemporaryBit = 020000000;

[[gnu::noinline]] int Note(SystemEntryPoint entry_point, int descriptor, const char* segment = "") {
  if (descriptor < 0 || ReentryGuard::Inside()) return descriptor;
  if (const SessionRef session{SessionRef::kMemory}) {
    session->collector.spare_stacks.RunWithRoom(
        [&] { session->memory_files.Opened(entry_point, descriptor, segment); });
  }
  return descriptor;
}

int Fail(int error) {
  errno = error;
  return -1;
}

// glibc has had this function only since 2.27.
long CreateMemfd(RealFunction& real, long name, long flags, long, long) {
  return real.address() == nullptr ? MemfdCreateThroughSyscall(kMemfdCreate, name, flags)
                                   : Note(kMemfdCreateCall, real.Call<int>(name, flags));
}

// Before glibc 2.34 it is in librt, which may be absent.
long OpenSegment(RealFunction& real, long name, long flags, long mode, long) {
  if (real.address() == nullptr) return Fail(ENOSYS);
  const int descriptor = real.Call<int>(name, flags, mode);
  return (flags & O_CREAT) == 0 ? descriptor
                                : Note(kShmOpen, descriptor, reinterpret_cast<const char*>(name));
}

// Other calls leave by a jump, and so cost next to nothing.
template <size_t kFlagsAt>
long Open(RealFunction& real, long a, long b, long c, long d) {
  if ((std::array{a, b, c}[kFlagsAt] & (O_CREAT | kTemporaryBit)) == 0)
    return real.Call<long>(a, b, c, d);
  return Note(kOpen, real.Call<int>(a, b, c, d));
}

long MakeTemporary(RealFunction& real, long pattern, long flags, long, long) {
  return Note(kMkstemp, real.Call<int>(pattern, flags));
}

long NoteStream(SystemEntryPoint entry_point, FILE* stream) {
  if (stream != nullptr) Note(entry_point, fileno(stream));
  return reinterpret_cast<long>(stream);
}

long OpenStream(RealFunction& real, long path, long mode, long, long) {
  if (*reinterpret_cast<const char*>(mode) == 'r') return real.Call<long>(path, mode);
  return NoteStream(kFopen, real.Call<FILE*>(path, mode));
}

long OpenTemporaryStream(RealFunction& real, long, long, long, long) {
  return NoteStream(kTmpfile, real.Call<FILE*>());
}

}  // namespace

long MemfdCreateThroughSyscall(long number, long name, long flags) {
  const auto result = static_cast<int>(EnterKernel(number, {name, flags}));
  return result < 0 ? Fail(-result) : Note(kMemfdCreateCall, result);
}

#define SEEP_DEFINE(symbol, handler)                                                       \
  static constinit RealFunction real_##symbol(#symbol);                                    \
  [[gnu::visibility("default")]] long Hooked##symbol(long, long, long, long) asm(#symbol); \
  long Hooked##symbol(long a, long b, long c, long d) { return handler(real_##symbol, a, b, c, d); }
SEEP_FILE_HOOKS(SEEP_DEFINE)
#undef SEEP_DEFINE

std::span<const SystemHook> FileHooks() {
#define SEEP_LIST(symbol, handler) \
  SystemHook{&real_##symbol, reinterpret_cast<void*>(&Hooked##symbol)},
  static const std::array kHooks = {SEEP_FILE_HOOKS(SEEP_LIST)};
#undef SEEP_LIST
  return kHooks;
}

}  // namespace seep
