#include "report/process/attach/reference_scan.h"

#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "interpose/format/environment.h"
#include "report/console/messages.h"
#include "report/process/hotspot/hotspot_attach.h"

namespace seep {

bool CollectAndScan(const Target& target, LiveRecording& recording) {
  // Cleaners and finalizers run after the collection, and nothing tells when they are done.
  constexpr std::chrono::milliseconds kTimeToClean(300);
  const char* wanted = std::getenv(format::kCollectVariable);
  if (target.HasLibrary("libjvm.so") &&
      (wanted == nullptr || format::ParseSwitch(wanted) != false)) {
    recording.BringUpToDate();  // so that the recording has what there was before
    if (const std::optional<Refusal> refusal = RequestCollection(target)) {
      PrintMessage(fmt::format("warning: {} ran no garbage collection: {}.", target.Describe(),
                               refusal->reason));
    } else {
      recording.BringUpToDate();
      std::this_thread::sleep_for(kTimeToClean);
    }
  }
  return recording.ScanReferences();
}

}  // namespace seep
