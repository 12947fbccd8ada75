// Keeps forks apart from seep's calls into the loader or the allocator. A child would inherit the
// lock that such a call holds, and a host with one thread has no reason to expect that.
#pragma once

#include <cstdint>

namespace seep::fork_gate {

// While a guard is held, forks wait for it, but for no more than a second.
class [[nodiscard]] Guard {
 public:
  // Fails if a fork is under way for all of `timeout_nanos`. Guards may nest.
  explicit Guard(uint64_t timeout_nanos = 0);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  explicit operator bool() const { return granted_; }

 private:
  bool granted_ = false;
};

void BeforeFork();
void AfterForkInParent();
void AfterForkInChild();

// No fork handler runs for a raw clone, and nothing tells when the call has returned. So no guard
// is granted for the next half second.
void BeforeRawClone();

}  // namespace seep::fork_gate
