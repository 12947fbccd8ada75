// A chart is a set of stacks of function names, each with one size or with two. That is all that
// collapsed stacks, the table and the pictures can show.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "report/model/difference.h"
#include "report/model/flat_map.h"
#include "report/model/report.h"

namespace seep {

// A chart points into the report or the difference that it was made from.
class Chart {
 public:
  struct Function {
    std::string name;  // printable
    const Frame* frame = nullptr;
  };

  struct Size {
    double before = 0;  // 0 unless the chart is a difference
    double after = 0;
    double variance = 0;

    Size& operator+=(const Size& other);
    double value() const { return after - before; }
  };

  struct Path {
    std::vector<uint32_t> functions;  // the outermost first
    Size size;
  };

  explicit Chart(const Report& report);
  explicit Chart(const Difference& difference);

  // Returns the path without malloc and the like, which would otherwise be the only functions that
  // hold anything.
  std::span<const uint32_t> CallersIn(const Path& path) const;

  // Returns a text such as "812 MiB", or "+812 MiB" in a difference.
  std::string SizeText(const Size& size) const;

  bool is_difference = false;
  Event event = Event::kMemory;  // its unit is that of the sizes
  double size_per_sample = 1;    // for formats that count a periodic event in samples
  // The headline and the title are printable.
  std::string headline;
  std::string title;
  Size total;
  std::vector<Function> functions;
  std::vector<Path> paths;  // distinct, in the order of their names

 private:
  void Add(const Stack& stack, const Size& size);
  void Sort();

  std::map<std::string, Frame> threads_;
  FlatMap<const Frame*, uint32_t> by_frame_;
  FlatMap<std::string, uint32_t> by_name_;
};

}  // namespace seep
