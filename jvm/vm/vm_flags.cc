#include "jvm/vm/vm_flags.h"

#include <utility>

#include "interpose/base/system.h"

namespace seep::jvm {
namespace {

constinit bool* debug_non_safepoints = nullptr;
constinit bool is_changed = false;
constinit const bool* use_zgc = nullptr;
constinit const bool* z_generational = nullptr;
constinit const bool* use_g1 = nullptr;
constinit const bool* use_shenandoah = nullptr;
constinit const bool* use_cms = nullptr;
constinit const bool* check_jni_calls = nullptr;
constinit const bool* use_compiler = nullptr;
constinit const bool* use_compressed_oops = nullptr;
constinit const char* const* shenandoah_mode = nullptr;

bool IsSet(const bool* flag) { return flag != nullptr && *flag; }

}  // namespace

void FindFlags(const VmStructs& structs) {
  const std::string_view type = structs.SizeOf("JVMFlag") ? "JVMFlag" : "Flag";
  const auto size = structs.SizeOf(type);
  const auto table = structs.Field(type, "flags");
  const auto count = structs.Field(type, "numFlags");
  const auto name = structs.Field(type, "_name");
  const auto address = structs.Field(type, "_addr");
  if (!size || !table || !count || !name || !address) return;
  for (size_t index = 0; index < Load<size_t>(*count); ++index) {
    const uintptr_t flag = Load<uintptr_t>(*table) + index * *size;
    const auto* text = Load<const char*>(flag + *name);
    const std::string_view flag_name = text == nullptr ? "" : text;
    bool* value = Load<bool*>(flag + *address);
    if (flag_name == "DebugNonSafepoints") debug_non_safepoints = value;
    if (flag_name == "CheckJNICalls") check_jni_calls = value;
    if (flag_name == "UseCompiler") use_compiler = value;
    if (flag_name == "UseCompressedOops") use_compressed_oops = value;
    if (flag_name == "UseZGC") use_zgc = value;
    if (flag_name == "ZGenerational") z_generational = value;
    if (flag_name == "UseG1GC") use_g1 = value;
    if (flag_name == "UseShenandoahGC") use_shenandoah = value;
    if (flag_name == "UseConcMarkSweepGC") use_cms = value;
    if (flag_name == "ShenandoahGCMode") shenandoah_mode = Load<const char**>(flag + *address);
  }
}

bool RecordAllPositions() {
  if (debug_non_safepoints == nullptr) return false;
  const bool was_set = std::exchange(*debug_non_safepoints, true);
  is_changed |= !was_set;
  return was_set;
}

bool ChecksJniCalls() { return IsSet(check_jni_calls); }

bool OnlyInterprets() { return use_compiler != nullptr && !*use_compiler; }

bool UsesCompressedOops() { return IsSet(use_compressed_oops); }

bool UsesGenerationalZgc(int release) {
  constexpr int kFirstWithNoOtherZgc = 24;
  return IsSet(use_zgc) &&
         (z_generational != nullptr ? *z_generational : release >= kFirstWithNoOtherZgc);
}

bool UsesGenerationalShenandoah() {
  return shenandoah_mode != nullptr && *shenandoah_mode != nullptr &&
         std::string_view(*shenandoah_mode) == "generational";
}

Collector CollectorInUse() {
  if (IsSet(use_g1)) return Collector::kG1;
  if (IsSet(use_zgc)) return Collector::kZ;
  if (IsSet(use_shenandoah)) return Collector::kShenandoah;
  return IsSet(use_cms) ? Collector::kCms : Collector::kOther;
}

void RestoreFlags() {
  if (std::exchange(is_changed, false)) *debug_non_safepoints = false;
}

}  // namespace seep::jvm
