// The names of Java's classes.
#pragma once

#include <string>
#include <string_view>

namespace seep {

// Turns a JVM's name such as "[Ljava/lang/String;" or "java/util/Map" into that of Java's source.
std::string ClassName(std::string_view signature);

}  // namespace seep
