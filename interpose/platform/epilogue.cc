#include "interpose/platform/epilogue.h"

#include <algorithm>
#include <array>

#include "interpose/platform/cpu.h"

namespace seep {
namespace {

constexpr int kMostInstructions = 4000;
// A function that calls has at least this much of a frame, with its return address.
constexpr int32_t kSmallestFrame = 16;

// An address on the stack, by the value that a register had at the start.
struct Address {
  enum Base : uint8_t { kUnknown, kSp, kFp };

  Base base = kUnknown;
  int32_t offset = 0;

  Address operator+(int32_t bytes) const { return {base, offset + bytes}; }
  bool operator==(const Address&) const = default;
};

// The caller's value of the frame pointer or the return address.
struct Saved {
  Address stored;  // where the code that was followed has put the register
  Address found;   // where it was at the start, if not in the register

  void Access(bool is_load, Address slot) {
    if (!is_load) {
      stored = slot;
    } else if (slot != stored && found.base == Address::kUnknown) {
      found = slot;
    }
  }
};

struct Route {
  size_t at = 0;
  Address sp{Address::kSp};
  Address fp{Address::kFp};
  Saved saved_fp;
  Saved return_address;
  int32_t highest_call = INT32_MIN;  // the stack pointer then

  void Apply(const StackEffect& effect) {
    if (effect.sp != StackEffect::kKept) sp = effect.sp == StackEffect::kFromOther ? fp : Address{};
    if (effect.fp_slot != StackEffect::kNowhere) {
      saved_fp.Access(effect.is_load, sp + effect.fp_slot);
      if (effect.is_load) fp = {};
    }
    if (effect.return_address_slot != StackEffect::kNowhere)
      return_address.Access(effect.is_load, sp + effect.return_address_slot);
    if (effect.fp_from_sp) fp = sp + *effect.fp_from_sp;
    sp = sp + effect.added_to_sp;
    if (effect.flow == StackEffect::kCalls && sp.base == Address::kSp)
      highest_call = std::max(highest_call, sp.offset);
  }

  // A route may have run past a call that never returns, into the next function. It then returns
  // with no frame left for that call.
  Epilogue AtReturn() const {
    const auto is_usable = [this](Address slot) {
      return slot.base == Address::kUnknown || (slot.base == sp.base && slot.offset < sp.offset);
    };
    const auto from_cfa = [this](Address slot) {
      return slot.base == Address::kUnknown ? 0 : slot.offset - sp.offset;
    };
    const bool has_frame =
        sp.base == Address::kFp || (sp.offset >= 0 && sp.offset - kSmallestFrame >= highest_call);
    if (sp.base == Address::kUnknown || !has_frame || !is_usable(saved_fp.found) ||
        !is_usable(return_address.found))
      return {};
    return {Epilogue::kFound,
            sp.base == Address::kSp ? kStackPointerRegister : kFramePointerRegister, sp.offset,
            from_cfa(saved_fp.found), from_cfa(return_address.found)};
  }
};

// As in exit(main()), which is how libc's outermost functions end.
bool GoesStraightToItsEnd(std::span<const uint8_t> code, size_t at) {
  StackEffect effect = EffectAt(code, at);
  while (effect.flow == StackEffect::kGoesOn) effect = EffectAt(code, effect.next);
  return effect.flow == StackEffect::kCalls;
}

}  // namespace

Epilogue FollowToReturn(std::span<const uint8_t> code, size_t next, bool is_waiting) {
  std::array<Route, 16> routes{Route{next}};
  size_t route_count = 1;
  if (is_waiting && !FollowsSystemCall(code, next)) routes[0].highest_call = 0;
  std::array<uint32_t, 128> visited{};
  size_t visited_count = 0;
  const auto is_new = [&](size_t target) {
    if (visited_count == visited.size() ||
        std::ranges::count(std::span(visited).first(visited_count), target) != 0)
      return false;
    visited[visited_count++] = target;
    return true;
  };

  bool has_branched = false;
  for (int left = kMostInstructions; route_count > 0 && left > 0; --left) {
    Route& route = routes[route_count - 1];
    const StackEffect effect = EffectAt(code, route.at);
    route.Apply(effect);
    route.at = effect.flow == StackEffect::kJumps ? effect.target : effect.next;
    has_branched |= effect.flow == StackEffect::kBranches;
    if (effect.flow == StackEffect::kBranches && route_count < routes.size() &&
        is_new(effect.target)) {
      routes[route_count++] = route;
      route.at = effect.target;
    }
    if (effect.flow == StackEffect::kReturns && route.AtReturn().outcome == Epilogue::kFound)
      return route.AtReturn();
    if (effect.flow == StackEffect::kReturns || effect.flow == StackEffect::kDeadEnd ||
        (effect.flow == StackEffect::kJumps && !is_new(effect.target)))
      --route_count;
  }
  const bool never_returns = is_waiting && (!has_branched || GoesStraightToItsEnd(code, next));
  return {never_returns ? Epilogue::kNeverReturns : Epilogue::kNotFound};
}

}  // namespace seep
