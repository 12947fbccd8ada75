// glibc passes a library's constructors the arguments of main.
#include "interpose/library/load.h"

namespace seep {
namespace {

[[gnu::constructor]] void Construct(int argc, char** argv) {
  OnLoad({argv, static_cast<size_t>(argc)});
}

[[gnu::destructor]] void Destruct() { OnUnload(); }

}  // namespace
}  // namespace seep
