#include "report/commands/held_recordings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "interpose/format/retention.h"
#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

// This is well under the usual limit on descriptors.
constexpr size_t kMostHeld = 512;

bool IsUnlinked(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace

HeldRecordings::HeldRecordings(const fs::path& first, uint64_t run_id)
    : first_(fs::absolute(first)), run_id_(run_id) {}

void HeldRecordings::Consider(const fs::path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (const auto known = files_.find(status.st_ino); known != files_.end()) {
    known->second.path = path;
    return;
  }
  const auto header = PeekHeader(path);
  if (!header || header->run_id != run_id_) return;
  const auto pid = static_cast<int>(header->pid);
  pids_.insert(pid);
  if (files_.size() < kMostHeld)
    files_[status.st_ino] = {
        path, Descriptor(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC)), pid};
}

// A process itself deletes a file that it has merged, that has passed, or that an exec has ended.
bool HeldRecordings::IsLost(const File& file) {
  const auto header = PeekHeader(file.descriptor.path());
  std::error_code absent;
  return header && IsUnlinked(file.descriptor) && !fs::exists(file.path, absent) &&
         ((header->state & format::kHasEnded) == 0 || !format::IsPassing(header->state));
}

// A change that closely follows the last may get the same time, and a new file has no header yet.
void HeldRecordings::Poll() {
  std::error_code gone;
  const fs::file_time_type change = fs::last_write_time(first_.parent_path(), gone);
  if (gone || change == listed_change_) return;
  if (fs::file_time_type::clock::now() > change + std::chrono::milliseconds(100))
    listed_change_ = change;
  pids_.clear();
  Consider(first_);
  for (fs::directory_iterator entry(first_.parent_path(), gone), end; !gone && entry != end;
       entry.increment(gone)) {
    if (entry->path().extension() == format::kExtension) Consider(entry->path());
  }
  std::erase_if(files_, [](const auto& entry) {
    return IsUnlinked(entry.second.descriptor) && !IsLost(entry.second);
  });
  for (const auto& [inode, file] : files_) pids_.insert(file.pid);
}

bool HeldRecordings::Restore() {
  listed_change_ = {};
  Poll();
  std::error_code error;
  fs::create_directories(first_.parent_path(), error);
  fs::current_path(working_folder_, error);
  bool has_restored = false;
  for (const auto& [inode, file] : files_) {
    const auto is_successor = [&, &own = file](const auto& other) {
      return &other.second != &own && other.second.pid == own.pid;
    };
    const bool is_of_wrapper =
        IsLost(file) && (PeekHeader(file.descriptor.path())->state & format::kEstablished) == 0 &&
        std::ranges::any_of(files_, is_successor);
    if (!IsLost(file) || is_of_wrapper) continue;
    if (!fs::copy_file(file.descriptor.path(), file.path, error))
      throw Error("{} was deleted, and cannot be written again: {}", file.path.string(),
                  error.message());
    has_restored = true;
  }
  return has_restored;
}

}  // namespace seep
