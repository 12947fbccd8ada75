#include "interpose/core/texts.h"

#include <memory>

#include "interpose/base/append_only.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/hash.h"
#include "interpose/base/hash_index.h"
#include "interpose/base/lock.h"
#include "interpose/format/frame.h"

namespace seep::texts {
namespace {

constinit Lock lock;
constinit StableArray<std::string_view, format::Frame::kMaxId> table;
constinit HashIndex index;
constinit StringPool<> strings;
constinit FixedString<8192> joined;  // under the lock

}  // namespace

uint32_t Intern(format::TextKind kind, std::initializer_list<std::string_view> parts) {
  const Holding holding(lock);
  if (!holding) return 0;
  joined.Clear().Append(static_cast<char>(kind));
  for (const std::string_view part : parts) joined.Append(part);
  const uint64_t hash = MixBytes(0, joined.view());
  if (const uint32_t id = index.Find(hash)) return id;

  // Warnings matter most when memory is short, and are few.
  const bool is_urgent = kind == format::TextKind::kWarning ||
                         kind == format::TextKind::kBlindSpot ||
                         kind == format::TextKind::kOutOfMemory;
  const arena::Need need = is_urgent                         ? arena::Need::kEssential
                           : kind == format::TextKind::kMark ? arena::Need::kTable
                                                             : arena::Need::kDescriptive;
  if (!(need == arena::Need::kDescriptive ? index.Reserve() : index.Squeeze())) return 0;
  const auto copy = strings.Copy(joined.view(), need);
  if (!copy || !table.Append(*copy, need)) return 0;
  index.Insert(hash, table.size());
  return table.size();
}

uint32_t Count() { return table.size(); }

std::string_view Get(uint32_t id) { return table[id - 1]; }

void Forget() {
  std::construct_at(&table);
  std::construct_at(&index);
  strings = {};
}

void ResetAfterFork() { lock.ResetAfterFork(); }

}  // namespace seep::texts
