#include "interpose/sources/locks/platform/lock_owner.h"

#include <linux/futex.h>

#include <array>

#include "interpose/base/platform/libc.h"

namespace seep {
namespace {

// glibc's words of struct __pthread_mutex_s, and of __pthread_rwlock_arch_t from glibc 2.25 on.
enum MutexWord { kMutexState = 0, kMutexOwner = 2, kMutexUsers = 3 };
enum ReadWriteWord { kReaders = 0, kPhaseFutex = 2, kWritersFutex = 3, kWriter = 6 };
constexpr uint32_t kContendedMutex = 2;
constexpr uint32_t kWritePhaseAndLocked = 3;

using LockWords = std::array<uint32_t, 8>;

LockWords WordsAt(uintptr_t address) {
  LockWords words{};
  if (address % alignof(void*) == 0)
    CopyReadable(address, {reinterpret_cast<char*>(words.data()), sizeof words});
  return words;
}

}  // namespace

std::optional<HeldLock> AwaitedLock(const ThreadActivity& activity) {
  const auto [futex, operation, expected, timeout, second_futex, mask] = activity.arguments;
  // musl's usual locks do not say who holds them.
  if (activity.call != SYS_futex || timeout != 0 || IsMusl()) return std::nullopt;
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  // Conditions and semaphores wait by FUTEX_WAIT_BITSET, as read-write locks do.
  if (command == FUTEX_WAIT || command == FUTEX_LOCK_PI) {
    const LockWords mutex = WordsAt(futex);
    const bool is_contended = command == FUTEX_LOCK_PI || mutex[kMutexState] == kContendedMutex ||
                              (mutex[kMutexState] & FUTEX_WAITERS) != 0;
    if (is_contended && mutex[kMutexOwner] != 0 && mutex[kMutexUsers] != 0)
      return HeldLock{futex, kMutexType, static_cast<int>(mutex[kMutexOwner])};
  }
  for (const ReadWriteWord word : {kPhaseFutex, kWritersFutex}) {
    const uintptr_t address = futex - word * sizeof(uint32_t);
    const LockWords lock = WordsAt(address);
    if ((lock[kReaders] & kWritePhaseAndLocked) == kWritePhaseAndLocked &&
        lock[word] == kWritePhaseAndLocked && lock[kWriter] != 0)
      return HeldLock{address, kReadWriteLockType, static_cast<int>(lock[kWriter])};
  }
  return std::nullopt;
}

}  // namespace seep
