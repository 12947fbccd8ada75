// Installs the handler of a signal by which the user asks seep for something.
#pragma once

#include <csignal>
#include <string_view>

#include "interpose/base/system.h"

namespace seep {

// Returns the signal. If the program handles it already, returns 0 and prints why `variable`, which
// named the signal, is ignored.
inline int ClaimSignal(int signal, void (*handler)(int), std::string_view variable) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
      action.sa_handler != handler) {
    PrintError({"ignoring ", variable, ": the program handles that signal"});
    return 0;
  }
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(signal, &action, nullptr);
  return signal;
}

}  // namespace seep
