// Runs `seep serve` on the scratch folder's "served".
#pragma once

#include <httplib.h>

#include "tests/support/reporting.h"

namespace seep::test {

class Serving : public Reporting {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder_); }

  void AddToFolder(const std::string& recording, const std::string& name) const {
    std::filesystem::copy_file(recording, folder_ / name);
  }

  void StartServer() {
    server_.emplace(Words{kSeep, "serve", folder_, "--listen", "0"});
    WaitUntil([this] { return server_->ErrorsSoFar().ends_with("/\n"); });
    const std::string greeting = server_->ErrorsSoFar();
    EXPECT_THAT(greeting, HasSubstr("http://127.0.0.1:"));
    port_ = std::stoi(greeting.substr(greeting.rfind(':') + 1));
  }

  // Its status is -1 if there was no answer.
  static httplib::Response Get(int port, const std::string& path,
                               const httplib::Headers& headers = {}) {
    httplib::Client client("127.0.0.1", port);
    client.set_read_timeout(std::chrono::seconds(60));
    const httplib::Result result = client.Get(path, headers);
    return result ? *result : httplib::Response();
  }

  const std::filesystem::path folder_ = scratch_ / "served";
  std::optional<Process> server_;
  int port_ = 0;
};

}  // namespace seep::test
