// A line on the terminal that says what long work is under way. It shows nothing for short work, or
// if standard error is no terminal.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace seep {

inline constexpr std::string_view kWipeLine = "\r\033[K";

class StatusLine {
 public:
  StatusLine();

  void Show(const std::string& step);
  // Erases the line. Nothing is shown after this.
  void End() { painter_ = {}; }

 private:
  void Paint(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::string step_;
  std::jthread painter_;
};

}  // namespace seep
