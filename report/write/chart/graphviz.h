// Has Graphviz lay out a graph. Both functions throw Error.
#pragma once

#include <filesystem>
#include <string>

namespace seep {

std::filesystem::path FindGraphviz();

// Returns the picture. `type` is "svg" or "pdf".
std::string DrawWithGraphviz(const std::string& graph, const std::string& type);

}  // namespace seep
