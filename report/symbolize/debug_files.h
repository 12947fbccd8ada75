// The forms of debug information that libdw does not find, or cannot read, by itself.
#pragma once

#include <elfutils/libdwfl.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "report/os/descriptor.h"

namespace seep {

bool HasZstdDebugInfo(Dwfl_Module* module);

// The file into which dwz has moved what several debug files have in common. Its link is a path on
// the machine that was recorded.
class SharedDebugFile {
 public:
  // Gives `dwarf` its shared file, which must have the right build id. `open_recorded` opens a path
  // in a running process's own files. Returns the link if there is one and the file is not found.
  std::string Link(Dwarf* dwarf, const std::string& root, const std::vector<std::string>& folders,
                   const std::function<Descriptor(const std::string&)>& open_recorded);

 private:
  bool Take(Descriptor file, std::string_view build_id);

  Descriptor file_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

}  // namespace seep
