// What a source knows about each thread that it looks at from outside. It goes through all threads
// in rounds, and the place of a thread that has missed a whole round may go to another.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <span>

#include "interpose/base/arena.h"

namespace seep {

template <typename State>
class ThreadTable {
 public:
  struct Slot {
    std::atomic<int> thread;
    uint32_t round;
    State state;
  };

  [[nodiscard]] bool Start() {
    if (slots_ == nullptr)
      slots_ = static_cast<Slot*>(arena::Map(kSlots * sizeof(Slot), arena::Priority::kTable));
    return slots_ != nullptr;
  }

  // Any thread may call it, also in a signal handler.
  State* Find(int thread) const {
    Slot* slot = FindSlot(thread);
    return slot != nullptr ? &slot->state : nullptr;
  }

  // The rest is for the worker.
  void BeginRound() { ++round_; }

  // Returns null if there is no room. It calls retire(state) before it gives a place away.
  template <typename Retire>
  State* Visit(int thread, Retire retire) {
    Slot* slot = FindSlot(thread);
    for (size_t step = 0; slot == nullptr && step < kProbes; ++step) {
      if (Slot& candidate = At(thread, step); IsStale(candidate)) slot = &candidate;
    }
    if (slot == nullptr) return nullptr;
    if (IsStale(*slot)) {
      retire(slot->state);
      new (&slot->state) State{};
      slot->thread = thread;
    }
    slot->round = round_;
    return &slot->state;
  }

  std::span<Slot> slots() const { return {slots_.load(), slots_ != nullptr ? kSlots : 0}; }

  void Forget() {
    if (Slot* slots = slots_.exchange(nullptr)) arena::Unmap(slots, kSlots * sizeof(Slot));
  }

 private:
  static constexpr size_t kSlots = 1 << 15;
  static constexpr size_t kProbes = 8;

  Slot& At(int thread, size_t step) const { return slots_.load()[(thread + step) % kSlots]; }
  bool IsStale(const Slot& slot) const { return slot.thread == 0 || round_ - slot.round > 1; }

  Slot* FindSlot(int thread) const {
    for (size_t step = 0; slots_ != nullptr && step < kProbes; ++step) {
      if (At(thread, step).thread == thread) return &At(thread, step);
    }
    return nullptr;
  }

  std::atomic<Slot*> slots_{nullptr};
  uint32_t round_ = 0;
};

}  // namespace seep
