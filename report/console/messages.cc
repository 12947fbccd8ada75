#include "report/console/messages.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <iostream>

#include "report/model/error.h"
#include "report/model/escaping.h"

namespace seep {

void PrintMessage(const std::string& message) {
  std::cerr << "seep: " << Printable(message) << '\n';
}

void FlushStandardOutput() {
  if (std::cout.flush()) return;
  const int error = errno;
  pollfd reader{STDOUT_FILENO};
  if (poll(&reader, 1, 0) == 1 && (reader.revents & (POLLERR | POLLHUP)) != 0) return;
  throw Error("cannot write to standard output: {}", std::strerror(error));
}

}  // namespace seep
