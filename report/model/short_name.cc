#include "report/model/short_name.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace seep {
namespace {

constexpr std::array<std::string_view, 3> kNoise = {
    "(anonymous namespace)::", "__cxx11::", "__1::"};
constexpr std::string_view kOperator = "operator";

// These can follow "operator", and their brackets do not nest. A symbol comes before those that it
// starts with.
constexpr std::array<std::string_view, 21> kOperatorSymbols = {
    " new[]", " delete[]", " new", " delete", "<=>", "<<=", ">>=", "->*", "()", "[]",   "<<",
    ">>",     "<=",        ">=",   "->",      "<",   ">",   "&&",  "&=",  "&",  "\"\" "};

bool IsIdentifier(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Returns the length of the operator's name at `at`, or 0 if there is none.
size_t OperatorLength(std::string_view name, size_t at) {
  std::string_view rest = name.substr(at);
  if (!rest.starts_with(kOperator) || (at > 0 && IsIdentifier(name[at - 1]))) return 0;
  rest.remove_prefix(kOperator.size());
  for (const std::string_view symbol : kOperatorSymbols) {
    if (rest.starts_with(symbol)) return kOperator.size() + symbol.size();
  }
  if (!rest.starts_with(' ')) return 0;
  return kOperator.size() + std::min(rest.find_first_of("(<"), rest.size());  // a conversion
}

size_t NoiseLength(std::string_view rest) {
  for (const std::string_view noise : kNoise) {
    if (rest.starts_with(noise)) return noise.size();
  }
  return 0;
}

// Returns the position after the bracket that closes the one at `at`.
size_t SkipBrackets(std::string_view name, size_t at) {
  std::string open;
  do {
    const char c = name[at];
    // Within parentheses, < and > may be comparisons.
    const bool angles_count = open.empty() || open.back() == '<';
    const bool is_arrow = c == '>' && name[at - 1] == '-';  // in Rust's "fn() -> T"
    if (c == '(' || c == '[' || (c == '<' && angles_count)) open += c;
    if (c == ')' || c == ']' || (c == '>' && angles_count && !is_arrow)) open.pop_back();
    at += std::max<size_t>(1, OperatorLength(name, at));
  } while (!open.empty() && at < name.size());
  return at;
}

// Returns whether the name is Rust's and has generic arguments. Only Rust begins a part of a path
// with a bracket, if GCC's lambdas are left aside.
bool HasRustBrackets(std::string_view name) {
  return (name.starts_with('<') || name.find("::<") != std::string_view::npos) &&
         name.find("<lambda") == std::string_view::npos;
}

// Drops generic arguments, but not the brackets that name a method's type: "<T as Trait>::method"
// and "slice::<impl [T]>::to_vec".
std::string ShortRustName(std::string_view name) {
  std::string result;
  for (size_t at = 0; at < name.size();) {
    const std::string_view rest = name.substr(at);
    if (rest.starts_with("::<") && !rest.starts_with("::<impl ")) {
      at = SkipBrackets(name, at + 2);
    } else if (rest.starts_with('<') && at > 0 && IsIdentifier(name[at - 1])) {
      at = SkipBrackets(name, at);
    } else {
      result += name[at++];
    }
  }
  // One scheme writes "<Type>::method" where the other writes "Type::method".
  const size_t end = result.find_first_of(" <>[(&*", 1);
  if (result.starts_with('<') && end != std::string::npos && result.compare(end, 3, ">::") == 0) {
    result.erase(end, 1).erase(0, 1);
  }
  return result.empty() ? std::string(name) : result;
}

}  // namespace

std::string ShortName(std::string_view demangled) {
  if (HasRustBrackets(demangled)) return ShortRustName(demangled);
  if (demangled.find_first_of("(<:") == std::string_view::npos) {
    // In C, GCC's copies of a function are "name.part.0" and the like.
    for (const std::string_view suffix :
         {".part.", ".isra.", ".constprop.", ".cold", ".lto_priv."}) {
      demangled = demangled.substr(0, demangled.find(suffix));
    }
    return std::string(demangled);
  }

  std::string result;
  bool after_name =
      // A space before the name ends the return type. Spaces after it begin qualifiers.
      false;
  for (size_t at = 0; at < demangled.size();) {
    const char c = demangled[at];
    if (const size_t noise = NoiseLength(demangled.substr(at))) {
      at += noise;
    } else if (const size_t length = OperatorLength(demangled, at)) {
      result += demangled.substr(at, length);
      at += length;
      after_name = true;
    } else if (c == '(' || c == '<' || c == '[') {
      after_name |= c == '(' && !result.ends_with("decltype ");
      at = SkipBrackets(demangled, at);
    } else if (c == ' ' && after_name) {
      // This skips qualifiers, but stops at a lambda or a local class that the function encloses.
      at = std::min(demangled.find_first_of(":(<[", at), demangled.size());
    } else if (c == ' ' && result != "decltype" && !result.ends_with("{unnamed")) {
      result.clear();
      ++at;
    } else {
      result += demangled[at++];
    }
  }
  return result.empty() ? std::string(demangled) : result;
}

}  // namespace seep
