// Lets the code above the session follow its life: the hooks, the agent, and the stand-ins for
// gperftools. Unlike a source, a listener lasts as long as the process. All steps are called under
// a ReentryGuard.
#pragma once

#include <array>
#include <atomic>

namespace seep {

class Session;

class Listener {
 public:
  enum class Caller { kHost, kWorker };

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // A session has been configured, and its first tick is still to come.
  virtual void Began(Session&) {}
  // Called once after Began(), and then about ten times a second.
  virtual void Poll(Caller) {}
  // This is the last chance to read the tables, or to make system calls.
  virtual void Ending() {}
  // The session records nothing more, and is about to be released.
  virtual void Stopped() {}
  virtual void Released() {}

  virtual void ParentAfterFork() {}
  // It is also called if there is no session.
  virtual void ChildAfterFork([[maybe_unused]] bool records) {}

  // Adds this listener, unless it has been added before. Listeners are called in that order.
  void Register() {
    for (std::atomic<Listener*>& place : all_) {
      Listener* found = nullptr;
      if (place.compare_exchange_strong(found, this) || found == this) return;
    }
  }

  template <typename... Parameters, typename... Arguments>
  static void NotifyAll(void (Listener::*step)(Parameters...), Arguments&&... arguments) {
    for (Listener* listener : all_) {
      if (listener != nullptr) (listener->*step)(arguments...);
    }
  }

 protected:
  constexpr Listener() = default;
  ~Listener() = default;

 private:
  static inline constinit std::array<std::atomic<Listener*>, 8> all_{};
};

}  // namespace seep
