#include "report/console/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>

namespace seep {

bool IsTerminal(int stream) {
  const char* type = std::getenv("TERM");
  return isatty(stream) != 0 && (type == nullptr || std::string_view(type) != "dumb");
}

TerminalSize SizeOf(int stream) {
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

FullScreen::FullScreen() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH})
    sigaddset(&caught, number);
  sigprocmask(SIG_BLOCK, &caught, &mask_);
  signals_ = Descriptor(signalfd(-1, &caught, SFD_CLOEXEC));
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) modes_ = modes;
  Take();
}

FullScreen::~FullScreen() {
  GiveBack();
  sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

// Switches to the alternate screen, hides the cursor, and turns off wrapping, which wide characters
// would cause.
void FullScreen::Take() {
  if (modes_) {
    termios raw = *modes_;
    raw.c_lflag &= ~(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  std::cout << "\033[?1049h\033[?25l\033[?7l" << std::flush;
}

void FullScreen::GiveBack() {
  std::cout << "\033[?7h\033[?25h\033[?1049l" << std::flush;
  if (modes_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*modes_);
}

void FullScreen::Show(const std::vector<std::string>& lines) {
  std::string text = "\033[H";
  for (const std::string& line : lines)
    text += (&line == lines.data() ? "\033[K" : "\n\033[K") + line;
  std::cout << text << std::flush;
}

std::optional<char> FullScreen::Wait(std::chrono::duration<double> limit) {
  std::array<pollfd, 2> sources{{{signals_.get(), POLLIN}, {modes_ ? STDIN_FILENO : -1, POLLIN}}};
  if (poll(sources.data(), sources.size(), static_cast<int>(std::min(limit.count(), 1e6) * 1000)) <=
      0)
    return std::nullopt;
  if (sources[0].revents == 0) {
    char key = 0;
    return read(STDIN_FILENO, &key, 1) == 1 ? key : kQuit;
  }
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof signal) < 0) return kQuit;
  if (signal.ssi_signo == SIGTSTP) {
    GiveBack();
    raise(SIGSTOP);
    Take();
  }
  return signal.ssi_signo == SIGTSTP || signal.ssi_signo == SIGWINCH ? '\0' : kQuit;
}

}  // namespace seep
