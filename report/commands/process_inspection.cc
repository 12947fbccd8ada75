#include "report/commands/process_inspection.h"

#include "report/inspect/image/live_image.h"
#include "report/model/error.h"
#include "report/model/units.h"
#include "report/os/memory_budget.h"

namespace seep {

Inspection InspectProcess(const Target& target, const InspectionRequest& request) {
  const MemoryBudget budget;
  try {
    LiveImage image(target, LiveImage::OpenMemory(target));
    return Inspect(image, request);
  } catch (const std::bad_alloc&) {
    throw Error(
        "inspecting {} needs more than {}, which is half of the memory that is left here. Run seep "
        "outside the container, or inspect a core file on another machine",
        target.Describe(), FormatBytes(static_cast<double>(budget.bytes())));
  }
}

}  // namespace seep
