#include "report/read/jfr/jfr_stacks.h"

#include <algorithm>
#include <climits>

#include "report/model/java_names.h"
#include "report/read/limits.h"

namespace seep::jfr {

std::string NameOfClass(Value type) {
  return type ? ClassName(type["name"].Text()) : "[unknown class]";
}

// In the JDK's files a frame of the type "Native" is a native method of Java's. In async-profiler's
// it is a function of C's, and only those have a type for the kernel.
void Stacks::BeginChunk(const Chunk& chunk) {
  frames_.clear();
  series_.clear();
  const Type* type = chunk.TypeNamed("jdk.types.FrameType");
  has_native_frames_ =
      type != nullptr && std::ranges::any_of(type->pool, [&](const auto& constant) {
        return Value(chunk, *type, constant.second).Text() == "Kernel";
      });
}

uint32_t Stacks::LocationOf(FrameKind kind, const std::string& module, const std::string& function,
                            int line) {
  const auto [entry, added] = locations_.try_emplace({kind, module, function, line});
  if (added)
    entry->second =
        builder_.AddLocation({kind, builder_.ModuleAt(module), 0, {{function, "", line}}, true});
  return entry->second;
}

uint32_t Stacks::LocationOf(Value frame) {
  const Value method = frame["method"];
  const Value type = frame["type"];
  const int64_t number = frame["lineNumber"].Number();
  const auto [entry, added] = frames_.try_emplace({method.identity(), type.identity(), number});
  if (!added) return entry->second;
  kNameLimit.Check(frames_.size());
  const int line = number > 0 && number <= INT_MAX ? static_cast<int>(number) : 0;
  const std::string kind = type.Text();
  const std::string owner = method["type"]["name"].Text();
  std::string name = method["name"].Text();
  if (kind == "Kernel")
    return entry->second = LocationOf(FrameKind::kKernel, "", name.append(kKernelSuffix), 0);
  if (name.starts_with('[')) return entry->second = LocationOf(FrameKind::kGap, "", name, 0);
  if (kind != "C++" && (kind != "Native" || !has_native_frames_))
    return entry->second = LocationOf(FrameKind::kJava, "", ClassName(owner) + "." + name, line);
  // async-profiler's stand-in for malloc is malloc_hook.
  constexpr std::string_view kHook = "_hook";
  if (owner.starts_with("libasyncProfiler") && name.ends_with(kHook))
    return entry->second =
               LocationOf(FrameKind::kEntryPoint, "", name.erase(name.size() - kHook.size()), 0);
  // Some roles go by the end of a module's path.
  return entry->second =
             LocationOf(FrameKind::kNative, owner.empty() ? "" : "./" + owner, name, line);
}

uint32_t Stacks::SeriesOf(Value trace, Value thread, const std::string& leaf, Resource resource) {
  const auto [entry, added] =
      series_.try_emplace({trace.identity(), thread.identity(), leaf, resource});
  if (!added) return entry->second;
  kStackLimit.Check(series_.size());
  std::vector<uint32_t> stack;
  if (!leaf.empty()) stack.push_back(LocationOf(FrameKind::kClass, "", leaf, 0));
  bool is_cut = trace["truncated"].Number() != 0;
  trace.ForEach("frames", [&](Value frame) {
    is_cut |= stack.size() + 1 == kMaxStackDepth;
    if (stack.size() + 1 < kMaxStackDepth) stack.push_back(LocationOf(frame));
  });
  if (is_cut) stack.push_back(LocationOf(FrameKind::kGap, "", kTooDeepName, 0));
  const std::string name = thread["javaName"].Text();
  return entry->second =
             builder_.SeriesOf(stack, name.empty() ? thread["osName"].Text() : name, resource);
}

}  // namespace seep::jfr
