#include "interpose/runtime/marks.h"

#include <cerrno>
#include <memory>

#include "interpose/base/append_only.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"

namespace seep::marks {
namespace {

constexpr size_t kLongestName = 256;

constinit StableArray<Mark, 1 << 16, arena::Need::kTable> all;

}  // namespace

int Add(std::string_view name) {
  const ReentryGuard guard;
  if (!recorder::Start()) return ESRCH;
  const uint32_t text = texts::Intern(format::TextKind::kMark, {First(name, kLongestName)});
  const books::Access access(books::Access::kRead);
  return access && text != 0 && all.Append({MonotonicNanos(), text}) ? 0 : ENOSPC;
}

uint32_t Count() { return all.size(); }

Mark Get(uint32_t index) { return all[index]; }

void Forget() { std::construct_at(&all); }

}  // namespace seep::marks
