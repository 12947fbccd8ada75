#include "report/read/import/code_map.h"

#include <algorithm>

#include "report/model/frames.h"
#include "report/read/limits.h"
#include "report/read/text_cursor.h"

namespace seep {

std::string MapReader::Expand(std::string_view path) const {
  constexpr size_t kLongestPath = 4096;
  const std::string first(path.substr(0, path.find('/')));
  const auto variable = variables_.find(first);
  if (variable == variables_.end()) return std::string(path);
  return variable->second.substr(0, kLongestPath) + std::string(path.substr(first.size()));
}

void MapReader::Read(std::string_view text, std::vector<MappedCode>& code) {
  TextCursor line(text);
  MappedCode mapping;
  uint64_t inode = 0;
  const bool has_range =
      line.Hexadecimal(mapping.start) && line.Skip("-") && line.Hexadecimal(mapping.end);
  if (const size_t equals = text.find('='); !has_range && equals != std::string_view::npos) {
    variables_["$" + std::string(Trimmed(text.substr(0, equals)))] =
        Trimmed(text.substr(equals + 1));
    kModuleLimit.Check(variables_.size());
    return;
  }
  // The brief form is "START-END: PATH", perhaps with "(@OFFSET)" and a build id, and is all code.
  if (has_range && line.Skip(":")) {
    mapping.path = Expand(line.Word());
    if (line.Skip("(@")) line.Hexadecimal(mapping.offset);
    if (!mapping.path.empty()) code.push_back(mapping);
    return kModuleLimit.Check(code.size());
  }
  const std::string_view permissions = line.Word();
  if (!has_range || !line.Hexadecimal(mapping.offset) || line.Word().empty() ||
      !line.Decimal(inode)) {
    throw file_.ErrorAtLine("expected a line as in /proc/PID/maps, and found {}", Quoted(text));
  }

  std::string_view path = line.rest();
  if (path.ends_with(kDeletedSuffix)) path.remove_suffix(kDeletedSuffix.size());
  mapping.path = Expand(path);
  const bool is_file = !path.empty() && !path.starts_with("[anon") && !path.starts_with("/memfd:");
  if (permissions.find('x') != std::string_view::npos && is_file) code.push_back(mapping);
  kModuleLimit.Check(code.size());
}

CodeMap::CodeMap(const std::vector<MappedCode>& code, const InputFile& file, ImportBuilder& builder)
    : code_(code), builder_(builder) {
  modules_.reserve(code.size());
  for (const MappedCode& mapping : code) modules_.push_back(builder.ModuleAt(mapping.path));
  nowhere_ = builder.ModuleAt("");
  const auto program = std::ranges::find_if(code, [](const MappedCode& mapping) {
    return mapping.path.starts_with('/') && FileName(mapping.path).find(".so") == std::string::npos;
  });
  if (program == code.end()) return;
  builder.profile().process.program = FileName(program->path);
  ModuleFile& module = builder.profile().modules[builder.ModuleAt(program->path)];
  module.is_program = true;
  module.modified_seconds =
      std::max(module.modified_seconds, static_cast<uint64_t>(file.modified_seconds()));
}

uint32_t CodeMap::Locate(uint64_t address) {
  const auto after = std::ranges::upper_bound(code_, address, {}, &MappedCode::start);
  if (after == code_.begin() || address >= after[-1].end) {
    return builder_.LocationAt(nowhere_, address);
  }
  return builder_.LocationAt(modules_[after - code_.begin() - 1],
                             address - after[-1].start + after[-1].offset);
}

}  // namespace seep
