// Symbol tables of libraries whose files may not last. RocksDB, Netty and others unpack their JNI
// library to a temporary file and delete it, so the tool would find nothing to read names from.
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include <span>
#include <string_view>

#include "interpose/base/append_only.h"
#include "interpose/base/lock.h"
#include "interpose/collect/process_info.h"
#include "unwinder/modules.h"

namespace seep {

class SavedSymbols {
 public:
  explicit SavedSymbols(const ProcessInfo& process) : process_(process) {}

  // Copies a library's symbols into the arena, if its file is new or in a temporary folder. Call it
  // before the library is opened. Any thread may, but not inside an allocator hook: it reads the
  // file.
  void Consider(const char* path);

  // Returns the function around an ELF address. It is empty if the module's symbols were not saved,
  // or if none fits.
  std::string_view Find(const Module& module, uint64_t address) const;

  void ResetAfterFork() { lock_.ResetAfterFork(); }

 private:
  struct Library {
    std::string_view name;
    uint64_t inode;
    int64_t changed_nanos;
    std::string_view head;  // the first bytes of the file
    std::span<const Elf64_Sym> symbols;
    std::string_view strings;
  };

  void Save(std::string_view name, int descriptor, const struct stat& file);
  const Library* LibraryOf(const Module& module) const;

  const ProcessInfo& process_;
  Lock lock_;
  size_t bytes_saved_ = 0;
  StableArray<Library, 256> libraries_;
};

}  // namespace seep
