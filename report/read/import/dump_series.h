// Collects heap dumps, and makes one profile over time out of those of each process.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/read/import/import_builder.h"
#include "report/read/input_file.h"

namespace seep {

class DumpSeries {
 public:
  void Add(InputFile& file);

  // Returns one profile for each process. Call it once.
  std::vector<Profile> Finish();

 private:
  struct Dump {
    ImportBuilder::Snapshot snapshot;  // at the file's modification time
    std::optional<uint64_t> sequence;
    bool may_be_at_exit = true;
  };
  struct Series {
    ImportBuilder builder;
    std::vector<Dump> dumps;
  };

  static void Order(std::vector<Dump>& dumps);
  static Profile Finish(Series& series);

  std::map<std::string, size_t> index_;
  std::vector<Series> all_;
};

}  // namespace seep
