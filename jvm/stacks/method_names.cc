#include "jvm/stacks/method_names.h"

#include <algorithm>

namespace seep::jvm {
namespace {

struct QualifiedName {
  std::string_view class_name;
  std::string_view method;
};

// Those of the JDK's @Hidden methods that stand in ordinary classes and in ordinary stacks.
constexpr std::array<QualifiedName, 11> kHiddenMethods = {{
    {"java/lang/Thread", "runWith"},
    {"java/lang/ScopedValue$Carrier", "runWith"},
    {"java/lang/VirtualThread", "runWith"},
    {"java/lang/VirtualThread$VThreadContinuation$1", "run"},
    {"java/security/AccessController", "executePrivileged"},
    {"jdk/internal/reflect/DirectConstructorHandleAccessor", "invokeImpl"},
    {"jdk/internal/reflect/DirectMethodHandleAccessor", "invokeImpl"},
    {"jdk/internal/vm/Continuation", "enter"},
    {"jdk/internal/vm/Continuation", "enter0"},
    {"jdk/internal/vm/Continuation", "enterSpecial"},
    {"jdk/internal/vm/Continuation", "yield0"},
}};

}  // namespace

bool MethodNames::IsHidden(std::string_view class_name, std::string_view method) {
  const auto has = [&](std::string_view part) {
    return class_name.find(part) != std::string_view::npos;
  };
  const bool is_hidden_class = has("$$Lambda") || has("+0x") || has(".0x");
  const bool is_lambda_form = class_name.starts_with("java/lang/invoke/") &&
                              (has("/LambdaForm$") || class_name.ends_with("$Holder"));
  return is_hidden_class || is_lambda_form ||
         std::ranges::any_of(kHiddenMethods, [&](const QualifiedName& hidden) {
           return hidden.class_name == class_name && hidden.method == method;
         });
}

}  // namespace seep::jvm
