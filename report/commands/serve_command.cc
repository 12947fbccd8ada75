#include "report/commands/commands.h"
#include "report/serve/http_server.h"

namespace seep {

int ServeCommand(const ServeOptions& options) {
  Shelf shelf(options.folder, options.analysis);
  Serve(shelf, options.host, options.port);
  return 0;
}

}  // namespace seep
