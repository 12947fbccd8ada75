// The file that this process records into. For one thread at a time.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/base/held_file.h"
#include "interpose/collect/process_info.h"
#include "interpose/collect/settings.h"
#include "interpose/writer/file_anchor.h"

namespace seep {

class RecordingFile {
 public:
  RecordingFile(const ProcessInfo& process, const OutputSettings& settings)
      : process_(process), settings_(settings) {}

  // The calling thread takes over. `in_host_table` says that it shares the host's descriptors.
  void SetTable(bool in_host_table) { in_host_table_ = in_host_table; }

  // Returns 0 or an errno. Never takes a file that another process is recording into.
  int Create();

  // On failure the next call writes at the same place, so a disk that was full leaves no gap.
  [[nodiscard]] bool Append(std::string_view chunks);

  // Sets the state in the header, which needs no new space. It also holds for a file yet to come.
  void SetState(uint32_t state);
  uint32_t state() const { return state_; }

  // These tell whether someone else has deleted or truncated the file.
  bool WasDeleted();
  bool WasTruncated();
  bool IsAtOwnPath() const { return file_.WasAt(path_.c_str()); }
  // Empties it. Returns whether it has a header again.
  bool StartOver();

  // Creates a second file beside it, which is to replace it. Returns whether that worked.
  bool BeginReplacement();
  HeldFile& original() { return file_; }
  HeldFile& replacement() { return replacement_; }
  // The replacement has `size` bytes, or 0 if it is given up. It gets all from `rest` on and the
  // header, and takes the file's place in one step. Returns whether it did.
  bool EndReplacement(uint64_t size, uint64_t rest);

  // Opens the file again if it is closed. Returns a negative number if that fails.
  int Descriptor();
  bool created() const { return size_ != 0; }
  uint64_t size() const { return size_; }
  uint32_t replacements() const { return replacements_; }
  const Path& path() const { return path_; }

  // Closes the descriptor, unless it is the host's and the only way to the file.
  void Close();
  // Closes it for good. The file stays locked until the anchor is released.
  FileAnchor End();
  void DropAfterFork();

 private:
  int Open();
  int Claim(bool shared);
  void Reopen();
  void ReopenThroughTool();
  void ClearAwayEarlier(std::string_view program);
  bool WriteHeader(int descriptor) const;
  bool IsAtItsPath();
  void MakePath(std::string_view program, bool make_unique, Path& path) const;
  const char* PartPath();

  const ProcessInfo& process_;
  const OutputSettings& settings_;
  bool in_host_table_ = false;
  HeldFile file_;
  FileAnchor anchor_;
  HeldFile replacement_;
  uint32_t replacements_ = 0;
  uint32_t state_ = 0;
  bool has_no_path_ = false;  // so its descriptor must stay open
  uint64_t size_ = 0;
  Path path_;
  Path other_path_;  // scratch space
};

}  // namespace seep
