#include "interpose/sources/memory_files/memory_file_table.h"

#include "interpose/base/hash.h"

namespace seep {
namespace {

uint64_t KeyOfDescriptor(int descriptor) { return Mix(1, descriptor); }

void Charge(MemoryFile& file, uint64_t bytes, SeriesTotals& totals) {
  if (bytes == file.charged_bytes) return;
  if (bytes > file.charged_bytes) totals.CountMapped(file.series, bytes - file.charged_bytes);
  totals.AdjustMapped(file.series, static_cast<int64_t>(bytes - file.charged_bytes),
                      (bytes != 0 ? 1 : 0) - (file.charged_bytes != 0 ? 1 : 0));
  file.charged_bytes = bytes;
}

}  // namespace

uint64_t MemoryFileTable::KeyOf(uint64_t device, uint64_t inode) {
  return Mix(Mix(0, device), inode);
}

MemoryFile* MemoryFileTable::Add(const MemoryFile& file) {
  // Until the table is large, files that were duplicated before their close keep their origin.
  constexpr uint32_t kRoomToSpare = 1024;
  uint16_t& latest = latest_[file.descriptor % latest_.size()];
  const bool replaces = size_ > kRoomToSpare && latest >= indexed_ && latest < size_ &&
                        files_[latest].descriptor == file.descriptor &&
                        !files_[latest].has_been_swept && files_[latest].path.view().empty();
  if (!replaces) {
    if (size_ == files_.size() && !files_.Append(file)) return nullptr;
    latest = size_++;
  }
  files_[latest] = file;
  return &files_[latest];
}

// Of two entries for one file, the first that has an origin is kept.
void MemoryFileTable::IndexNewFiles() {
  for (; indexed_ < size_; ++indexed_) {
    MemoryFile& file = files_[indexed_];
    const uint64_t by_descriptor = KeyOfDescriptor(file.descriptor);
    if (index_.Find(by_descriptor) == 0 && index_.Reserve()) index_.Insert(by_descriptor, 1);
    const uint32_t earlier = index_.Find(file.key);
    if (earlier == 0) {
      if (index_.Reserve()) index_.Insert(file.key, indexed_ + 1);
      continue;
    }
    MemoryFile& kept = files_[earlier - 1];
    if (!kept.has_origin && kept.charged_bytes == 0) kept.series = file.series;
    if (kept.path.view().empty()) kept.path = file.path;
    kept.has_origin |= file.has_origin;
    file.is_found = false;
    file.path.Clear();
  }
}

void MemoryFileTable::BeginSweep() {
  index_.Clear();
  indexed_ = 0;
  for (uint32_t index = 0; index < size_; ++index) files_[index].is_found = false;
}

MemoryFile* MemoryFileTable::Find(uint64_t key) {
  IndexNewFiles();
  const uint32_t number = index_.Find(key);
  return number == 0 ? nullptr : &files_[number - 1];
}

bool MemoryFileTable::HasDescriptor(int descriptor) {
  IndexNewFiles();
  return index_.Find(KeyOfDescriptor(descriptor)) != 0;
}

bool MemoryFileTable::FinishSweep(SeriesTotals& totals) {
  bool has_changed = false;
  uint32_t kept = 0;
  for (uint32_t index = 0; index < size_; ++index) {
    MemoryFile& file = files_[index];
    const uint64_t bytes = file.is_found ? file.found_bytes : 0;
    has_changed |= bytes != file.charged_bytes;
    Charge(file, bytes, totals);
    file.has_been_swept = true;
    if (file.is_found) files_[kept++] = file;
  }
  size_ = kept;
  index_.Clear();
  indexed_ = 0;
  return has_changed;
}

}  // namespace seep
