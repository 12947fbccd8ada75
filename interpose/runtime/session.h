// One recording, from its beginning until its memory is given back. A process has one at a time.
// Those that return an int give 0 or an errno. They call the loader, so no hook may call them.
#pragma once

#include <string_view>

namespace seep::session {

// What the library's constructor was given.
void RememberArguments(int argc, char** argv);

// Before the host's own code runs, or at least before its JVM does.
void BeginAtLaunch();

// For a library that is loaded, but is to record only when it is told.
void LieDormant();

// These start in the middle of the process's life. Attach() does not wait for the first tick.
int BeginByCall(std::string_view output);
int Attach(std::string_view options);
int BeginWithoutFile();

// Whoever else reads the books. All are called under a ReentryGuard.
struct Borrower {
  void (*must_end)() =
      nullptr;  // the books are about to go, or seep's system calls to be forbidden
  void (*forked_parent)() = nullptr;
  void (*forked_child)(bool records) = nullptr;
};
void Lend(const Borrower& borrower);
void EndBorrowing();

// Called as each recording begins, and once no thread is in its tables any more.
void SetListener(void (*listener)(bool begins));

}  // namespace seep::session
