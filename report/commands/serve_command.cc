#include <csignal>
#include <cstdlib>

#include "report/commands/commands.h"
#include "report/serve/http_server.h"

namespace seep {

int ServeCommand(const ServeOptions& options) {
  // A container's first process gets no signal that it has no handler for. There is nothing to
  // save.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { std::_Exit(0); });
  RecordingFolder recordings(options.folder, options.analysis);
  Serve(recordings, options.host, options.port);
  return 0;
}

}  // namespace seep
