// Has a function called when a thread ends. Any thread may use it.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

namespace seep {

class ThreadExitHook {
 public:
  // Returns whether `on_exit` will run when the calling thread ends. Every call must pass the same
  // function. The C library may allocate for this.
  bool Watch(void (*on_exit)(void*)) {
    if (pthread_key_t key{}; key_plus_one_ == 0 && pthread_key_create(&key, on_exit) == 0) {
      uint64_t none = 0;
      if (!key_plus_one_.compare_exchange_strong(none, uint64_t{key} + 1)) pthread_key_delete(key);
    }
    return key_plus_one_ != 0 && pthread_setspecific(key_plus_one_ - 1, this) == 0;
  }

 private:
  std::atomic<uint64_t> key_plus_one_{0};
};

}  // namespace seep
