// The size and the modes of the user's terminal.
#pragma once

#include <termios.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "report/os/descriptor.h"

namespace seep {

// Returns whether the stream is one on which lines can be redrawn.
bool IsTerminal(int stream);

struct TerminalSize {
  size_t columns = 80;
  size_t rows = 24;
};
TerminalSize SizeOf(int stream);

// Takes over the whole terminal. It restores the terminal when it is destroyed, on a signal, and
// while the process is suspended.
class FullScreen {
 public:
  static constexpr char kQuit = 'q';

  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  static void Show(const std::vector<std::string>& lines);

  // Waits for a key and returns it. Returns kQuit after a signal to end, '\0' if the screen must be
  // drawn again, and nothing if the time is up.
  std::optional<char> Wait(std::chrono::duration<double> limit);

 private:
  void Take();
  void GiveBack();

  std::optional<termios> modes_;
  sigset_t mask_{};
  Descriptor signals_;
};

}  // namespace seep
