// Reads a file or a pipe that the user gave, gzipped or not, once from front to back.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "report/model/error.h"

struct gzFile_s;

namespace seep {

// Its constructor and every function that reads throw Error.
class InputFile {
 public:
  // The path "-" is standard input. Messages call the file `name`, if that is given.
  explicit InputFile(const std::string& path, const std::string& name = "");

  const std::string& name() const { return name_; }
  double modified_seconds() const { return modified_seconds_; }
  // Returns whether the file was locked, as a running recorder keeps it. The lock is tested before
  // the first read, so a recording that ends meanwhile is not taken for one that was cut off.
  bool was_locked() const { return was_locked_; }

  // Returns the first bytes of the file, as long as nothing has been read.
  std::string_view Start() const { return std::string_view(buffer_).substr(position_); }

  size_t Read(void* into, size_t size);
  std::string ReadAll();

  // Returns the next line that is not blank, without the blanks around it. It stays valid until the
  // next call.
  std::optional<std::string_view> NextLine();

  // Returns an error of the form "name:line: cause" for the line that was read last.
  template <typename... Args>
  Error ErrorAtLine(fmt::format_string<Args...> format, Args&&... args) const {
    return Error("{}:{}: {}", name_, line_, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  size_t Inflate(void* into, size_t size);
  bool Fill();

  std::string name_;
  double modified_seconds_ = 0;
  bool was_locked_ = false;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  size_t position_ = 0;
  size_t size_ = 0;  // as far as is known
  size_t line_ = 0;
  bool follows_return_ = false;
};

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace seep
