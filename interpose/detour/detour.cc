#include "interpose/detour/detour.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "interpose/base/arena.h"
#include "interpose/base/platform/libc.h"
#include "interpose/detour/platform/stub.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/syscall.h"

namespace seep {
namespace {

constexpr size_t kAllStubsBytes = DetourSet::kCapacity * kStubBytes;

bool Holds(const Patch& patch, const std::array<uint8_t, Patch::kMostBytes>& bytes) {
  return patch.size == 0 ||
         std::memcmp(reinterpret_cast<void*>(patch.address), bytes.data(), patch.size) == 0;
}

// The whole segment is changed, so that it stays one mapping, and it stays executable throughout.
bool Protect(CodeRange code, int also) {
  return Syscall(SYS_mprotect, PageOf(code.start), PageAtOrAfter(code.end) - PageOf(code.start),
                 PROT_READ | PROT_EXEC | also) == 0;
}

}  // namespace

// The space below a module is tried before that above, where a program's heap grows.
bool DetourSet::MapStubs(uintptr_t near) {
  constexpr uintptr_t kNearest = 64 << 10;
  for (const int side : {0, -1, 1}) {
    for (uintptr_t distance = kNearest; distance < kJumpReach / 2; distance += distance / 2) {
      if (side < 0 && distance + kNearest > near) break;
      void* pages =
          arena::MapSparse(kAllStubsBytes, side == 0 ? 0 : PageOf(near + side * distance));
      if (pages == nullptr) return false;
      stubs_ = reinterpret_cast<uintptr_t>(pages);
      if (std::max(stubs_, near) - std::min(stubs_, near) < kJumpReach / 2) return true;
      arena::UnmapSparse(pages, kAllStubsBytes);
      stubs_ = 0;
      if (side == 0) break;
    }
  }
  return false;
}

std::optional<uintptr_t> DetourSet::Add(const Decoder& decoder, DetourRequest request) {
  if (count_ == kCapacity || (stubs_ == 0 && !MapStubs(request.function.start))) return {};
  if (!kHasStaticTls && request.shortcut.kind == Shortcut::Kind::kCountdown) request.shortcut = {};
  const std::optional<Detour> detour =
      BuildDetour(decoder, request, stubs_ + count_ * kStubBytes, detours());
  if (!detour) return std::nullopt;
  detours_[count_++] = *detour;
  return detour->original;
}

bool DetourSet::Finish() const {
  PublishCode({stubs_, stubs_ + count_ * kStubBytes});
  return Protect({stubs_, stubs_ + kAllStubsBytes}, 0);
}

bool DetourSet::Apply(CodeRange text) {
  if (is_applied_ || count_ == 0) return is_applied_;
  // A debugger or another tool may have changed the code since it was read.
  const bool is_unchanged = std::ranges::all_of(detours(), [](const Detour& detour) {
    return Holds(detour.site, detour.site.before) && (Holds(detour.island, detour.island.before) ||
                                                      Holds(detour.island, detour.island.after));
  });
  protection_ = ExtraProtectionOf(text);
  if (!is_unchanged || !Protect(text, protection_ | PROT_WRITE)) return false;
  for (const Detour& detour : detours()) {
    StoreCode(detour.island.address, std::span(detour.island.after).first(detour.island.size));
    StoreCode(detour.site.address, std::span(detour.site.after).first(detour.site.size));
  }
  Protect(text, protection_);
  text_ = text;
  return is_applied_ = true;
}

// If the host has meanwhile forbidden itself to write code, the detours stay and pass calls on.
void DetourSet::Restore() {
  if (!is_applied_ || !Protect(text_, protection_ | PROT_WRITE)) return;
  for (size_t index = count_; index-- > 0;) {
    const Detour& detour = detours_[index];
    if (!Holds(detour.site, detour.site.after)) continue;
    StoreCode(detour.site.address, std::span(detour.site.before).first(detour.site.size));
    if (detour.can_restore_island)
      StoreCode(detour.island.address, std::span(detour.island.before).first(detour.island.size));
  }
  Protect(text_, protection_);
  is_applied_ = false;
}

}  // namespace seep
