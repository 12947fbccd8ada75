#include "jvm/agent/self_check.h"

#include <array>

#include "jvm/agent/helper.h"
#include "jvm/stacks/frame_walker.h"
#include "jvm/stacks/method_names.h"
#include "jvm/vm/vm_flags.h"

namespace seep::jvm {
namespace {

constinit const VmLayout* checked_layout = nullptr;

jint JNICALL Probe(JNIEnv*, jclass, jint inner, jint middle, jint outer) {
  const auto frame = [](std::string_view method, jint line) {
    return format::Frame(format::Frame::Kind::kJava,
                         method_names.Intern("seep/Helper", method, "Helper.java"), line);
  };
  const std::array expected = {frame("probe", 0), frame("inner", inner), frame("middle", middle),
                               frame("outer", outer)};
  FrameBuffer stack;
  const TrialWalk result = TryFrameWalker(*checked_layout, stack);
  const bool is_right = stack.size() >= expected.size() &&
                        std::equal(expected.begin(), expected.end(), stack.frames().begin());
  return static_cast<jint>(is_right ? result : TrialWalk::kFailed);
}

}  // namespace

bool PassesSelfCheck(JavaCalls java, const VmLayout& layout) {
  checked_layout = &layout;
  const LocalFrame frame(java);
  return BindHelperMethod(java, "probe", "(III)I", reinterpret_cast<void*>(Probe)) &&
         java.RunStatic(HelperClass(java), "checkWalker", "(Z)V", OnlyInterprets());
}

}  // namespace seep::jvm
