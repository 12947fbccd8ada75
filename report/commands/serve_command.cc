#include "report/commands/commands.h"
#include "report/serve/http_server.h"

namespace seep {

int ServeCommand(const ServeOptions& options) {
  RecordingFolder recordings(options.folder, options.analysis);
  Serve(recordings, options.host, options.port);
  return 0;
}

}  // namespace seep
