// Keeps forks and seep's calls into the loader or the allocator apart. A child would
// inherit the lock that such a call holds, and a host with one thread has no reason to expect that.
#pragma once

#include <cstdint>

namespace seep::fork_gate {

// While one is held, forks wait, but for no more than a second.
class [[nodiscard]] Pass {
 public:
  // Fails if a fork is under way for all of `patience_nanos`. Passes may nest.
  explicit Pass(uint64_t patience_nanos = 0);
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass();

  explicit operator bool() const { return granted_; }

 private:
  bool granted_ = false;
};

void BeforeFork();
void AfterForkInParent();
void AfterForkInChild();

// No fork handler runs for such a child, and nothing tells when the call has returned. So no pass
// is granted for a while.
void BeforeRawClone();

}  // namespace seep::fork_gate
