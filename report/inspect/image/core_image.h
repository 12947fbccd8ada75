// The memory in a core file, as the kernel or gcore writes it.
#pragma once

#include <string_view>

#include "report/inspect/image/memory_image.h"
#include "report/model/profile.h"

namespace seep {

// Returns whether the file begins as core files do.
bool IsCoreFile(const std::string& path);

class CoreImage final : public MemoryImage {
 public:
  // The files that the process had mapped are sought under `sysroot` first. Throws Error if the
  // file is no core file of this machine, or has nothing to read.
  CoreImage(std::string path, std::string sysroot);

  bool IsLive() const override { return false; }
  const Process& process() const { return process_; }
  double written_unix_seconds() const { return written_unix_seconds_; }

 private:
  // A part of the memory that the file holds, or would hold if it were whole.
  struct Segment : AddressRange {
    uint64_t offset = 0;
  };

  bool ReadRegion(const Region& region, uint64_t address, std::span<std::byte> into) const override;
  Descriptor OpenFile(const Region& region) const override;

  void ReadHeaders();
  void ReadNote(uint32_t type, std::string_view content);
  void ReadFileNote(std::string_view content);
  void JoinFilesToRegions();
  void FindResident();

  std::string path_;
  std::string sysroot_;
  Descriptor file_;
  uint64_t file_bytes_ = 0;
  double written_unix_seconds_ = 0;
  std::vector<Segment> segments_;  // in order, and apart
  std::vector<Region> mapped_files_;
  Process process_;
};

}  // namespace seep
