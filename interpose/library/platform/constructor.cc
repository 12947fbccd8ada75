#include "interpose/base/platform/libc.h"
#include "interpose/hooks/platform/return_from_main.h"
#include "interpose/library/load.h"

namespace seep {
namespace {

// glibc passes a library's constructors the arguments of main, and musl passes nothing.
[[gnu::constructor]] void Construct(int argc, char** argv) {
  OnLoad(IsMusl() ? ArgumentsOfMain() : std::span(argv, argc));
}

[[gnu::destructor]] void Destruct() { OnUnload(); }

}  // namespace
}  // namespace seep
