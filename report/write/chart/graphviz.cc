#include "report/write/chart/graphviz.h"

#include <cstdio>
#include <cstring>
#include <memory>

#include "report/os/child_process.h"
#include "report/os/descriptor.h"
#include "report/os/executable.h"
#include "report/read/input_file.h"

namespace seep {
namespace {

Descriptor TemporaryFile() {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  if (!file) throw Error("cannot make a temporary file for Graphviz: {}", std::strerror(errno));
  return Descriptor(dup(fileno(file.get())));
}

}  // namespace

std::filesystem::path FindGraphviz() {
  const Executable dot = FindExecutable("dot");
  if (dot.error != 0) {
    throw Error(
        "drawing a call graph needs Graphviz, whose dot is not on the PATH: install the package "
        "graphviz, or use -f dot and draw that elsewhere");
  }
  return dot.path;
}

std::string DrawWithGraphviz(const std::string& graph, const std::string& type) {
  const Descriptor input = TemporaryFile();
  const Descriptor output = TemporaryFile();
  WriteFully(input, "Graphviz", graph);
  lseek(input.get(), 0, SEEK_SET);
  const ChildResult child = RunChild(FindGraphviz(), {"dot", "-T" + type}, [&] {
    dup2(input.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
  });
  if (child.exec_error != 0)
    throw Error("cannot run Graphviz's dot: {}", std::strerror(child.exec_error));
  if (child.termination.signal != 0 || child.termination.exit_status != 0) {
    throw Error("Graphviz's dot failed: use -f dot to get the graph that it was given");
  }
  return InputFile(output.path(), "Graphviz's picture").ReadAll();
}

}  // namespace seep
