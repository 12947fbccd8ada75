#include "report/attribute/roles.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "report/attribute/known_code.h"
#include "report/model/platform/system_libraries.h"
#include "report/model/prefixes.h"

namespace seep {
namespace {

// With more library frames than this above it, main is only a launcher, as python's is.
constexpr uint32_t kDeepInLibrary = 12;
constexpr size_t kDeepestUnnamedAllocator = 3;

// Returns whether the function is in the package or namespace. "com.shop" covers com.shop.Cart and
// com.shop.pay.Card, but not com.shopping.Bag.
bool IsWithin(std::string_view function, std::string_view prefix) {
  while (prefix.ends_with('*') || prefix.ends_with('.') || prefix.ends_with(':')) {
    prefix.remove_suffix(1);
  }
  if (!function.starts_with(prefix)) return false;
  function.remove_prefix(prefix.size());
  return function.empty() || function[0] == '.' || function[0] == ':' || function[0] == '$';
}

bool IsPlatformModule(std::string_view name) {
  return IsLibcFile(name) || IsLoaderFile(name) || StartsWithAny(name, known::kRuntimeModules);
}

bool IsPlainWrapper(std::string_view function) {
  for (const std::string_view prefix : known::kWrapperPrefixes) {
    if (function.starts_with(prefix) &&
        std::ranges::count(known::kWrapperStems, function.substr(prefix.size())) > 0) {
      return true;
    }
  }
  return StartsWithAny(function, known::kAllocatorFunctions);
}

// Returns the folder of the JDK's own libraries, or nothing if there is no JVM.
std::string JdkHome(const Frames& frames) {
  const auto jvm = std::ranges::find_if(frames.all(), &Frame::IsInJvm);
  if (jvm == frames.all().end()) return "";
  std::filesystem::path home = std::filesystem::path(jvm->module).parent_path();
  while (home.has_relative_path() && home.filename() != "lib") home = home.parent_path();
  home = home.parent_path();
  return (home.filename() == "jre" ? home.parent_path() : home).string() + "/";
}

Role NativeRole(const Frame& frame, const std::string& jdk_home) {
  const std::string module = FileName(frame.module);
  if (StartsWithAny(module, known::kAllocatorModules) || IsPlainWrapper(frame.function) ||
      std::ranges::any_of(known::kAllocatorSources, [&](std::string_view part) {
        return frame.file.find(part) != std::string::npos;
      })) {
    return Role::kAllocator;
  }
  if (IsPlatformModule(module) || frame.function == "_start" ||
      StartsWithAny(frame.function, known::kPlatformNamespaces) ||
      frame.file.find("/include/c++/") != std::string::npos ||
      StartsWithAny(frame.file, known::kPlatformSources) ||
      (frame.file.empty() && frame.function.find(" as alloc::") != std::string::npos) ||
      (jdk_home.size() > 2 && frame.module.starts_with(jdk_home))) {
    return Role::kPlatform;
  }
  const auto folder = std::string_view(frame.module).substr(0, frame.module.rfind('/'));
  const bool is_library = IsSystemLibraryFolder(folder) ||
                          frame.file.starts_with("/usr/include/") ||
                          StartsWithAny(frame.function, known::kLibraryNamespaces);
  // In a static program, only its reserved name tells a function of the C library.
  const bool is_reserved = frame.file.empty() && frame.function.starts_with("__");
  return is_library ? Role::kLibrary : is_reserved ? Role::kPlatform : Role::kApplication;
}

Role JavaRole(const Frame& frame) {
  if (StartsWithAny(frame.function, known::kJdkAllocatingPackages)) return Role::kPlatform;
  if (StartsWithAny(frame.function, known::kJdkPackages)) return Role::kJdk;
  return StartsWithAny(frame.function, known::kLibraryPackages) ? Role::kLibrary
                                                                : Role::kApplication;
}

// Returns the package of each copy of Netty whose pool is in a stack. Shading may give it any name.
std::set<std::string_view> NettyPackages(const Frames& frames) {
  std::set<std::string_view> packages;
  for (const Frame& frame : frames.all()) {
    for (const std::string_view function : kNettyPool->functions) {
      const size_t at = function.empty() ? std::string::npos : frame.function.find(function);
      if (frame.kind == FrameKind::kJava && at != std::string::npos)
        packages.insert(std::string_view(frame.function).substr(0, at + 1));
    }
  }
  return packages;
}

template <typename Table>
std::string_view FindPurpose(const Table& table, std::string_view name) {
  const auto row = std::ranges::find_if(
      table, [name](const auto& entry) { return name.starts_with(entry.prefix); });
  return row == table.end() ? "" : row->purpose;
}

// Returns the kind of a mapping that the JVM made. The innermost known frame decides, because a
// collector may unload classes, and loading a class may grow the heap. The heap and the code cache
// are known by address, so their pages are in no series.
Kind KindOfJvmMapping(const Stack& stack, const std::string& thread) {
  for (const Frame* frame : stack) {
    if (StartsWithAny(frame->function, known::kMetaspaceFunctions)) return Kind::kMetaspace;
    if (StartsWithAny(frame->function, known::kHeapSizingFunctions)) return Kind::kGcTables;
    const std::string_view purpose = FindPurpose(known::kJvmFunctions, frame->function);
    if (purpose == known::kCollector) return Kind::kGcTables;
    // Without libjvm's symbols, the Java caller is all there is to go by.
    if (frame->kind == FrameKind::kJava) {
      return purpose == known::kClasses && !stack[1]->is_named ? Kind::kMetaspace : Kind::kOtherJvm;
    }
    if (frame->function.starts_with("CodeCache") || frame->function.starts_with("CodeHeap"))
      return Kind::kOtherJvm;
  }
  return FindPurpose(known::kJvmThreads, thread) == known::kCollector ? Kind::kGcTables
                                                                      : Kind::kOtherJvm;
}

Kind KindOfSeries(const Series& series, const Stack& stack) {
  const bool is_by_jvm = stack.size() > 1 && stack[1]->IsInJvm();
  switch (series.resource) {
    case Resource::kMapping:
      return is_by_jvm ? KindOfJvmMapping(stack, series.thread) : Kind::kMapping;
    case Resource::kFile:
      return is_by_jvm ? Kind::kOtherJvm : Kind::kFile;
    case Resource::kPool:
      return Kind::kPool;
    case Resource::kMemoryFile:
      return Kind::kMemoryFile;
    case Resource::kThread: {
      const bool is_by_java = std::ranges::any_of(stack, [](const Frame* frame) {
        return frame->function.starts_with("java.lang.Thread.start") ||
               frame->function == "JVM_StartThread";
      });
      return is_by_jvm && !is_by_java ? Kind::kOtherJvm : Kind::kThread;
    }
    default:
      return KindOf(EventOf(series.resource));
  }
}

}  // namespace

Roles::Roles(const Frames& frames, std::vector<std::string> own_prefixes) : frames_(frames) {
  std::erase_if(own_prefixes, [&](std::string& prefix) {
    std::ranges::replace(prefix, '/', '.');
    const bool matches = std::ranges::any_of(
        frames.all(), [&](const Frame& frame) { return IsWithin(frame.function, prefix); });
    if (!matches && !prefix.empty()) unmatched_.push_back(prefix);
    return !matches;
  });
  const std::string jdk_home = JdkHome(frames);
  const std::set<std::string_view> netty_packages = NettyPackages(frames);
  for (const Frame& frame : frames.all()) {
    Role role = Role::kAllocator;
    if (frame.kind == FrameKind::kNative) role = NativeRole(frame, jdk_home);
    if (frame.kind == FrameKind::kJava) role = JavaRole(frame);
    if (std::ranges::any_of(netty_packages, [&](std::string_view each) {
          return frame.function.starts_with(each);
        }))
      role = Role::kLibrary;
    if (!own_prefixes.empty()) {
      const bool own = std::ranges::any_of(own_prefixes, [&](const std::string& prefix) {
        return IsWithin(frame.function, prefix);
      });
      role = own ? Role::kApplication : std::max(role, Role::kLibrary);
    }
    roles_.push_back(role);
    const bool in_jvm = frame.IsInJvm() || frame.kind == FrameKind::kJava;
    purposes_.push_back(in_jvm ? FindPurpose(known::kJvmFunctions, frame.function) : "");
  }
}

// Returns the role of each frame in the context of its stack. Native code below a Java method
// belongs to whoever wrote that method, wherever it was unpacked.
std::vector<Role> Roles::RolesOf(const Stack& stack) const {
  std::vector<Role> roles(stack.size());
  Role caller = Role::kApplication;
  for (size_t at = stack.size(); at-- > 0;) {
    const Frame& frame = *stack[at];
    roles[at] = roles_[frames_.IdOf(frame)];
    if (frame.kind == FrameKind::kJava) {
      caller = roles[at];
    } else {
      // The JDK also calls the user's own native code, such as JNI_OnLoad.
      const bool is_own = roles[at] == Role::kApplication;
      roles[at] = std::max(roles[at], is_own ? std::min(caller, Role::kLibrary) : caller);
    }
  }
  // What a wrapper calls is the allocator's too, though a stripped program has no names for it.
  size_t unnamed = 1;
  while (unnamed < stack.size() && unnamed <= kDeepestUnnamedAllocator && !stack[unnamed]->is_named)
    ++unnamed;
  if (unnamed < stack.size() && roles[unnamed] == Role::kAllocator &&
      stack[unnamed]->kind == FrameKind::kNative)
    std::fill_n(roles.begin(), unnamed, Role::kAllocator);
  // A Java line says more than an offset in a stripped library.
  const auto is_own_java = [&](size_t at) {
    return stack[at]->kind == FrameKind::kJava && roles[at] == Role::kApplication;
  };
  for (size_t at = stack.size(), has_java = 0; at-- > 0;) {
    has_java += is_own_java(at) ? 1 : 0;
    if (has_java > 0 && !stack[at]->is_named) roles[at] = std::max(roles[at], Role::kLibrary);
  }
  return roles;
}

std::string_view Roles::JvmPurpose(const Stack& stack, const std::string& thread) const {
  std::string_view purpose;
  bool in_jvm = false;
  for (const Frame* frame : stack) {
    const uint32_t id = frames_.IdOf(*frame);
    if (frame->kind == FrameKind::kJava) {
      // Unsafe allocates for its caller.
      if (purpose.empty() && frame->function.find(".Unsafe.") != std::string::npos &&
          frame->function.find("llocateMemory") != std::string::npos) {
        return "";
      }
      if (purpose.empty()) purpose = purposes_[id];
      break;
    }
    // So do JNI functions such as GetStringUTFChars, unless they load classes or the like.
    if (roles_[id] <= Role::kLibrary && (!in_jvm || purpose.empty())) return "";
    if (roles_[id] <= Role::kLibrary) break;
    if (!in_jvm && !frame->IsInJvm() && roles_[id] == Role::kPlatform &&
        !IsPlatformModule(FileName(frame->module))) {
      return "";  // one of the JDK's native libraries
    }
    in_jvm |= frame->IsInJvm();
    if (purpose.empty()) purpose = purposes_[id];
  }
  if (!in_jvm) return "";
  // A thread's name also serves where libjvm has no symbols.
  const std::string_view by_thread = FindPurpose(known::kJvmThreads, thread);
  if (purpose.empty() || by_thread == known::kJitCompiler) purpose = by_thread;
  return purpose.empty() ? known::kJvmInternals : purpose;
}

bool StackTellsKind(const Attribution& attribution) {
  const Stack& stack = attribution.stack;
  const size_t site = attribution.path.empty() ? 0 : attribution.path[0];
  for (size_t at = 0; at < stack.size(); ++at) {
    const Frame& frame = *stack[at];
    const bool runs_scripts = StartsWithAny(frame.function, known::kScriptRuntimes);
    // A native library that a script calls decides for itself.
    if (runs_scripts && (at < site || frame.module == stack[site]->module)) return false;
    if (frame.function == kGeneratedCodeName && at <= site + 1) return false;
  }
  return true;
}

Attribution Roles::Attribute(const Series& series) const {
  Attribution result{frames_.StackOf(series)};
  const Stack& stack = result.stack;
  const std::vector<Role> roles = RolesOf(stack);
  result.kind = KindOfSeries(series, stack);
  if (result.kind == Kind::kMalloc) result.jvm_purpose = JvmPurpose(stack, series.thread);
  if (result.kind == Kind::kMetaspace) result.jvm_purpose = known::kClasses;

  const auto collect = [&](Role role) {
    result.path.clear();
    for (uint32_t at = 0; at < stack.size(); ++at) {
      if (roles[at] <= role) result.path.push_back(at);
    }
    return !result.path.empty();
  };
  if (collect(Role::kApplication)) {
    const Frame& innermost = *stack[result.path[0]];
    const auto library_frames =
        std::count(roles.begin(), roles.begin() + result.path[0], Role::kLibrary);
    if (innermost.function != "main" || library_frames <= kDeepInLibrary) return result;
  }
  if (result.kind == Kind::kMetaspace) {
    collect(Role::kLibrary);  // as when a script engine loads the classes
  } else if (!result.jvm_purpose.empty()) {
    result.path.clear();
  } else if (!collect(Role::kLibrary) && !collect(Role::kJdk) && !collect(Role::kPlatform)) {
    result.path = {static_cast<uint32_t>(stack.size() - 1)};
  }
  // Every wait ends in the same few functions of the C library, so their caller names it.
  if (series.resource == Resource::kWall) {
    const auto caller = std::ranges::find_if(
        result.path, [&](uint32_t at) { return !IsLibcFile(FileName(stack[at]->module)); });
    if (caller != result.path.end()) result.path.erase(result.path.begin(), caller);
  }
  return result;
}

}  // namespace seep
