#include "jvm/java_pools/loaded_packages.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace seep::jvm {
namespace {

constexpr const char* kGivesLoader = "()Ljava/lang/ClassLoader;";

class PackageSearch {
 public:
  PackageSearch(JavaCalls java, const char* part) : java_(java), part_(part) {}
  PackageSearch(const PackageSearch&) = delete;
  PackageSearch& operator=(const PackageSearch&) = delete;
  ~PackageSearch() {
    for (jobject loader : std::span(seen_).first(count_)) java_->DeleteGlobalRef(loader);
  }

  bool IsInOrAbove(jobject loader) {
    for (; loader != nullptr && IsNew(loader);
         loader = java_.Call(loader, "getParent", kGivesLoader)) {
      if (IsIn(loader)) return true;
    }
    return false;
  }

 private:
  bool IsNew(jobject loader) {
    const auto is_same = [&](jobject seen) {
      return java_->IsSameObject(seen, loader) != JNI_FALSE;
    };
    if (count_ == seen_.size() || std::ranges::any_of(std::span(seen_).first(count_), is_same))
      return false;
    seen_[count_++] = java_->NewGlobalRef(loader);
    return true;
  }

  // The public way would define a Package for each.
  bool IsIn(jobject loader) {
    const LocalFrame frame(java_);
    jfieldID packages = java_.Checked(java_->GetFieldID(
        java_->GetObjectClass(loader), "packages", "Ljava/util/concurrent/ConcurrentHashMap;"));
    jobject map = packages == nullptr ? nullptr : java_->GetObjectField(loader, packages);
    auto* names = static_cast<jstring>(java_.Call(java_.Call(map, "keySet", "()Ljava/util/Set;"),
                                                  "toString", "()Ljava/lang/String;"));
    const char* text =
        names == nullptr ? nullptr : java_.Checked(java_->GetStringUTFChars(names, nullptr));
    if (text == nullptr) return false;
    const bool has_part = std::string_view(text).find(part_) != std::string_view::npos;
    java_->ReleaseStringUTFChars(names, text);
    return has_part;
  }

  JavaCalls java_;
  const char* part_;
  std::array<jobject, 256> seen_{};
  size_t count_ = 0;
};

}  // namespace

bool IsPackageLoaded(JavaCalls java, const char* part) {
  const LocalFrame outer(java);
  auto* threads = static_cast<jobjectArray>(
      java.CallStatic(java.Class("java/lang/Thread"), "getAllThreads", "()[Ljava/lang/Thread;"));
  PackageSearch search(java, part);
  for (jsize index = 0; threads != nullptr && index < java->GetArrayLength(threads); ++index) {
    const LocalFrame frame(java);
    jobject thread = java->GetObjectArrayElement(threads, index);
    if (search.IsInOrAbove(java.Call(thread, "getContextClassLoader", kGivesLoader)) ||
        search.IsInOrAbove(java.Call(java->GetObjectClass(thread), "getClassLoader", kGivesLoader)))
      return true;
  }
  return false;
}

}  // namespace seep::jvm
