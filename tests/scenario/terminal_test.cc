// What seep does on a terminal: `seep top`, and the progress of long work.
#include <fcntl.h>
#include <pty.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "tests/support/reporting.h"

namespace seep::test {
namespace {

using testing::AllOf;

class Terminal : public Reporting {
 protected:
  void SetUp() override {
    const winsize size{.ws_row = 20, .ws_col = 100};
    ASSERT_EQ(openpty(&user_, &device_, nullptr, nullptr, &size), 0);
    fcntl(user_, F_SETFL, O_NONBLOCK);
  }
  void TearDown() override {
    close(user_);
    close(device_);
  }

  std::unique_ptr<Process> Start(const Words& arguments) const {
    const std::string device = ttyname(device_);
    return std::make_unique<Process>(Words{kSeep} + arguments,
                                     Options{scratch_.path(), {{"TERM", "xterm"}}, [&] {
                                               const int opened =
                                                   open(device.c_str(), O_RDWR | O_NOCTTY);
                                               for (int stream = 0; stream < 3; ++stream)
                                                 dup2(opened, stream);
                                             }});
  }

  // Returns what has been shown since the last call, up to the end of the text.
  std::string Await(const std::string& text) {
    WaitUntil([&] {
      std::array<char, 4096> bytes{};
      shown_.append(bytes.data(), std::max<ssize_t>(0, read(user_, bytes.data(), bytes.size())));
      return shown_.find(text) != std::string::npos;
    });
    const size_t end = shown_.find(text) + text.size();
    return std::exchange(shown_, shown_.substr(end)).substr(0, end);
  }
  void Type(char key) const { ASSERT_EQ(write(user_, &key, 1), 1); }
  bool Echoes() const {
    termios modes{};
    return tcgetattr(device_, &modes) == 0 && (modes.c_lflag & ECHO) != 0;
  }

  std::unique_ptr<Process> StartService() const {
    auto service = std::make_unique<Process>(
        Words{Program("leaks"), "for_ever"},
        Options{scratch_.path(), {{"LD_PRELOAD", kLibrary}, {"SEEP_OUTPUT", recording()}}});
    WaitForRecording();
    return service;
  }

  int user_ = -1;
  int device_ = -1;
  std::string shown_;
};

TEST_F(Terminal, TopShowsALeakAsItGrowsAndFitsTheScreen) {
  const auto service = StartService();
  const auto top = Start({"top", std::to_string(service->pid()), "-d", "100ms"});
  Await("1 leak");
  Await("pause");
  const std::string frame = Await("pause");
  EXPECT_THAT(frame, AllOf(HasSubstr("LeakHeaders"), HasSubstr("█"), HasSubstr("malloc, in use")));
  EXPECT_EQ(std::ranges::count(frame, '\n'), 19);
  EXPECT_FALSE(Echoes());
  Type('s');
  Await("sort by growth");
  Type('q');
  Await("\033[?1049l");
  Await("unexplained");
  EXPECT_EQ(top->Wait().status, 0);
  EXPECT_TRUE(Echoes());
}

TEST_F(Terminal, TopGivesTheTerminalBackOnASignalOrWhenTheProcessEnds) {
  const auto service = StartService();
  for (const bool ends_top : {true, false}) {
    const auto top = Start({"top", recording(), "-d", "100ms"});
    Await("pause");
    kill(ends_top ? top->pid() : service->pid(), SIGTERM);
    Await("\033[?25h\033[?1049l");
    EXPECT_EQ(top->Wait().status, 0);
    EXPECT_TRUE(Echoes());
  }
}

TEST_F(Terminal, TopPrintsOnePlainFrameElsewhere) {
  const std::string frame = Seep({"top", kMallocLeak});
  EXPECT_THAT(frame, Not(HasSubstr("\033")));
  EXPECT_LT(frame.find("LeakHeaders"), frame.find("DecoyTable"));
  EXPECT_THAT(Refusal({"top", std::to_string(getpid())}), HasSubstr("is not being recorded now"));
}

TEST_F(Terminal, LongWorkShowsProgress) {
  mkfifo((scratch_ / "slow").c_str(), 0600);
  const auto report = Start({"report", "slow"});
  Await(" s, reading slow");
  Save("slow", "main 1\n");
  Await("\r\033[Kseep: slow, a file of collapsed stacks");
  EXPECT_EQ(report->Wait().status, 0);
}

TEST_F(Terminal, BinaryFormatsAreKeptOffIt) {
  const auto report = Start({"report", kMallocLeak, "-f", "pprof"});
  Await("give a file with -o");
  EXPECT_EQ(report->Wait().status, 1);
}

}  // namespace
}  // namespace seep::test
