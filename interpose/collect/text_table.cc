#include "interpose/collect/text_table.h"

#include "interpose/base/hash.h"

namespace seep {

uint32_t TextTable::Intern(format::TextKind kind, std::initializer_list<std::string_view> parts) {
  const LockGuard guard(lock_);
  if (!guard) return 0;
  joined_.Clear().Append(static_cast<char>(kind));
  for (const std::string_view part : parts) joined_.Append(part);
  const uint64_t hash = MixBytes(0, joined_.view());
  if (const uint32_t id = index_.Find(hash)) return id;

  // Warnings matter most when memory is short, and are few.
  const bool is_urgent = kind == format::TextKind::kWarning ||
                         kind == format::TextKind::kBlindSpot ||
                         kind == format::TextKind::kOutOfMemory;
  const arena::Priority priority = is_urgent                         ? arena::Priority::kEssential
                                   : kind == format::TextKind::kMark ? arena::Priority::kTable
                                                                     : arena::Priority::kNames;
  if (!(priority == arena::Priority::kNames ? index_.Reserve() : index_.Squeeze())) return 0;
  const auto copy = strings_.Copy(joined_.view(), priority);
  if (!copy || !table_.Append(*copy, priority)) return 0;
  index_.Insert(hash, table_.size());
  return table_.size();
}

}  // namespace seep
