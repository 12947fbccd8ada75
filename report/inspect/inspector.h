// Inspects a process or a core file. docs/inspect.md says what that finds, and how.
#pragma once

#include <functional>
#include <span>

#include "report/inspect/image/memory_image.h"
#include "report/model/profile.h"
#include "report/symbolize/symbolizer.h"

namespace seep {

struct InspectionRequest {
  SearchPaths paths;
  // The live samples of a recording that has just ended, to be found among the groups.
  std::span<const LiveSample> samples;
  // Blocks that lie in these, which are in order, are in no group, since a parent has them too.
  std::vector<AddressRange> inherited;
  bool wants_examples = false;
  bool finds_lost = true;               // which takes more passes in a running process
  bool follows_all_references = false;  // in the Java heap, however long that takes
  std::function<void(const std::string& step)> show_progress;
};

// Throws Error if the process ends meanwhile.
Inspection Inspect(MemoryImage& image, const InspectionRequest& request);

}  // namespace seep
