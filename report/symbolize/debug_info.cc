#include "report/symbolize/debug_info.h"

#include <dwarf.h>

#include "report/model/demangle.h"

namespace seep {
namespace {

constexpr int kMaxScopeDepth = 32;

void AddRanges(Dwarf_Die entry, const Dwarf_Die& value, RangeIndex<Dwarf_Die>& index) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
    if (start != 0) index.Add(start, end, value);  // at 0 is code that the linker dropped
  }
}

template <typename Visit>
void ForEachChild(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    visit(child);
  }
}

bool IsNamedScope(int tag) {
  return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
         tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

const char* LinkageName(Dwarf_Die& entry) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute));
  return name != nullptr
             ? name
             : dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_MIPS_linkage_name, &attribute));
}

Dwarf_Word Number(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) == 0 ? value : 0;
}

// Appends the inlined calls around the address, outermost first.
void FindInlined(const Dwarf_Die& scope, uint64_t address, std::vector<Dwarf_Die>& chain) {
  bool found = false;
  ForEachChild(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    const bool is_code = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
    if (found || !is_code || dwarf_haspc(&child, address) <= 0) return;
    found = true;
    if (tag == DW_TAG_inlined_subroutine) chain.push_back(child);
    FindInlined(child, address, chain);
  });
}

SourcePosition CallSiteOf(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Files* files = nullptr;
  if (dwarf_hasattr(&inlined, DW_AT_call_file) == 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  const char* file = dwarf_filesrc(files, Number(inlined, DW_AT_call_file), nullptr, nullptr);
  return {"", file != nullptr ? file : "", static_cast<int>(Number(inlined, DW_AT_call_line))};
}

SourcePosition LineAt(Dwarf_Die& unit, uint64_t address) {
  SourcePosition position;
  Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
  if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) {
    position.file = file;
    dwarf_lineno(line, &position.line);
  }
  return position;
}

}  // namespace

DebugInfo::DebugInfo(Dwarf* dwarf) {
  Dwarf_Die unit;
  Dwarf_Die split;
  uint8_t type = 0;
  for (Dwarf_CU* at = nullptr;
       dwarf != nullptr && dwarf_get_units(dwarf, at, &at, nullptr, &type, &unit, &split) == 0;) {
    lacks_split_units_ |= type == DW_UT_skeleton && split.addr == nullptr;
    AddRanges(unit, type == DW_UT_skeleton && split.addr != nullptr ? split : unit, units_);
  }
  units_.Sort();
}

void DebugInfo::IndexChildren(Dwarf_Die parent, RangeIndex<Dwarf_Die>& functions) {
  const bool is_named_scope = IsNamedScope(dwarf_tag(&parent));
  const auto outer = enclosing_scopes_.find(parent.addr);
  const bool has_scope = is_named_scope || outer != enclosing_scopes_.end();
  const Dwarf_Die scope = is_named_scope || !has_scope ? parent : outer->second;
  ForEachChild(parent, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (!IsNamedScope(tag) && tag != DW_TAG_lexical_block) return;
    const bool is_function = tag == DW_TAG_subprogram;
    if (has_scope && !(is_function && dwarf_hasattr(&child, DW_AT_linkage_name) != 0)) {
      enclosing_scopes_[child.addr] = scope;
    }
    if (is_function && dwarf_hasattr(&child, DW_AT_declaration) != 0) return;
    if (is_function) AddRanges(child, child, functions);
    IndexChildren(child, functions);
  });
}

const RangeIndex<Dwarf_Die>& DebugInfo::FunctionsOf(Dwarf_Die unit) {
  const auto [entry, added] = functions_by_unit_.try_emplace(unit.addr);
  if (added) {
    IndexChildren(unit, entry->second);
    entry->second.Sort();
  }
  return entry->second;
}

// Returns the qualified name of a function or a scope. GCC gives static functions and lambdas no
// linkage name, so theirs is put together from scopes.
std::string DebugInfo::NameOf(Dwarf_Die entry, int depth) {
  const int tag = dwarf_tag(&entry);
  const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
  const char* linkage_name = is_function ? LinkageName(entry) : nullptr;
  if (linkage_name != nullptr && linkage_name[0] == '_' &&
      (linkage_name[1] == 'Z' || linkage_name[1] == 'R')) {
    return Demangle(linkage_name);
  }
  const char* own = dwarf_diename(&entry);
  if (own == nullptr && is_function) return "";
  std::string name = own != nullptr            ? own
                     : tag == DW_TAG_namespace ? "(anonymous namespace)"
                                               : "{unnamed}";
  if (name.starts_with("<lambda")) name = "{lambda}";

  Dwarf_Attribute link;
  for (int hops = 0; hops < kMaxScopeDepth; ++hops) {
    if (dwarf_attr(&entry, DW_AT_abstract_origin, &link) == nullptr &&
        dwarf_attr(&entry, DW_AT_specification, &link) == nullptr) {
      break;
    }
    if (dwarf_formref_die(&link, &entry) == nullptr) return name;
  }
  Dwarf_Die unit;
  if (dwarf_diecu(&entry, &unit, nullptr, nullptr) != nullptr) FunctionsOf(unit);
  const auto scope = enclosing_scopes_.find(entry.addr);
  if (scope == enclosing_scopes_.end() || depth == kMaxScopeDepth) return name;
  std::string outer = NameOf(scope->second, depth + 1);
  constexpr std::string_view kUnnamed = "{unnamed}";
  if (name.starts_with("operator()") && outer.ends_with(kUnnamed)) {
    outer.replace(outer.size() - kUnnamed.size(), kUnnamed.size(), "{lambda}");
  }
  return outer.empty() ? name : outer + "::" + name;
}

std::vector<SourcePosition> DebugInfo::Resolve(uint64_t address) {
  const Dwarf_Die* found = units_.Find(address);
  if (found == nullptr) return {};
  Dwarf_Die unit = *found;
  SourcePosition position = LineAt(unit, address);
  const Dwarf_Die* function = FunctionsOf(unit).Find(address);
  if (function == nullptr) return {position};

  std::vector<Dwarf_Die> chain{*function};
  FindInlined(*function, address, chain);
  std::vector<SourcePosition> positions;
  for (; !chain.empty(); chain.pop_back()) {
    position.function = NameOf(chain.back());
    positions.push_back(position);
    position = CallSiteOf(unit, chain.back());
  }
  return positions;
}

}  // namespace seep
