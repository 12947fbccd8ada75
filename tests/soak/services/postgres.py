"""PostgreSQL, judged by the one backend that serves the load."""
import shutil
import signal
import time
from contextlib import closing
from pathlib import Path

from harness.clients import HOST, Sql
from harness.processes import hand_over, without_root
from harness.service import Service
from harness.tools import Command, execute
from harness.truth import Leak

ACCOUNTS = 200_000
SCHEMA = f"""CREATE EXTENSION pg_buffercache
CREATE TABLE branches (id int PRIMARY KEY, balance int)
CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance int, filler char(84))
CREATE TABLE history (account int, delta int, at timestamp)
INSERT INTO branches SELECT n, 0 FROM generate_series(0, 9) n
INSERT INTO accounts SELECT n, n % 10, 0, '' FROM generate_series(0, {ACCOUNTS - 1}) n
VACUUM ANALYZE
"""


def program(name: str) -> Path:
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


class Pgbench(Service):
    """Transactions like pgbench's fill the shared buffers."""

    service = "postgres"
    name = "postgres-pgbench"
    basis = "The buffers in use, by pg_buffercache."
    packages = ("postgresql",)
    unprivileged = True
    stop_signal = signal.SIGINT
    requests_per_second = 8

    @classmethod
    def prepare(cls, shared: Path) -> None:
        hand_over(shared)
        execute([*without_root(), program("initdb"), "-D", "data", "-U", "soak", "-A", "trust",
                 "--no-locale", "--no-sync"], shared)
        execute([*without_root(), program("postgres"), "--single", "-F", "-D", "data",
                 "-c", "exit_on_error=on", "postgres"], shared, SCHEMA)

    def configure(self) -> Command:
        shutil.copytree(self.shared / "data", self.folder / "data")
        return [program("postgres"), "-D", "data", "-F", "-h", HOST, "-p", str(self.port), "-k", "",
                "-c", "shared_buffers=16MB"]

    def connect(self) -> None:
        address = ["-h", HOST, "-p", str(self.port), "-U", "soak", "-d", "postgres"]
        # The port opens before the server accepts queries.
        for tries_left in reversed(range(100)):
            try:
                execute([program("pg_isready"), *address])
                break
            except RuntimeError:
                if not tries_left:
                    raise
                time.sleep(0.1)
        self.sql = self.cleanup.enter_context(
            closing(Sql([program("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", *address])))

    def worker(self, server: int) -> int:
        return self.sql.number("SELECT pg_backend_pid()")

    def request(self, number: int) -> None:
        account, delta = self.random.randrange(ACCOUNTS), self.random.randint(-5000, 5000)
        self.sql.ask(f"""BEGIN;
            UPDATE accounts SET balance = balance + {delta} WHERE id = {account};
            SELECT balance FROM accounts WHERE id = {account};
            UPDATE branches SET balance = balance + {delta} WHERE id = {account % 10};
            INSERT INTO history VALUES ({account}, {delta}, now());
            COMMIT""")

    def levels(self) -> dict[str, float]:
        return {"buffers": self.sql.number("SELECT count(relfilenode) FROM pg_buffercache")}

    def leaked_bytes(self) -> int:
        return self.sql.number("SELECT sum(total_bytes) FROM pg_backend_memory_contexts")


class Prepare(Pgbench):
    """Statements are prepared under new names, with no DEALLOCATE."""

    name = "postgres-prepare"
    basis = "The growth of total_bytes in pg_backend_memory_contexts."
    leak = Leak("grows", culprit="PrepareQuery", member="malloc")

    def request(self, number: int) -> None:
        super().request(number)
        if number % 6 == 0:
            self.sql.ask(f"""PREPARE report_{number} (int) AS SELECT a.balance, b.balance
                FROM accounts a JOIN branches b ON b.id = a.branch WHERE a.id = $1;
                EXECUTE report_{number} ({self.random.randrange(ACCOUNTS)})""")


class Catalog(Pgbench):
    """Looking up ever-new names leaves negative entries in the catalog cache."""

    name = "postgres-catalog"
    basis = ("The growth of total_bytes in pg_backend_memory_contexts. That counts the pool's "
             "doubling blocks in full, as malloc does, however little of the last is used.")
    leak = Leak("grows", culprit="to_regclass", member="malloc")

    def request(self, number: int) -> None:
        super().request(number)
        self.sql.ask(f"SELECT to_regclass('import_{number}_' || n) FROM generate_series(1, 4) n")


CASES: list[type[Service]] = [Pgbench, Prepare, Catalog]
