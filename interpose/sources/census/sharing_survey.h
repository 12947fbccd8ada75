// Finds which resident pages other processes of the run may have too, so that a report on all of
// them counts each page once. It is part of a census.
//
// The kernel's PSS would not do: it divides a page by those that have it at that instant, and each
// process takes its census at another time. So the pages of files and of shared memory are sampled
// by their place in the file, in the same way in every process, and the tool joins the samples.
#pragma once

#include <array>
#include <cstdint>

#include "interpose/format/records.h"
#include "interpose/sources/census/area_reader.h"
#include "interpose/sources/census/page_map.h"
#include "interpose/writer/chunk_buffer.h"

namespace seep {

class SharingSurvey {
 public:
  // Only a forked process has private memory that it shares.
  explicit SharingSurvey(bool is_fork) : is_fork_(is_fork) {}

  // Adds a part of an area, which has `resident` bytes.
  void Add(PageMap& pages, const Area& area, uintptr_t start, uintptr_t end, format::Part part,
           uint64_t resident);
  void Encode(ChunkBuffer& out) const;

 private:
  struct Sample {
    // Takes the pages from `first` up to `end`, by their numbers in the file.
    void Add(uint64_t file, uint64_t first, uint64_t end);

    uint64_t bytes = 0;
    uint32_t level = 0;
    uint32_t count = 0;
    std::array<uint32_t, 256> marks{};
  };

  bool is_fork_;
  std::array<uint64_t, format::kPartCount> inherited_{};
  Sample files_;
  Sample shared_memory_;
};

}  // namespace seep
