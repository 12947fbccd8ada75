#include "report/inspect/type_names.h"

#include "report/model/demangle.h"
#include "report/model/escaping.h"

namespace seep {
namespace {

// Returns the end of the template argument that begins at `start`.
size_t EndOfArgument(const std::string& type, size_t start) {
  size_t at = start;
  for (int depth = 0; at < type.size() && (depth > 0 || (type[at] != ',' && type[at] != '>'));
       ++at) {
    if (type[at] == '<' || type[at] == '(') ++depth;
    if (type[at] == '>' || type[at] == ')') --depth;
  }
  return at;
}

void ReplaceAll(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;)
    text.replace(at, from.size(), to);
}

}  // namespace

std::string SimplifyType(std::string type) {
  constexpr size_t kLongest = 160;
  ReplaceAll(type, "std::__cxx11::", "std::");
  ReplaceAll(type, "std::__1::", "std::");
  ReplaceAll(type, "(anonymous namespace)::", "");
  for (const std::string_view holder :
       {"std::_Sp_counted_ptr_inplace<", "std::__shared_ptr_emplace<"}) {
    if (type.starts_with(holder))
      type = type.substr(holder.size(), EndOfArgument(type, holder.size()) - holder.size());
  }
  for (const std::string_view implied :
       {", std::allocator<", ", std::char_traits<", ", std::less<", ", std::hash<",
        ", std::equal_to<", ", std::default_delete<", ", (__gnu_cxx::_Lock_policy)"}) {
    for (size_t at = 0; (at = type.find(implied, at)) != std::string::npos;)
      type.erase(at, EndOfArgument(type, at + 1) - at);
  }
  ReplaceAll(type, " >", ">");
  ReplaceAll(type, "std::basic_string<char>", "std::string");
  return Clipped(type, kLongest);
}

// By the Itanium ABI, the two words before a vtable are the offset to the complete object and its
// type_info. That is an object with a vtable of its own, and then its mangled name.
std::string TypeOfVtable(uint64_t address, LoadedModules& modules, const MemoryImage& image,
                         RandomReader& memory) {
  constexpr size_t kLongestMangled = 4000;
  const Region* region = image.RegionAt(address);
  if (region == nullptr || !region->HasFile() || address % kWordBytes != 0 ||
      memory.Word(address - 2 * kWordBytes) != 0) {
    return "";
  }
  const uint64_t info = memory.Word(address - kWordBytes);
  if (info == 0) {
    constexpr std::string_view kPrefix = "vtable for ";
    const std::string symbol = modules.At(memory.Word(address)) ? modules.VariableAt(address) : "";
    return symbol.starts_with(kPrefix) ? SimplifyType(symbol.substr(kPrefix.size())) : "";
  }
  const uint64_t name = memory.Word(info + kWordBytes);
  if (modules.At(info) == nullptr || modules.At(memory.Word(info)) == nullptr ||
      modules.At(name) == nullptr) {
    return "";
  }
  // A star marks a type that is local to its file.
  const std::string mangled =
      memory.Text(name + (memory.Get<char>(name) == '*' ? 1 : 0), kLongestMangled);
  if (mangled.empty() || std::string_view("123456789NSZ").find(mangled[0]) == std::string::npos)
    return "";
  constexpr std::string_view kPrefix = "typeinfo for ";
  const std::string demangled = Demangle("_ZTI" + mangled);
  return demangled.starts_with(kPrefix) ? SimplifyType(demangled.substr(kPrefix.size())) : "";
}

}  // namespace seep
