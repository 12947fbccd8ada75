// The process's one Session, and the only way to reach it.
//
// The first session is created by the first hook that needs it, which may run in a constructor
// before seep's own. Later ones are created and released by lifecycle.h.
#pragma once

#include <optional>

#include "interpose/base/reentry_guard.h"
#include "interpose/session/session.h"

namespace seep {

// Keeps the session from being released until the end of the scope, by holding a ReentryGuard. Test
// it before use. Any thread may take one, also inside malloc and in a signal handler. If there is
// no session it writes nothing shared.
class [[nodiscard]] SessionRef {
 public:
  enum Need {
    kAny,  // also one that has stopped
    kRecording,
    kMemory,    // one that is recording the event `memory`
    kMappings,  // the same, or the first session while it cannot yet read its settings
  };

  explicit SessionRef(Need need = kRecording);

  explicit operator bool() const { return session_ != nullptr; }
  Session& operator*() const { return *session_; }
  Session* operator->() const { return session_; }

 private:
  std::optional<ReentryGuard> guard_;
  Session* session_ = nullptr;
};

namespace current_session {

// Any thread may call these two, with no guard. After Stop(), hooks record nothing more, but the
// tables can still be read.
bool IsRecording();
void Stop();

// Returns whether the process's C library and its sandbox allow a session.
bool CanRecord();

// The rest is for one thread at a time, under a ReentryGuard.

// Creates a session that records. There must be none. If it fails, Release() must still follow.
[[nodiscard]] bool Create(const SamplingSettings& settings);

// Returns whether there is a session, or the memory of one that could not be released.
bool HoldsMemory();

// Waits for all other threads to leave the session, and gives its memory back. If a thread will not
// leave, it returns false, and may be called again later.
[[nodiscard]] bool Release();

}  // namespace current_session
}  // namespace seep
