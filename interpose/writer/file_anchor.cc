#include "interpose/writer/file_anchor.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <climits>
#include <utility>

#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep {

void FileAnchor::Hold(int descriptor) {
  const long page = Syscall(SYS_mmap, nullptr, PageBytes(), PROT_NONE, MAP_PRIVATE, descriptor, 0);
  Release();
  if (page <= 0) return;
  is_inherited_ = Syscall(SYS_madvise, page, PageBytes(), MADV_DONTFORK) != 0;
  start_ = page;
}

void FileAnchor::Release() {
  if (is_held()) Syscall(SYS_munmap, std::exchange(start_, 0), PageBytes());
}

void FileAnchor::DropAfterFork() {
  if (is_inherited_) Release();
  start_ = 0;
}

bool FileAnchor::FindName(Path& path) const {
  FixedString<64> link("/proc/self/map_files/");
  link.AppendHex(start_).Append('-').AppendHex(start_ + PageBytes());
  std::array<char, PATH_MAX> name;
  const long length = Syscall(SYS_readlinkat, AT_FDCWD, link.c_str(), name.data(), name.size());
  path.Clear().Append({name.data(), length > 0 ? static_cast<size_t>(length) : 0});
  return length > 0 && !path.view().ends_with(" (deleted)");
}

// Only the kernel reads the pages, so a file that has shrunk gives an error and no SIGBUS.
void FileAnchor::MoveContent(uint64_t size, int to) {
  const long whole = Syscall(SYS_mremap, start_, PageBytes(), size, MREMAP_MAYMOVE);
  if (whole <= 0) return Release();
  start_ = 0;
  Syscall(SYS_mprotect, whole, size, PROT_READ);
  WriteAt(to, {reinterpret_cast<const char*>(whole), size}, 0);
  Syscall(SYS_munmap, whole, size);
}

}  // namespace seep
