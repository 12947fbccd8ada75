#include "interpose/sources/counters/kernel_symbols.h"

#include <fcntl.h>

#include <algorithm>
#include <span>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/system.h"
#include "interpose/format/text.h"

namespace seep {

// A line is "ADDRESS TYPE NAME", and for a module's symbol a tab and the module.
void KernelSymbols::Add(std::string_view line) {
  uint64_t address = 0;
  for (const char digit : TakeUntil(line, ' '))
    address = address << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10);
  const std::string_view type = TakeUntil(line, ' ');
  const std::string_view name = TakeUntil(line, '\t');
  const bool is_code = type == "t" || type == "T" || type == "w" || type == "W";
  if (address == 0 || !is_code || name.starts_with("__pfx_")) return;
  if (base_ == 0) base_ = address;
  const auto offset = static_cast<int64_t>(address - base_);
  if (offset != static_cast<int32_t>(offset)) return;
  // Without all of them, an address would get its neighbour's name.
  if (count_ == table_->symbols.size() || name_bytes_ + name.size() >= table_->names.size()) {
    table_ = nullptr;
    return;
  }
  table_->symbols[count_++] = {static_cast<int32_t>(offset), static_cast<uint32_t>(name_bytes_)};
  std::ranges::copy(name, &table_->names[name_bytes_]);
  name_bytes_ += name.size() + 1;
}

void KernelSymbols::Read() {
  const int file = OpenFile("/proc/kallsyms", O_RDONLY);
  if (file < 0) return;
  table_ = static_cast<Table*>(arena::Map(sizeof(Table), arena::Priority::kTable));
  std::array<char, 8192> buffer;
  for (size_t kept = 0; table_ != nullptr;) {
    const long size = Syscall(SYS_read, file, &buffer[kept], buffer.size() - kept);
    if (size <= 0) break;
    std::string_view text(buffer.data(), kept + size);
    while (table_ != nullptr && text.find('\n') != std::string_view::npos)
      Add(TakeUntil(text, '\n'));
    kept = text.size() < buffer.size() ? text.size() : 0;
    std::copy_n(text.data(), kept, buffer.data());
  }
  CloseFile(file);
  if (table_ != nullptr)
    std::ranges::sort(std::span(table_->symbols).first(count_), {}, &Symbol::offset);
}

std::string_view KernelSymbols::NameAt(uint64_t address) {
  constexpr int64_t kLargestFunction = 1 << 20;
  if (!std::exchange(is_read_, true)) Read();
  if (table_ == nullptr) return "";
  const std::span symbols = std::span(table_->symbols).first(count_);
  const auto offset = static_cast<int64_t>(address - base_);
  const auto after = std::ranges::upper_bound(
      symbols, offset, {}, [](const Symbol& each) { return int64_t{each.offset}; });
  if (after == symbols.begin() || offset - after[-1].offset > kLargestFunction) return "";
  return &table_->names[after[-1].name];
}

}  // namespace seep
