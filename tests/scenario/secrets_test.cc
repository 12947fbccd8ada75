// No value from a command line reaches a recording or a report.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/model/command_line.h"
#include "tests/support/attaching.h"
#include "tests/support/reporting.h"

namespace seep::test {
namespace {

using Secrets = WithService<Reporting>;

const Words kSecretArguments = {"-Ddb.password=hunter2",
                                "--token=hunter2",
                                "--password",
                                "hunter2",
                                "-phunter2",
                                "postgres://shop:hunter2@db/orders"};

TEST(CommandLines, KeepTheProgramItsScriptAndTheNamesOfOptions) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"/usr/bin/java", "-Xmx2g", "-XX:MaxDirectMemorySize=1g", "-XX:+UseG1GC", "-XX:OnError=x y",
        "-Ddb.password=1234", "-Dfast=true", "-agentlib:jdwp=a=b", "-cp", "lib", "shop.Main",
        "-Xmx1", "go"},
       "/usr/bin/java -Xmx2g -XX:MaxDirectMemorySize=1g -XX:+UseG1GC -XX:OnError=*** "
       "-Ddb.password=*** -Dfast=true -agentlib:*** -cp *** shop.Main -X*** ***"},
      {{"java", "@options", "-jar", "/app/orders.jar", "--spring.datasource.password=a"},
       "java @*** -jar /app/orders.jar --spring.datasource.password=***"},
      {{"python3.11", "-W", "ignore", "app.py", "other.py"}, "python3.11 -W *** app.py ***"},
      {{"python", "-m", "http.server", "8000"}, "python -m http.server ***"},
      {{"sh", "-ec", "./login", "x.sh"}, "sh -e*** *** ***"},
      {{"node", "--eval", "a.b"}, "node --eval ***"},
      {{"mysql", "-u", "root", "-psecret", "-pS3c=ret", "-port=1", "-password", "a", "A=b", "-"},
       "mysql -u *** -p*** -p*** -port=*** -password *** *** -"},
      {{"nginx: master process /usr/sbin/nginx -g env A=b;"},
       "nginx: master process /usr/sbin/nginx ***"},
      {{"worker redis://:a@b"}, "worker ***"},
      {{"api worker12 key_9Xk2LmQ7"}, "api worker12 ***"},
      {{"/opt/my app/server", ""}, "/opt/my app/server "},
  };
  for (const auto& [words, expected] : cases) {
    const Words safe = SafeCommandLine(words);
    EXPECT_EQ(fmt::format("{}", fmt::join(safe, " ")), expected);
    EXPECT_EQ(SafeCommandLine(safe), safe) << "a report filters again what the guest has filtered";
  }
}

TEST_F(Secrets, AreNotRecorded) {
  Record(Words{Program("leaks"), "malloc"} + kSecretArguments);
  EXPECT_THAT(ReadFile(recording()), Not(HasSubstr("hunter2")));
  EXPECT_EQ(Report()["process"]["command_line"][2], "-Ddb.password=***");
}

TEST_F(Secrets, AreNotTakenFromARunningProcess) {
  StartService(Words{Program("running"), "leak"} + kSecretArguments);
  Attach("100ms");
  Seep({"inspect", Pid(), "-o", "inspection.seep"});
  EXPECT_THAT(ReadFile(recording()) + ReadFile(scratch_ / "inspection.seep") +
                  Seep({"inspect", Pid(), "-f", "json"}),
              testing::AllOf(HasSubstr("--token=***"), Not(HasSubstr("hunter2"))));
}

TEST_F(Secrets, DoNotGetOutThroughATitleOrAThreadsName) {
  Record({Program("workers"), "titled", "correcthorse"});
  EXPECT_THAT(ReadFile(recording()), Not(HasSubstr("correct")));
  EXPECT_EQ(Report()["process"]["title"], "api");

  StartService({Program("workers"), "titled", "c0rrecth0rse9", "stays"});
  Attach("100ms");
  EXPECT_THAT(ReadFile(recording()) + Seep({"inspect", Pid(), "-f", "json"}),
              Not(HasSubstr("c0rrect")));
  EXPECT_EQ(Report()["process"]["program"], "workers");
}

TEST_F(Secrets, StayInARecordingThatHasThemUnlessAskedFor) {
  environment_["SEEP_COMMAND_LINE"] = "1";
  Record(Words{Program("leaks"), "malloc"} + kSecretArguments);
  EXPECT_EQ(JsonOf({recording()})["process"]["command_line"][5], "hunter2");
  environment_.clear();
  Seep({"snapshot", recording(), "-o", "snapshot.seep"});
  EXPECT_THAT(ReadFile(scratch_ / "snapshot.seep") + JsonOf({recording()}).dump() +
                  Seep({"diff", recording(), "snapshot.seep", "-f", "json"}),
              Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace seep::test
