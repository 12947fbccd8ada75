// Says who owns each stretch of the address space, as a census passes over it from low to high.
// Only the worker uses it. On the way it drops the ranges that were unmapped around the
// hooks.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "interpose/agent_api/agent_api.h"
#include "interpose/base/fixed_string.h"
#include "interpose/collect/range_tree.h"
#include "interpose/sources/census/area_reader.h"
#include "interpose/sources/census/heap_survey.h"
#include "interpose/sources/census/page_map.h"
#include "interpose/sources/census/platform/signatures.h"

namespace seep {

struct Owner {
  uintptr_t end = 0;
  format::Part part = format::Part::kUnexplained;
  std::optional<Range> range;  // set if a series is charged
  bool is_unhooked = false;    // no hook saw it mapped, so it can grow with no stack to blame
};

// Memory may be made inaccessible with its pages in place, but reservations can span terabytes.
bool MayBeResident(const Area& area, const PageMap& pages);

class Ownership {
 public:
  // `regions` are in order, and outrank all else.
  Ownership(SharedTables& tables, std::span<const Region> regions,
            std::span<const HeapSurvey::LargeBlock> blocks, PageMap& pages, int memory);

  // Call for each area, before At().
  void Enter(const Area& area);
  void Finish() { DropRanges(previous_.end, UINTPTR_MAX); }

  // Notes a reservation from before the recording, so that the code that later commits it is
  // charged.
  void Inherit(const Area& area);

  // Returns the owner of `start`, up to at most `limit`. Both lie within the area.
  Owner At(const Area& area, uintptr_t start, uintptr_t limit);

  // The file of the module whose zero-filled data the last stretch was; else empty.
  std::string_view module_name() const { return module_.name.view(); }

 private:
  struct Claim {
    uintptr_t end = 0;
    format::Part part = format::Part::kUnexplained;
  };

  std::optional<Range> RangeFrom(uintptr_t address);
  void DropRanges(uintptr_t start, uintptr_t end);
  Owner Unhooked(const Area& area, uintptr_t start, uintptr_t limit);
  Owner Anonymous(uintptr_t start, uintptr_t limit);

  SharedTables& tables_;
  std::span<const Region> regions_;
  std::span<const HeapSurvey::LargeBlock> blocks_;
  PageMap& pages_;
  Signatures signatures_;
  uint8_t epoch_ = 0;
  std::optional<Range> next_range_;
  Area previous_;  // without its name
  Claim claim_;    // reaches from the last stretch on, through adjacent anonymous areas
  struct {
    uintptr_t start = 0;
    uint64_t inode = 0;
    FixedString<200> name;
  } module_;
};

}  // namespace seep
