// With everything sampled, real programs do just what they do without seep.
#include <fmt/core.h>

#include <csignal>

#include "tests/support/loopback.h"
#include "tests/support/profiling.h"

namespace seep::test {
namespace {

class RealPrograms : public Profiling {
 protected:
  // Each time in an empty folder. Ends by listing its open descriptors, and not into a pipe, whose
  // ends the shell may or may not have closed by then.
  void ExpectSame(const std::string& script) const {
    const auto run = [&](const std::map<std::string, std::string>& environment) {
      const Scratch folder;
      return test::Run(
          {"bash", "-c", "set -e\n" + script + "\ncd /proc; ls self/fd; cd $$; ls fd; exit 7"},
          {folder.path(), environment});
    };
    const Result plain = run({});
    ASSERT_EQ(plain.status, 7) << plain.err;
    const Result recorded =
        run({{"LD_PRELOAD", kLibrary}, {"SEEP_INTERVAL", "0"}, {"SEEP_OUTPUT", recording()}});
    EXPECT_EQ(recorded.status, plain.status);
    EXPECT_EQ(recorded.out, plain.out);
    EXPECT_EQ(recorded.err, plain.err);
    EXPECT_GT(Report({"--view", "allocated"})["view"]["blocks"], 0);
  }
};

TEST_F(RealPrograms, Bash) {
  ExpectSame(
      R"(declare -A seen; for i in $(seq 300); do seen[$i]=$(echo $((i * i))); done; echo "${seen[300]}"
exec 3< <(seq 5 | sort -r); cat <&3; trap 'echo caught' USR1; kill -USR1 $$; (sleep 0.1; exit 3) & wait $! || echo $?
coproc cat; echo there >&"${COPROC[1]}"; read -r word <&"${COPROC[0]}"; echo "$word"; yes | head -1)");
}

TEST_F(RealPrograms, Unshare) {
  SKIP_UNLESS(Execute({"unshare", "-U", "true"}).status == 0, "user namespaces");
  ExpectSame("unshare -U id; unshare -Ur id; unshare -Urpf sh -c 'echo $$'");
}

TEST_F(RealPrograms, Git) {
  SKIP_UNLESS(IsInstalled("git"), "git");
  ExpectSame(
      R"(export HOME=$PWD GIT_{AUTHOR,COMMITTER}_{NAME=a,EMAIL=a@example.com,DATE='2020-01-01 00:00 +0000'}
git init -q -b main one; cd one; for i in 1 2 3; do seq $((i * 5000)) > "file$i"; git add .; git commit -qm "$i"; done
git gc -q; git clone -q --no-local . ../two; git -C ../two log --stat; git grep -c 99; git fsck)");
}

TEST_F(RealPrograms, Perl) {
  SKIP_UNLESS(IsInstalled("perl"), "perl");
  ExpectSame(
      R"(perl -e 'my %h = map { $_ => "x" x ($_ % 100) } 1 .. 50000; print scalar(keys %h), "\n"; $| = 1;
if (!fork) { print length(join "", values %h), "\n"; exit 3 } wait; print $? >> 8, `echo shell`; print join(" ", map { s/.*\///r } </proc/self/fd/*>), "\n"')");
}

TEST_F(RealPrograms, PythonWithMultiprocessing) {
  SKIP_UNLESS(IsInstalled("/usr/bin/python3"), "python3");
  ExpectSame(R"(cat > pool.py <<'END'
import multiprocessing, os
if __name__ == "__main__":
    for way in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(way).Pool(3) as pool:
            print(sum(pool.map(len, [str(n) for n in range(5000)])))
    print(sorted(os.listdir("/proc/self/fd")))
END
PYTHONMALLOC=malloc /usr/bin/python3 pool.py)");
}

TEST_F(RealPrograms, TheCompiler) {
  ExpectSame(
      "echo '#include <map>\nint main() { return std::map<int, int>{{1, 0}}[1]; }' > a.cc; " +
      kCompiler + " -O2 a.cc; ./a.out; cksum a.out");
}

TEST_F(RealPrograms, NginxThroughAReload) {
  SKIP_UNLESS(IsInstalled("nginx") && IsInstalled("ab"), "nginx and apache2-utils");
  ExpectSame(fmt::format(R"(cat > nginx.conf <<'END'
pid nginx.pid; worker_processes 2; events {{}} daemon off;
http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{0}; return 200 "text"; }} }}
END
nginx -p "$PWD" -c nginx.conf -e error.log & server=$!
until ab -q -n 1 http://127.0.0.1:{0}/ > /dev/null 2>&1; do sleep 0.05; done
ab -q -n 2000 -c 4 http://127.0.0.1:{0}/ | grep -E '^(Complete|Failed)'; ls /proc/$server/fd; kill -HUP $server
ab -q -n 2000 -c 4 http://127.0.0.1:{0}/ | grep -E '^Complete'; kill -QUIT $server; wait $server; cut -d ' ' -f 3 error.log | grep -v notice || true)",
                         FreeLoopbackPort()));
}

TEST_F(RealPrograms, RedisWithABackgroundSave) {
  SKIP_UNLESS(IsInstalled("redis-server"), "redis-server");
  ExpectSame(
      R"(redis-server --port 0 --unixsocket socket --save '' --enable-debug-command yes --logfile log & server=$!
ask() { redis-cli -s socket "$@"; }
until ask ping > /dev/null 2>&1; do sleep 0.05; done
ask debug populate 100000; ask bgsave; until grep -q 'saving terminated with success' log; do sleep 0.05; done
ask debug reload nosave; ask debug digest; ask shutdown nosave; wait $server)");
}

TEST_F(RealPrograms, ThisProjectsOwnTests) {
  ExpectSame(kBuild +
             "/tests/unit_tests --gtest_filter='*Verdict*/0:Recordings.Version*' --gtest_brief=1 | "
             "grep -v ' ms'\n" +
             kBuild +
             "/tests/report_tests --gtest_filter='Imports.*' --gtest_brief=1 | grep -v ' ms'");
}

}  // namespace
}  // namespace seep::test
