// Works in the target's file system. Root does so with the target's user and group, and follows no
// link, so nothing that the target controls can lead it to write anywhere else.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "report/os/descriptor.h"
#include "report/process/target/target.h"

namespace seep {

// Takes on the target's effective user and group for the scope, if this process is root.
class ActingAs {
 public:
  explicit ActingAs(const Target& target) : ActingAs(target, target.ReadStatus()) {}
  // The status may be from before the target ended.
  ActingAs(const Target& target, const Target::Status& status);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  void Revert();

  bool is_acting_ = false;
  gid_t own_group_ = getegid();
  std::vector<gid_t> own_groups_;
};

// Opens a folder below `root` without following a link. It sets errno on failure.
Descriptor OpenFolderBelow(const Descriptor& root, const std::filesystem::path& folder);

// Opens a regular file for reading, as a process with that root would find it: no link and no ".."
// leads out of the root.
Descriptor OpenInRoot(const Descriptor& root, const std::filesystem::path& path);

// Puts seep's libraries where the target can load them. Any copies are removed at the end of the
// scope.
class StagedLibraries {
 public:
  // Throws Error if the target can neither see them nor take a copy.
  StagedLibraries(const Target& target, const std::filesystem::path& own_folder, bool with_agent);
  StagedLibraries(const StagedLibraries&) = delete;
  StagedLibraries& operator=(const StagedLibraries&) = delete;
  ~StagedLibraries();

  // Returns the path that the target passes to dlopen.
  std::string PathOf(std::string_view library) const;

 private:
  bool AreVisible(const Descriptor& root) const;
  int CopyInto(const Descriptor& root, const std::filesystem::path& parent);
  void RemoveCopies();

  struct Library {
    std::string name;
    Descriptor file;
  };

  const Target& target_;
  std::vector<Library> wanted_;
  std::filesystem::path folder_;  // as the target sees it
  Descriptor parent_;
  Descriptor copies_;
};

}  // namespace seep
