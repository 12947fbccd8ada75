#include "report/inspect/java_heap/object_layout.h"

namespace seep {

ObjectLayout::ObjectLayout(const VmTables& tables, RandomReader& memory)
    : memory_(memory),
      has_narrow_references_(tables.IsOn("UseCompressedOops")),
      has_narrow_classes_(tables.IsOn("UseCompressedClassPointers")),
      has_compact_headers_(tables.IsOn("UseCompactObjectHeaders")),
      length_offset_(has_compact_headers_  ? 8
                     : has_narrow_classes_ ? 12
                                           : 16) {
  const auto read = [&](const std::string& owner, const std::string& name) {
    const auto field = [&](const std::string& part) {
      return tables.Field({owner + "::" + part, owner + "::" + name + "." + part,
                           "Universe::" + name + "." + part});
    };
    return Encoding{memory.Word(field("_base")), memory.Get<uint32_t>(field("_shift")) % 32};
  };
  references_ = read("CompressedOops", "_narrow_oop");
  classes_ = read("CompressedKlassPointers", "_narrow_klass");

  const uint64_t collected_heap = memory.Word(tables.Field("Universe::_collectedHeap"));
  const uint64_t reserved = collected_heap + tables.Field("CollectedHeap::_reserved");
  const uint64_t start = memory.Word(reserved + tables.Field("MemRegion::_start"));
  const uint64_t words = memory.Word(reserved + tables.Field("MemRegion::_word_size"));
  if (collected_heap != 0 && (start | words) < kAddressLimit)
    heap_ = {start, start + words * kWordBytes};
}

uint64_t ObjectLayout::HandleAt(uint64_t address) const {
  const uint64_t value = memory_.Word(address);
  return value == 0 || heap_.Contains(value) ? value : memory_.Word(value);
}

uint64_t ObjectLayout::ClassOf(uint64_t object) const {
  constexpr int kClassShiftInMark = 42;
  if (!has_narrow_classes_) return memory_.Word(object + kWordBytes);
  const uint64_t narrow = has_compact_headers_ ? memory_.Word(object) >> kClassShiftInMark
                                               : memory_.Get<uint32_t>(object + kWordBytes);
  return classes_.base + (narrow << classes_.shift);
}

}  // namespace seep
