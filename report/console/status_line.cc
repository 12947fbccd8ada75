#include "report/console/status_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "report/console/terminal.h"
#include "report/model/escaping.h"

namespace seep {

using namespace std::chrono_literals;

StatusLine::StatusLine() {
  if (IsTerminal(STDERR_FILENO))
    painter_ = std::jthread([this](const std::stop_token& stop) { Paint(stop); });
}

void StatusLine::Show(const std::string& step) {
  const std::lock_guard lock(mutex_);
  step_ = Printable(step);
}

void StatusLine::Paint(const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  bool has_painted = false;
  while (!pause_.wait_for(lock, stop, has_painted ? 100ms : 400ms,
                          [&] { return stop.stop_requested(); })) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cerr << fmt::format("{}{}", kWipeLine,
                             Clipped(fmt::format("seep: {:.1f} s, {}", elapsed.count(), step_),
                                     SizeOf(STDERR_FILENO).columns - 1));
    has_painted = true;
  }
  if (has_painted) std::cerr << kWipeLine;
}

}  // namespace seep
