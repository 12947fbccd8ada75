// Reads the copy of /proc/PID/maps at the end of jemalloc's and gperftools' files, and places
// addresses in it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "report/read/import/import_builder.h"
#include "report/read/input_file.h"

namespace seep {

// An executable mapping of a file.
struct MappedCode {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  std::string path;
};

// Reads the lines of a map. One such as "source=/home" gives a value to "$source" in later paths.
class MapReader {
 public:
  explicit MapReader(const InputFile& file) : file_(file) {}

  // Adds the line that was just read from the file, if it maps code. Throws Error.
  void Read(std::string_view text, std::vector<MappedCode>& code);

 private:
  std::string Expand(std::string_view path) const;

  const InputFile& file_;
  std::map<std::string, std::string> variables_;
};

// Turns a process's addresses into locations of a profile.
class CodeMap {
 public:
  // `code` must be sorted. The constructor also tells the profile which module is the program.
  CodeMap(const std::vector<MappedCode>& code, const InputFile& file, ImportBuilder& builder);

  uint32_t Locate(uint64_t address);
  uint32_t LocateCall(uint64_t return_address) { return Locate(return_address - 1); }

 private:
  const std::vector<MappedCode>& code_;
  ImportBuilder& builder_;
  std::vector<size_t> modules_;
  size_t nowhere_;
};

}  // namespace seep
