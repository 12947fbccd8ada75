// An inspection is what seep found by reading a process's memory from outside, at one time: the
// blocks in use by what they are and by what holds them, and the ledger. Sizes are in bytes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/model/ledger.h"
#include "report/model/warning.h"

namespace seep {

// A sampled block that was live at a scan, or when an attached recording ended.
struct LiveSample {
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t series = 0;
};

// The way from a root to a block.
struct Holder {
  // Files store these numbers.
  enum class Root : uint32_t {
    kLost = 0,  // nothing leads to the block
    kGlobal = 1,
    kThread = 2,
    kMapping = 3,
    kJava = 4,
    kGarbage = 5,  // a Java object that the next collection can free
    kUnknown = 6,  // no way was found, but there may be one
  };

  Root root = Root::kUnknown;
  // The root's name, and then the types on the way. A lost block has only the types.
  std::vector<std::string> path;

  bool operator==(const Holder&) const = default;
};

// The part of a group that has one holder.
struct Holding {
  Holder holder;
  double bytes = 0;
  double blocks = 0;
  double count = 0;
  // The series of a recording whose live samples were among these blocks, once for each sample.
  std::vector<uint32_t> sampled_series;
};

// Returns whether a block of the larger size may be one of the smaller. glibc adds a rest that is
// too small to split off. Among small blocks, another type is the likelier reason.
constexpr bool IsRoundedUp(double size, double larger) { return size > 100 && larger == size + 16; }

// Blocks that a person would call by one name.
struct BlockGroup {
  // Files store these numbers.
  enum class Form : uint32_t {
    kUntyped = 0,    // known only by size and content
    kType = 1,       // objects of one C++ type
    kStructure = 2,  // things of several blocks each, such as zlib streams
    kMappedFiles = 3,
    kClassLoaders = 4,
  };

  Form form = Form::kUntyped;
  std::string name;  // "shop::Invoice", "zlib deflate stream" or "text"
  // The sizes of its blocks.
  double smallest = 0;
  double largest = 0;
  double resident = 0;
  std::vector<Holding> holdings;      // largest first, and at least one
  std::vector<std::string> examples;  // the first bytes of a few blocks, if the user asked
  std::vector<std::pair<size_t, double>> processes;  // bytes, by index in the inspection's list

  double Sum(double Holding::*field) const;
  double bytes() const { return Sum(&Holding::bytes); }
  double BytesFrom(Holder::Root root) const;
  // Returns the largest holding that is not lost, or null.
  const Holding* LargestHeld() const;
  bool HasOneSize() const { return smallest == largest || IsRoundedUp(smallest, largest); }
  bool IsInMalloc() const { return form <= Form::kStructure; }
};

struct Inspection {
  // Of an allocator that keeps blocks of one size together.
  struct SizeClass {
    double size = 0;
    double in_use = 0;
    double free = 0;  // between the blocks in use, where no other size can go
  };

  // What the JVM's Native Memory Tracking has charged to one category, of malloc's blocks.
  struct Tracked {
    std::string category;
    double bytes = 0;
  };

  // One of several processes that were inspected together.
  struct Member {
    int pid = 0;
    std::string name;
    double resident = 0;
    double own = 0;  // with each shared page divided among those that have it
    double in_use = 0;
  };

  bool is_of_core = false;
  double unix_seconds = 0;
  double duration = 0;
  Breakdown memory;
  double swapped = 0;
  std::vector<std::string> allocators;  // those whose heaps were read
  double in_use = 0;                    // resident or not
  double unread = 0;                    // of the heaps
  std::vector<BlockGroup> groups;       // largest first
  std::vector<SizeClass> size_classes;
  std::vector<Tracked> tracked;
  std::string runtime;
  std::vector<Warning> warnings;
  std::vector<Member> processes;  // empty for one process

  double BytesFrom(Holder::Root root) const;
};

// For each series, the holding of each of its samples.
using SampledHoldings = std::vector<std::vector<const Holding*>>;

SampledHoldings HoldingsBySeries(const Inspection& inspection, size_t series_count);

// Returns a text such as "shop::Invoice", "zlib deflate streams" or "blocks of text".
std::string GroupName(const BlockGroup& group);

// Returns a text such as "shop::archive > shop::Order", which is empty for a lost block that no
// other points to.
std::string PathText(const Holder& holder);

}  // namespace seep
