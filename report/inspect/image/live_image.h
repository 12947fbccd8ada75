// The memory of a running process. Reading it neither stops the process nor brings in a page.
#pragma once

#include "report/inspect/image/memory_image.h"
#include "report/process/target/target.h"

namespace seep {

class LiveImage final : public MemoryImage {
 public:
  // Throws Error if this user may not read the process.
  static Descriptor OpenMemory(const Target& target);

  LiveImage(const Target& target, Descriptor memory);

  bool IsLive() const override { return true; }
  void Refresh() override;
  void CheckStillThere() const override;
  std::vector<AddressRange> CurrentRuns(const AddressRange& range) const override;

  // Returns the anonymous pages that another process has too, which is so only since a fork.
  std::vector<AddressRange> SharedRuns() const;

 private:
  bool ReadRegion(const Region& region, uint64_t address, std::span<std::byte> into) const override;
  // The page map shows no page of a device as present, so none is read.
  void ReadNewer(uint64_t address, std::span<std::byte> into) const override {
    ReadRegion({}, address, into);
  }
  Descriptor OpenFile(const Region& region) const override;

  void ReadRegions();
  void ReadThreads();
  void FindResident(const Region& region);
  // Pages that have any of the bits `without` in their entry are left out.
  std::vector<AddressRange> PresentRuns(const AddressRange& range, uint64_t without = 0) const;
  // Returns the kernel's entry for each page of the range, or none if the process has gone.
  std::vector<uint64_t> PageEntries(const AddressRange& range) const;
  bool Copy(uint64_t address, std::span<std::byte> into, bool is_exclusive) const;

  Target target_;
  Descriptor memory_;
  Descriptor page_map_;
};

}  // namespace seep
