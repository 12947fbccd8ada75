// How one JVM encodes references and the headers of objects, and where its heap is.
#pragma once

#include "report/inspect/java_heap/vm_tables.h"

namespace seep {

class ObjectLayout {
 public:
  ObjectLayout(const VmTables& tables, RandomReader& memory);

  const AddressRange& heap() const { return heap_; }
  uint64_t reference_bytes() const { return has_narrow_references_ ? 4 : kWordBytes; }
  bool has_narrow_references() const { return has_narrow_references_; }

  uint64_t Widen(uint32_t narrow) const {
    return narrow == 0 ? 0 : references_.base + (uint64_t{narrow} << references_.shift);
  }
  // Returns the object that a field or an element refers to, or 0.
  uint64_t ReferenceAt(uint64_t address) const {
    return has_narrow_references_ ? Widen(memory_.Get<uint32_t>(address)) : memory_.Word(address);
  }
  // The same for a field of the JVM's own, which holds the object or a handle to it.
  uint64_t HandleAt(uint64_t address) const;
  // Returns the address of the object's Klass.
  uint64_t ClassOf(uint64_t object) const;
  uint32_t LengthOf(uint64_t array) const { return memory_.Get<uint32_t>(array + length_offset_); }

 private:
  struct Encoding {
    uint64_t base = 0;
    uint32_t shift = 0;
  };

  RandomReader& memory_;
  AddressRange heap_;
  bool has_narrow_references_;
  bool has_narrow_classes_;
  bool has_compact_headers_;
  Encoding references_;
  Encoding classes_;
  uint64_t length_offset_;
};

}  // namespace seep
