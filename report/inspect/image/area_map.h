// Says which part of the ledger each range of addresses belongs to. The first claim on an address
// stands, since the kernel joins mappings that have nothing to do with each other.
#pragma once

#include <map>
#include <vector>

#include "report/inspect/image/memory_image.h"
#include "report/model/ledger.h"

namespace seep {

class AreaMap {
 public:
  explicit AreaMap(const MemoryImage& image) : image_(image) {}

  void Claim(const AddressRange& range, Breakdown::Part part);
  // Returns the parts of the range that nothing has claimed.
  std::vector<AddressRange> Unclaimed(const AddressRange& range) const;
  // Returns the private memory without a file that nothing has claimed.
  std::vector<AddressRange> UnclaimedAnonymous() const;
  std::vector<AddressRange> ClaimedAs(Breakdown::Part part) const;

  // Splits resident memory by the claims, and the rest by the kind of its mapping.
  Breakdown Measure() const;

 private:
  struct Area : AddressRange {
    Breakdown::Part part;
  };

  const MemoryImage& image_;
  std::map<uint64_t, Area> areas_;  // by their ends
};

}  // namespace seep
