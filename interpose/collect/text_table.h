// Thread names, Java methods and warnings, each stored once and numbered from 1.
// Any thread may call these. Intern() takes a lock of its own and may take arena memory.
#pragma once

#include <initializer_list>
#include <string_view>

#include "interpose/base/append_only.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/hash_index.h"
#include "interpose/base/lock.h"
#include "interpose/format/frame.h"
#include "interpose/format/records.h"

namespace seep {

class TextTable {
 public:
  // Stores the parts as one text, and returns its number. Returns 0 if there is no room for it.
  uint32_t Intern(format::TextKind kind, std::initializer_list<std::string_view> parts);

  uint32_t size() const { return table_.size(); }
  // The first byte of a text is its kind.
  std::string_view Get(uint32_t id) const { return table_[id - 1]; }

  void ResetAfterFork() { lock_.ResetAfterFork(); }

 private:
  Lock lock_;
  HashIndex index_;
  StringPool<> strings_;
  FixedString<8192> joined_;  // under the lock
  StableArray<std::string_view, format::Frame::kMaxId> table_;
};

}  // namespace seep
