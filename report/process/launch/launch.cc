#include "report/process/launch/launch.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>

#include "interpose/format/environment.h"
#include "report/model/error.h"
#include "report/os/installation.h"
#include "report/process/launch/allocator.h"
#include "report/save/recording_file.h"
#include "report/save/retention.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

fs::path CheckPreloadable(fs::path library) {
  if (library.string().find(':') != std::string::npos) {
    throw Error("{} cannot be preloaded, because its path has a colon: move its folder",
                library.string());
  }
  return library;
}

void AddToList(const char* variable, const std::string& entry, bool in_front) {
  const char* others = std::getenv(variable);
  const std::string value = others == nullptr || others[0] == '\0' ? entry
                            : in_front                             ? entry + ":" + others
                                                                   : others + (":" + entry);
  setenv(variable, value.c_str(), 1);
}

void PreloadFirst(const fs::path& library) {
  // LD_PRELOAD is split at spaces, but LD_LIBRARY_PATH is not.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) AddToList("LD_LIBRARY_PATH", library.parent_path(), false);
  AddToList("LD_PRELOAD", has_space ? library.filename() : library, true);
}

}  // namespace

Launch::Launch(const LaunchOptions& options)
    : output_(options.output.empty() ? format::kDefaultOutput : options.output),
      variables_(options.variables),
      library_(CheckPreloadable(FindLibrary())),
      allocator_(options.allocator.empty() ? ""
                                           : CheckPreloadable(FindAllocator(options.allocator))),
      folder_(fs::current_path()) {
  if (options.scans) variables_[format::kReferencesVariable] = "1";
  if (options.collects && std::getenv(format::kCollectVariable) == nullptr)
    variables_[format::kCollectVariable] = "1";
  std::random_device random;
  run_id_ = std::uniform_int_distribution<uint64_t>()(random);
  const fs::path path = RecordingOf(options.program, getpid());
  CheckRecordingPath(path, NamesOneFile() ? path.string() : output_);
  if (NamesOneFile() && MayBeEvidence(path)) earlier_ = KeepAsPrevious(path);
}

fs::path Launch::RecordingOf(const std::string& program, int pid) const {
  return ExpandName(output_, program, pid);
}

void Launch::Prepare(bool preload) const {
  // What is still there is no evidence, and the user has asked for this name.
  if (NamesOneFile() && truncate(RecordingOf("", 0).c_str(), 0) != 0) errno = 0;
  if (!preload) return;
  setenv(format::kOutputVariable, output_.c_str(), 1);
  for (const auto& [name, value] : variables_) {
    if (!value.empty()) setenv(name.c_str(), value.c_str(), 1);
  }
  setenv(format::kRunVariable,
         fmt::format("{}:{}:{}:{}", run_id_, getppid(), getpid(), folder_.string()).c_str(), 1);
  if (!allocator_.empty()) PreloadFirst(allocator_);
  PreloadFirst(library_);
}

}  // namespace seep
