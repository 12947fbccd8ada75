// Gives the native frames of a profile their functions, files and lines.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep {

class ModuleSymbols;

// The places to look for a module besides its recorded path.
struct SearchPaths {
  std::vector<std::string> debug_folders;
  std::string root;                // the root of the file system that the process saw
  std::vector<std::string> files;  // files that may be any of the modules, under whatever name
};

// A symbolizer keeps the modules that it has read open for the next profile.
class Symbolizer {
 public:
  explicit Symbolizer(SearchPaths paths) : paths_(std::move(paths)) {}

  // Gives names and lines to the native frames that lack them, and warns of modules whose files are
  // missing or changed. A name is right or absent: never the nearest symbol, never from another
  // build.
  void Symbolize(Profile& profile);

 private:
  std::shared_ptr<ModuleSymbols> Open(const ModuleFile& module,
                                      const std::vector<Location*>& locations);

  SearchPaths paths_;
  std::map<std::pair<std::string, bool>, std::shared_ptr<ModuleSymbols>> by_build_id_;
};

}  // namespace seep
