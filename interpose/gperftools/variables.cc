#include "interpose/gperftools/variables.h"

#include <elf.h>

#include <algorithm>

#include "interpose/base/environment.h"
#include "interpose/base/platform/libc.h"
#include "interpose/format/environment.h"
#include "interpose/format/events.h"
#include "interpose/format/signal_names.h"

namespace seep::gperftools {
namespace {

// gperftools goes by the first letter.
bool ReadSwitch(std::string_view variable, bool otherwise) {
  const std::string_view text = GetVariable(variable);
  return text.empty() ? otherwise
                      : std::string_view("tTyY1").find(text[0]) != std::string_view::npos;
}

uint64_t ReadAmount(const char* variable, uint64_t otherwise) {
  const uint64_t amount = ReadSetting(variable, format::ParseSize, "a whole number");
  return format::ParseSize(GetVariable(variable)) ? amount : otherwise;
}

int ReadSignal(const char* variable) {
  return ReadSetting(variable, format::ParseSignal, "a free signal, such as 12");
}

// Returns whether the names were inherited from another process.
bool ClaimNames() {
  std::string_view owner = GetVariable(format::kProfileOwnerVariable);
  if (!owner.empty()) return TakeNumber(owner) != static_cast<uint64_t>(ProcessId());
  PutVariable(format::kProfileOwnerVariable, FixedString<24>().AppendNumber(ProcessId()).view());
  return false;
}

}  // namespace

Variables ReadVariables(bool for_cpu, bool for_heap) {
  // Whoever starts a setuid program must not choose what it writes.
  if ((!for_cpu && !for_heap) || AuxiliaryValue(AT_SECURE) != 0) return {};
  const bool is_child = ClaimNames();
  Variables variables{.removes_old_dumps = ReadSwitch("HEAP_PROFILE_CLEANUP", true)};
  if (for_cpu) {
    variables.cpu = {GetVariable(kCpuVariable), is_child || ReadSwitch("CPUPROFILE_USE_PID", false),
                     ReadSignal("CPUPROFILESIGNAL")};
  }
  if (for_heap) {
    variables.heap = {GetVariable(kHeapVariable),
                      is_child || ReadSwitch("HEAPPROFILE_USE_PID", false),
                      ReadSignal("HEAPPROFILESIGNAL")};
  }
  return variables;
}

uint64_t ReadCpuPeriod() {
  if (!GetVariable("CPUPROFILE_REALTIME").empty()) {
    PrintError({"ignoring CPUPROFILE_REALTIME: seep samples CPU time only"});
  }
  const uint64_t frequency =
      ReadSetting("CPUPROFILE_FREQUENCY", format::ParseCount, "a number of samples per second");
  return kSecond /
         (frequency == 0 ? format::kDefaultFrequency : std::min(frequency, format::kMaxFrequency));
}

heap_profile::Intervals ReadHeapIntervals() {
  return {.allocated_bytes = ReadAmount("HEAP_PROFILE_ALLOCATION_INTERVAL", 1 << 30),
          .freed_bytes = ReadAmount("HEAP_PROFILE_DEALLOCATION_INTERVAL", 0),
          .peak_bytes = ReadAmount("HEAP_PROFILE_INUSE_INTERVAL", 100 << 20),
          .nanos = std::min<uint64_t>(ReadAmount("HEAP_PROFILE_TIME_INTERVAL", 0), UINT32_MAX) *
                   kSecond};
}

}  // namespace seep::gperftools
