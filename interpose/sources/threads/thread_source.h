// Charges each thread's stack to the code that started the thread, until it has both ended and been
// joined or detached. The C library maps stacks itself, past the hooks.
//
// Any thread may call these. A thread is known by its pthread_t, which lies within its stack.
#pragma once

#include <pthread.h>

#include <atomic>
#include <optional>

#include "interpose/sources/source.h"

namespace seep {

class ThreadSource final : public Source {
 public:
  explicit ThreadSource(Collector& collector) : Source(collector) {}

  // Returns the series of the calling stack, which is about to start a thread.
  std::optional<uint32_t> SeriesOfCreator(uint32_t entry_point);

  // Call on the new thread, before the host's code.
  void AddOwnStack(uint32_t series, uint64_t stack_bytes, bool is_detached);

  // Call the first before the real detach, and the second after the real join.
  void Detaching(pthread_t thread);
  void Joined(pthread_t thread);

  void ThreadEnded() override;
  void ChildAfterFork(bool records) override;

 private:
  std::atomic<bool> has_stacks_{false};
};

}  // namespace seep
