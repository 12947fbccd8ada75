// The user's terminal.
#pragma once

#include <termios.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "report/os/descriptor.h"

namespace seep {

// Whether the stream is one on which lines can be redrawn.
bool IsTerminal(int stream);

struct TerminalSize {
  size_t columns = 80;
  size_t rows = 24;
};
TerminalSize SizeOf(int stream);

// Takes the whole terminal, and leaves it as it was, also on a signal and while it is suspended.
class FullScreen {
 public:
  static constexpr char kQuit = 'q';

  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  static void Show(const std::vector<std::string>& lines);

  // A key, kQuit for a signal to end, or '\0' if the screen must be drawn again. Nothing if the
  // time is up.
  std::optional<char> Wait(std::chrono::duration<double> limit);

 private:
  void Take();
  void GiveBack();

  std::optional<termios> modes_;
  sigset_t mask_{};
  Descriptor signals_;
};

}  // namespace seep
