#include "interpose/gperftools/addresses.h"

#include "interpose/base/arena.h"
#include "interpose/base/fixed_string.h"
#include "unwinder/modules.h"

namespace seep::gperftools {
namespace {

// The kernel places no library between a program without PIE and one with it.
constexpr uint64_t kUnusedSpace = uint64_t{1} << 44;
constexpr uint64_t kUnusedPerModule = uint64_t{1} << 30;

}  // namespace

Addresses::Addresses()
    : count_(modules::Count()),
      biases_(static_cast<uint64_t*>(
          arena::Map((count_ + 1) * sizeof(uint64_t), arena::Priority::kEssential))) {
  for (uint32_t id = 1; id <= count_ && !failed(); ++id) {
    const Module& module = modules::Get(id);
    biases_[id] = module.first_bias;
    // A library that took the place of an unloaded one moves aside.
    for (uint32_t earlier = 1; earlier < id; ++earlier) {
      const Module::Code& code = modules::Get(earlier).code;
      if (biases_[id] + module.code.start < biases_[earlier] + code.end &&
          biases_[earlier] + code.start < biases_[id] + module.code.end) {
        biases_[id] = kUnusedSpace + id * kUnusedPerModule;
      }
    }
  }
}

Addresses::~Addresses() { arena::Unmap(biases_, (count_ + 1) * sizeof(uint64_t)); }

void Addresses::AppendMap(ChunkBuffer& out) const {
  for (uint32_t id = 1; id <= count_; ++id) {
    const Module& module = modules::Get(id);
    FixedString<96> line;
    line.AppendHex(biases_[id] + module.code.start).Append('-');
    line.AppendHex(biases_[id] + module.code.end).Append(" r-xp ");
    out.Append(line.AppendHex(module.code.offset).Append(" 00:00 0 ").view());
    out.Append(module.path.starts_with('/') ? First(module.path, module.path.find('\n'))
                                            : "[vdso]");
    out.Append("\n");
  }
}

}  // namespace seep::gperftools
