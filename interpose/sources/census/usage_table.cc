#include "interpose/sources/census/usage_table.h"

#include "interpose/base/hash.h"

namespace seep {
namespace {

// A service may map new files for ever. Later ones go by their folder, and then by no name.
constexpr uint32_t kMostFiles = 1024;
constexpr uint32_t kMostNames = kMostFiles + 256;

constexpr std::string_view kDeleted = " (deleted)";

}  // namespace

void UsageTable::BeginCensus() {
  for (uint32_t index = 0; index < rows_.size(); ++index) {
    Usage& usage = rows_[index].now;
    usage = {usage[format::kUsageSeries], usage[format::kUsageFile]};
  }
}

uint32_t UsageTable::TextFor(std::string_view file) {
  if (names_ >= kMostFiles && texts_by_name_.Find(MixBytes(0, file)) == 0) {
    pattern_.Clear().Append(First(file, file.rfind('/') + 1)).Append('*');
    file = pattern_.Append(file.ends_with(kDeleted) ? kDeleted : "").view();
  }
  const uint64_t hash = MixBytes(0, file);
  if (const uint32_t known = texts_by_name_.Find(hash)) return known;
  if (names_ >= kMostNames || !texts_by_name_.Reserve()) return 0;
  const uint32_t text = texts_.Intern(format::TextKind::kFileName, {file});
  if (text != 0) texts_by_name_.Insert(hash, text);
  ++names_;
  return text;
}

Usage* UsageTable::Row(uint32_t series, std::string_view file) {
  const uint32_t text = file.empty() ? 0 : TextFor(file);
  const uint64_t key = Mix(0, uint64_t{series} << 32 | text);
  if (const uint32_t known = rows_by_key_.Find(key)) return &rows_[known - 1].now;
  if (!rows_by_key_.Squeeze() || !rows_.Append({{series, text}, {series, text}})) return nullptr;
  rows_by_key_.Insert(key, rows_.size());
  return &rows_[rows_.size() - 1].now;
}

}  // namespace seep
