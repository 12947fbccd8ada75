#include "interpose/sources/census/area_reader.h"

#include <sys/sysmacros.h>

#include <algorithm>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

uint64_t Hexadecimal(std::string_view digits) {
  uint64_t number = 0;
  for (const char c : digits) number = number * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
  return number;
}

// "7f1c2000-7f1c3000 rw-p 00000000 fe:00 247498     /usr/bin/head"
Area Parse(std::string_view line) {
  Area area;
  area.start = Hexadecimal(TakeUntil(line, '-'));
  area.end = Hexadecimal(TakeUntil(line, ' '));
  const std::string_view permissions = TakeUntil(line, ' ');
  area.is_accessible = !permissions.starts_with("---");
  area.is_writable = From(permissions, 1).starts_with('w');
  area.is_shared = permissions.ends_with('s');
  area.offset = Hexadecimal(TakeUntil(line, ' '));
  const uint64_t major_number = Hexadecimal(TakeUntil(line, ':'));
  area.device = makedev(major_number, Hexadecimal(TakeUntil(line, ' ')));
  area.inode = TakeNumber(line);
  area.name = From(line, line.find_first_not_of(' '));
  return area;
}

}  // namespace

void AreaReader::Begin(int maps) {
  maps_ = maps;
  failed_ = false;
  offset_ = taken_ = filled_ = 0;
}

bool AreaReader::Next(Area& area) {
  for (;;) {
    const std::string_view unread(buffer_.data() + taken_, filled_ - taken_);
    if (const size_t length = unread.find('\n'); length != std::string_view::npos) {
      area = Parse(First(unread, length));
      taken_ += length + 1;
      return true;
    }
    std::ranges::copy(unread, buffer_.begin());
    taken_ = 0;
    filled_ = unread.size();
    const size_t room = std::min<size_t>(buffer_.size() - filled_, kSmallestPageBytes);
    const long length = Syscall(SYS_pread64, maps_, buffer_.data() + filled_, room, offset_);
    if (length <= 0) {
      failed_ = length < 0 || filled_ != 0 || offset_ == 0;
      return false;
    }
    filled_ += length;
    offset_ += length;
  }
}

}  // namespace seep
