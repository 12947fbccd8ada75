#include "report/os/installation.h"

#include "report/model/error.h"

namespace seep {

std::filesystem::path FindLibrary() {
  std::filesystem::path library =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
      "lib/libseep.so";
  if (!std::filesystem::exists(library)) {
    throw Error("{} is missing: keep seep's bin and lib folders together", library.string());
  }
  return library;
}

}  // namespace seep
