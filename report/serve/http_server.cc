#include "report/serve/http_server.h"

#include <httplib.h>

#include <cstring>
#include <regex>

#include "report/console/messages.h"
#include "report/model/error.h"
#include "report/model/escaping.h"
#include "report/serve/recording_folder.h"

namespace seep {
namespace {

constexpr const char* kPlainText = "text/plain; charset=utf-8";
constexpr const char* kIndex = "seep " SEEP_VERSION
                               "\n\n"
                               "/metrics                               for Prometheus\n"
                               "/debug/pprof/heap                      as pprof, the running "
                               "recordings' heap; if none runs, the others'\n"
                               "/debug/pprof/heap?recording=NAME.seep  that of one recording\n";

// Returns whether the host, with or without a port, is this machine's loopback.
bool IsLoopback(const std::string& host) {
  static const std::regex kLoopback(R"(::1|(localhost\.?|127(\.\d+){3}|\[::1\])(:\d+)?)",
                                    std::regex::icase);
  constexpr size_t kLongest = 64;
  return host.size() < kLongest && std::regex_match(host, kLoopback);
}

void Refuse(httplib::Response& response, int status, const std::string& why) {
  response.status = status;
  response.set_content(Printable(why) + "\n", kPlainText);
}

void AddRoutes(httplib::Server& server, RecordingFolder& recordings, bool is_private) {
  const auto route = [&server, is_private](const char* pattern,
                                           const httplib::Server::Handler& answer) {
    server.Get(pattern, [is_private, answer](const httplib::Request& request,
                                             httplib::Response& response) {
      // Without this check a web page could read the server, by pointing a name of its own at this
      // machine.
      if (is_private && request.has_header("Host") &&
          !IsLoopback(request.get_header_value("Host"))) {
        return Refuse(
            response, 403,
            "This server answers only to localhost. To serve other hosts, start it with --listen.");
      }
      try {
        answer(request, response);
      } catch (const std::exception& error) {
        Refuse(response, 500, error.what());
      }
    });
  };
  route("/", [](const auto&, auto& response) { response.set_content(kIndex, kPlainText); });
  route("/metrics", [&recordings](const auto&, auto& response) {
    response.set_content(recordings.MetricsText(), "text/plain; version=0.0.4; charset=utf-8");
  });
  // Go has the same profile under both names. Scrapers subtract one of allocs from the next, and
  // would count all that a stack has ever allocated again when its label changes.
  route("/debug/pprof/(heap|allocs)", [&recordings](const auto& request, auto& response) {
    const std::optional<std::string> profile =
        recordings.Pprof(request.get_param_value("recording"), request.path.ends_with("heap"));
    if (!profile)
      return Refuse(response, 404, "The folder has no such recording, or it cannot be read.");
    response.set_content(*profile, "application/octet-stream");
  });
}

}  // namespace

void Serve(RecordingFolder& recordings, const std::string& host, int port) {
  httplib::Server server;
  AddRoutes(server, recordings, IsLoopback(host));
  server.set_default_headers({{"X-Content-Type-Options", "nosniff"}});
  server.set_payload_max_length(0);
  // The library's default, SO_REUSEPORT, would let two servers share a port unnoticed.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  errno = 0;
  const int bound_port = port == 0                         ? server.bind_to_any_port(host)
                         : server.bind_to_port(host, port) ? port
                                                           : -1;
  const std::string shown_host = host.find(':') == std::string::npos ? host : "[" + host + "]";
  if (bound_port < 0) {
    const bool is_known = errno == EADDRINUSE || errno == EACCES || errno == EADDRNOTAVAIL;
    throw Error("cannot listen on {}:{}: {}. Give another address with --listen", shown_host, port,
                is_known ? std::strerror(errno) : "it is no address of this machine");
  }
  PrintMessage(fmt::format("serving the recordings in {} at http://{}:{}/", recordings.folder(),
                           shown_host, bound_port));
  if (!server.listen_after_bind())
    throw Error("cannot accept connections: {}", std::strerror(errno));
}

}  // namespace seep
