#include "report/model/java_names.h"

#include <algorithm>
#include <map>

namespace seep {

std::string ClassName(std::string_view signature) {
  static const std::map<std::string_view, const char*> kPrimitives = {
      {"B", "byte"}, {"C", "char"}, {"D", "double"}, {"F", "float"},
      {"I", "int"},  {"J", "long"}, {"S", "short"},  {"Z", "boolean"}};
  const size_t dimensions = std::min(signature.find_first_not_of('['), signature.size());
  signature.remove_prefix(dimensions);
  std::string name(signature);
  if (dimensions > 0 && kPrimitives.contains(signature)) name = kPrimitives.at(signature);
  if (signature.starts_with('L') && signature.ends_with(';'))
    name = name.substr(1, name.size() - 2);
  std::ranges::replace(name, '/', '.');
  for (size_t at = 0; at < dimensions; ++at) name += "[]";
  return name;
}

}  // namespace seep
