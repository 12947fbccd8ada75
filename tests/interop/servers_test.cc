// Real servers from Debian, under load on loopback.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/loopback.h"
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

namespace fs = std::filesystem;

const std::string kTomcat = "/usr/share/tomcat10";

class Servers : public Profiling {
 protected:
  static bool HasTomcat() {
    return !kJdk.empty() && fs::exists(kTomcat + "/etc/web.xml") && IsInstalled("ab");
  }

  // Through Tomcat's own start script.
  std::unique_ptr<Process> StartTomcat(const Words& launcher) const {
    for (const char* folder : {"webapps/ROOT", "logs", "temp"}) {
      fs::create_directories(scratch_ / folder);
    }
    fs::copy(kTomcat + "/etc", scratch_ / "conf");
    WriteFile(scratch_ / "conf/server.xml",
              fmt::format(R"(<Server port="-1"><Service name="Catalina">
<Connector address="127.0.0.1" port="{}" compression="on"/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
</Service></Server>)",
                          port_));
    WriteFile(
        scratch_ / "webapps/ROOT/index.jsp",
        R"(<%@ page session="false" %><% for (int i = 0; i < 400; i++) { %><p>Row <%= i %></p><% } %>)");

    auto tomcat = std::make_unique<Process>(launcher + Words{kTomcat + "/bin/catalina.sh", "run"},
                                            Options{scratch_.path(),
                                                    {{"CATALINA_BASE", scratch_.path()},
                                                     {"JAVA_HOME", kJdk},
                                                     {"CATALINA_OPTS", "-Xmx128m"}}});
    AwaitHttp();
    return tomcat;
  }

  std::string Url() const { return fmt::format("http://127.0.0.1:{}/", port_); }
  void AwaitHttp() const {
    WaitUntil([this] { return Execute({"ab", "-n", "1", Url()}).status == 0; });
  }
  Words HttpLoad(const std::string& seconds) const {
    return {"ab", "-t", seconds, "-n", "5000000", "-c", "8", "-k", "-H", "Accept-Encoding: gzip",
            Url()};
  }
  // ab prints its figures also when it is interrupted.
  static Result Interrupt(Process& load) {
    kill(load.pid(), SIGINT);
    return load.Wait();
  }
  static void ExpectNoFailure(const Result& load) {
    EXPECT_THAT(load.out, testing::ContainsRegex("Failed requests: +0\n")) << load.err;
    EXPECT_THAT(load.out, Not(HasSubstr("Non-2xx")));
  }

  // Pays a few short visits, and then stays until the report is ready. By default that is when it
  // is long enough to judge.
  Json AttachTo(int pid, const std::function<bool(const Json&)>& is_ready = {}) const {
    const Words attach = {kSeep, "attach", std::to_string(pid), "-o", recording()};
    for (int visit = 0; visit < 3; ++visit)
      EXPECT_EQ(Execute(attach + Words{"-d", "0.1"}).status, 0);
    EXPECT_EQ(Execute(attach + Words{"--background"}).status, 0);
    AwaitRecordedSeconds(4);
    Json report;
    WaitUntil([&] {
      report = Report();
      return !is_ready || is_ready(report);
    });
    const Result result = Execute({kSeep, "detach", std::to_string(pid)});
    EXPECT_EQ(result.status, 0) << result.err;
    std::cout << result.out;
    ExpectExplained(report);
    return report;
  }

  const int port_ = FreeLoopbackPort();
};

TEST_F(Servers, TomcatUnderSteadyLoadRaisesNoAlarm) {
  SKIP_UNLESS(HasTomcat(), "tomcat10 and apache2-utils");
  const auto tomcat = StartTomcat({kSeep, "run", "-o", recording(), "--"});
  ExpectNoFailure(Execute(HttpLoad("25")));
  kill(tomcat->pid(), SIGTERM);
  std::cout << tomcat->Wait().err;

  const Json report = Report();
  ExpectNoSuspect(report);
  ExpectExplained(report);
  EXPECT_GE(report["stacks"]["complete_java_share"], 0.995);
  EXPECT_GT(BytesThrough("java.util.zip.Deflater.<init>", "allocated"), 100 << 20);
}

TEST_F(Servers, AttachingToTomcatFailsNoRequest) {
  SKIP_UNLESS(HasTomcat(), "tomcat10 and apache2-utils");
  const auto tomcat = StartTomcat({});
  Process load(HttpLoad("600"));
  ExpectNoSuspect(AttachTo(tomcat->pid()));
  ExpectNoFailure(Interrupt(load));
  EXPECT_GT(BytesThrough("java.util.zip.Deflater.<init>", "allocated"), 1 << 20);
}

TEST_F(Servers, AttachingToAnNginxWorkerFailsNoRequest) {
  SKIP_UNLESS(IsInstalled("nginx") && IsInstalled("ab"), "nginx and apache2-utils");
  WriteFile(scratch_ / "nginx.conf", fmt::format(R"(daemon off; pid nginx.pid; events {{}}
http {{ access_log off; gzip on; gzip_http_version 1.0; default_type text/html;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{}; return 200 "{}"; }} }})",
                                                 port_, std::string(2000, 'x')));
  const Process master({"nginx", "-p", scratch_.path(), "-c", "nginx.conf", "-e", "stderr"});
  AwaitHttp();
  const auto worker = [&] {
    return std::stoi(ReadFile(fmt::format("/proc/{0}/task/{0}/children", master.pid())));
  };
  const int before = worker();
  Process load(HttpLoad("600"));
  EXPECT_EQ(AttachTo(before)["verdict"], "none");
  ExpectNoFailure(Interrupt(load));
  EXPECT_EQ(worker(), before);
  EXPECT_GT(
      BytesThrough("ngx_http_output_filter", "allocated") + BytesThrough("ngx_alloc", "allocated"),
      1 << 20);
}

TEST_F(Servers, AttachingToRedisFindsItsNewKeysAndFailsNoRequest) {
  SKIP_UNLESS(IsInstalled("redis-server"), "redis-server");
  const Process redis(
      {"redis-server", "--port", std::to_string(port_), "--bind", "127.0.0.1", "--save", ""},
      {scratch_.path()});
  const Words client = {"redis-cli", "-p", std::to_string(port_)};
  WaitUntil([&] { return Execute(client + Words{"ping"}).out == "PONG\n"; });
  const Process load({"redis-benchmark", "-p", std::to_string(port_), "-n", "100000000", "-r",
                      "1000000000", "-c", "4", "-q", "set", "key:__rand_int__",
                      std::string(200, 'x')});
  // A load that slows down for a while, as on a busy machine, looks like a cache that is filling
  // up.
  const Json report = AttachTo(redis.pid(), [](const Json& so_far) {
    return so_far["suspects"].dump().find("sdsnewlen") != std::string::npos;
  });
  EXPECT_THAT(report["suspects"].at(0)["stack"].dump(), HasSubstr("sdsnewlen"));
  const std::string statistics = Execute(client + Words{"info"}).out;
  EXPECT_THAT(statistics,
              testing::AllOf(HasSubstr("total_error_replies:0"), HasSubstr("connected_clients:5")));
}

}  // namespace
}  // namespace seep::test
