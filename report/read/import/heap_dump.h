// Parses one of the text files that jemalloc's and gperftools' heap profilers write.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "report/model/profile.h"
#include "report/read/import/code_map.h"
#include "report/read/input_file.h"

namespace seep {

struct HeapDump {
  struct Sample {
    size_t first = 0;  // where its stack begins in `addresses`
    size_t depth = 0;
    std::string thread;
    // Both amounts are scaled up from the samples.
    Amount live;
    Amount allocated;
  };
  std::string allocator;  // "jemalloc" or "gperftools"
  bool has_allocated = false;
  // Whether it lists the calls for which the heap had to grow, and so nothing that is live.
  bool is_of_growth = false;
  // The names that jeprof --raw has added. Inlined functions follow their callers, after "--".
  std::map<uint64_t, std::string> symbols;
  std::vector<uint64_t> addresses;  // return addresses, leaf first
  std::vector<Sample> samples;
  std::vector<MappedCode> code;  // by address
};

bool LooksLikeHeapDump(std::string_view first_line);

// Throws Error, which names the line.
HeapDump ReadHeapDump(InputFile& file);

}  // namespace seep
