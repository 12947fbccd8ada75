// A real Prometheus that scrapes `seep serve`, and elfutils' client for debuginfod.
#include <dlfcn.h>
#include <fmt/core.h>

#include <regex>

#include "tests/support/loopback.h"
#include "tests/support/serving.h"

namespace seep::test {
namespace {

using Monitoring = Serving;

TEST_F(Monitoring, PrometheusScrapesTheMetrics) {
  SKIP_UNLESS(IsInstalled("prometheus"), "Prometheus");
  AddToFolder(kMappingLeak, "a \"b\" \\ é.seep");
  AddToFolder(kMallocLeak, "\xff\n.seep");
  StartServer();
  Output({"sh", "-c", "promtool check metrics < \"$0\"",
          Save("metrics", Get(port_, "/metrics").body)});

  Save("config.yml", fmt::format("scrape_configs: [{{job_name: seep, scrape_interval: 1s, "
                                 "static_configs: [{{targets: ['127.0.0.1:{}']}}]}}]",
                                 port_));
  const int port = FreeLoopbackPort();
  const Process prometheus({"prometheus", "--config.file=config.yml", "--storage.tsdb.path=data",
                            fmt::format("--web.listen-address=127.0.0.1:{}", port)},
                           {scratch_.path()});
  Json leaks;
  WaitUntil([&] {
    const httplib::Response answer =
        Get(port, "/api/v1/query?query=seep_growing_bytes{kind=\"mapping\"}");
    if (answer.status == 200) leaks = Json::parse(answer.body)["data"]["result"];
    return !leaks.empty();
  });
  EXPECT_EQ(leaks[0]["metric"]["recording"], "a \"b\" \\ é.seep");
  EXPECT_EQ(leaks[0]["metric"]["site"], JsonOf({kMappingLeak})["suspects"][0]["site"]);
  EXPECT_EQ(leaks[0]["value"][1], "40960000");
}

TEST_F(Monitoring, TheAlertRulesPassTheirTestsAndUseRealMetrics) {
  SKIP_UNLESS(IsInstalled("promtool"), "promtool");
  Output({"promtool", "test", "rules", kSource + "/tests/interop/alerts_test.yml"});
  const std::string rules = ReadFile(kSource + "/docs/alerts.yml");
  const std::string gauges = ReadFile(kSource + "/report/write/monitoring/metrics.cc");
  const std::regex name("seep_[a-z_]+");
  for (std::sregex_iterator used(rules.begin(), rules.end(), name), end; used != end; ++used)
    EXPECT_THAT(gauges, HasSubstr('"' + used->str() + '"'));
}

TEST_F(Monitoring, DebuginfodIsAskedOnlyWhenItsVariableIsSet) {
  SKIP_UNLESS(dlopen("libdebuginfod.so.1", RTLD_LAZY) != nullptr, "libdebuginfod");
  const std::string library = scratch_ / "plugin.so";
  AddToFolder(Program("libplugin_a.so"), "plugin.so");
  Output({"strip", "-o", library, Program("libplugin_a.so")});
  environment_ = {{"DEBUGINFOD_URLS", ""}, {"DEBUGINFOD_CACHE_PATH", scratch_ / "cache"}};
  RecordExactly({Program("leaks"), "plugins_in_turn", library});

  // The real server would listen on every interface.
  const std::string id =
      Output({"sh", "-c", "readelf -n plugin.so | sed -n 's/.*Build ID: //p' | tr -d '\\n'"});
  httplib::Server server;
  server.Get("/buildid/" + id + "/(debuginfo|executable)", [this](const auto&, auto& response) {
    response.set_content(ReadFile(folder_ / "plugin.so"), "application/octet-stream");
  });
  const int port = server.bind_to_any_port("127.0.0.1");
  std::thread listener([&] { server.listen_after_bind(); });
  const auto names = [this] {
    return Seep({"report", recording(), "--view", "live", "-f", "collapsed"});
  };
  EXPECT_THAT(names(), Not(HasSubstr("DecodeA")));
  environment_["DEBUGINFOD_URLS"] = fmt::format("http://127.0.0.1:{}", port);
  EXPECT_THAT(names(), HasSubstr("DecodeA"));
  std::filesystem::remove(library);
  std::filesystem::remove_all(scratch_ / "cache");
  EXPECT_THAT(names(), HasSubstr("DecodeA"));
  server.stop();
  listener.join();
}

}  // namespace
}  // namespace seep::test
