// Owns one copy of each distinct frame and stack of many profiles. What points into it outlives the
// profile that it came from, and equal stacks of two processes have the same address.
#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "report/model/flat_map.h"
#include "report/model/verdict.h"

namespace seep {

// Adding to it moves nothing, so other threads may go on reading what it has returned.
class StackPool {
 public:
  // Copies the frames of one profile, which must outlive it.
  class Copier {
   public:
    explicit Copier(StackPool& pool) : pool_(pool) {}

    const Frame* Copy(const Frame* frame);
    const Stack* Copy(const Stack* stack);
    std::string_view Copy(std::string_view text) { return *pool_.texts_.emplace(text).first; }
    void Repoint(Site& site);

   private:
    StackPool& pool_;
    FlatMap<const Frame*, const Frame*> frames_;
    FlatMap<const Stack*, const Stack*> stacks_;
  };

  size_t stack_count() const { return stacks_.size(); }

 private:
  struct StackHash {
    size_t operator()(const Stack& stack) const;
  };

  const Frame* Add(const Frame& frame);

  std::map<std::pair<std::string, std::string>, ModuleFile> modules_;
  FlatMap<std::string, uint32_t> function_ids_;
  std::map<std::tuple<uint32_t, int, bool, bool>, Frame> frames_;
  std::unordered_set<Stack, StackHash> stacks_;
  std::unordered_set<std::string> texts_;
};

}  // namespace seep
