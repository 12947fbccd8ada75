// The memory of a process, whether it is running or lies in a core file. The process or the file
// controls all of it, so nothing that is read may be trusted.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/inspect/image/address_range.h"
#include "report/inspect/image/platform/machine.h"
#include "report/os/descriptor.h"

namespace seep {

// One mapping.
struct Region : AddressRange {
  bool is_readable = false;
  bool is_writable = false;
  bool is_executable = false;
  bool is_shared = false;
  std::string path;  // of its file, or a name in brackets, or empty
  uint64_t offset = 0;
  uint64_t resident = 0;

  bool HasFile() const { return path.starts_with('/'); }
  // Returns whether it is private memory without a file, as heaps and stacks are.
  bool IsAnonymous() const { return is_writable && !is_shared && !HasFile(); }
};

struct ThreadState {
  std::string name;
  uint64_t stack_pointer = 0;  // 0 if it is not known, as for a thread that is running
  std::vector<uint64_t> registers;
};

class MemoryImage {
 public:
  virtual ~MemoryImage() = default;

  // Returns whether the memory may change while it is read.
  virtual bool IsLive() const = 0;
  // Looks at the mappings and the threads again. Throws Error if the process has gone.
  virtual void Refresh() {}
  // Throws Error if the process has gone, since what was read of it may then be zeroes.
  virtual void CheckStillThere() const {}

  const Machine& machine() const { return machine_; }
  const std::vector<Region>& regions() const { return regions_; }  // in order, and apart
  const std::vector<ThreadState>& threads() const { return threads_; }
  // Returns how much of the process's writable memory cannot be read: it is in swap, or was cut
  // off.
  uint64_t missing_bytes() const { return missing_bytes_; }
  const Region* RegionAt(uint64_t address) const;
  std::vector<AddressRange> ResidentRuns(const AddressRange& range) const;
  // The same, with the pages that have become resident since the regions were listed.
  virtual std::vector<AddressRange> CurrentRuns(const AddressRange& range) const {
    return ResidentRuns(range);
  }
  uint64_t ResidentBytes(const AddressRange& range) const;

  // Fills `into`, with zeroes where there is nothing to read. Returns whether all was there.
  bool Read(uint64_t address, std::span<std::byte> into) const;

  // Returns the file of a program or a library, or null unless it is the one that was mapped.
  const Descriptor* FileOf(const std::string& path) const;

 protected:
  // The range lies within the region, and `into` is zeroed.
  virtual bool ReadRegion(const Region& region, uint64_t address,
                          std::span<std::byte> into) const = 0;
  // Reads memory that has been mapped, or made accessible, since the regions were listed.
  virtual void ReadNewer(uint64_t, std::span<std::byte>) const {}
  virtual Descriptor OpenFile(const Region& region) const = 0;

  // Reads what a module's file has at the address, for a page that the image lacks.
  bool ReadFromFile(const Region& region, uint64_t address, std::span<std::byte> into) const;
  // Runs must be added in order.
  void AddResident(const AddressRange& run);
  void ClearResident() { runs_.clear(); }
  // Opens the files of the regions that hold code, unless they are open.
  void OpenModules();

  Machine machine_ = kThisMachine;
  std::vector<Region> regions_;
  std::vector<ThreadState> threads_;
  uint64_t missing_bytes_ = 0;

 private:
  struct Run : AddressRange {
    uint64_t bytes_before = 0;
  };

  uint64_t ResidentBelow(uint64_t address) const;

  std::vector<Run> runs_;
  std::map<std::string, Descriptor> files_;
};

}  // namespace seep
