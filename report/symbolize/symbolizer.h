// Gives the native frames of a profile their functions, files and lines.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "report/model/profile.h"
#include "report/os/descriptor.h"

namespace seep {

class ModuleSymbols;

// The files of a running process. It has chosen their paths and their content, so they must not
// lead seep to anything that the process could not read itself.
class ProcessFiles {
 public:
  virtual ~ProcessFiles() = default;

  // Opens a regular file within the process's root, with its rights.
  virtual Descriptor Open(const std::string& path) const = 0;
  // Runs the work with those rights. libdw opens the files that DWARF names by itself.
  virtual void WithItsRights(const std::function<void()>& work) const = 0;
};

// The places to look for a module besides its recorded path.
struct SearchPaths {
  std::vector<std::string> debug_folders;
  std::string root;                // a copy of the file system that the process saw
  std::vector<std::string> files;  // files that may be any of the modules, under whatever name
  std::shared_ptr<const ProcessFiles> process;  // if set, recorded paths are sought only there
};

// A symbolizer keeps the modules that it has read open for the next profile.
class Symbolizer {
 public:
  explicit Symbolizer(SearchPaths paths) : paths_(std::move(paths)) {}

  // Gives names and lines to the native frames that lack them, and warns of modules whose files are
  // missing or changed. A name is right or absent: never the nearest symbol, never from another
  // build.
  void Symbolize(Profile& profile);

  // Goes on with another process, which most likely has the same modules.
  void SetPaths(SearchPaths paths) { paths_ = std::move(paths); }

 private:
  std::shared_ptr<ModuleSymbols> Open(const ModuleFile& module,
                                      const std::vector<Location*>& locations);

  SearchPaths paths_;
  std::map<std::pair<std::string, bool>, std::shared_ptr<ModuleSymbols>> by_build_id_;
};

}  // namespace seep
