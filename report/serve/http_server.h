// The HTTP server of `seep serve`, which answers Prometheus and the scrapers of pprof profiles.
#pragma once

#include "report/serve/recording_folder.h"

namespace seep {

// Answers requests until the process is ended. Port 0 takes a free one. Throws Error.
void Serve(RecordingFolder& recordings, const std::string& host, int port);

}  // namespace seep
