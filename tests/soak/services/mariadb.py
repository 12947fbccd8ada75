"""MariaDB, with one long-lived connection."""
import shutil
from contextlib import closing
from pathlib import Path

from harness.clients import HOST, Sql
from harness.processes import hand_over, without_root
from harness.service import Service
from harness.tools import Command, execute
from harness.truth import Leak

SIZES = ["--innodb-buffer-pool-size=32M", "--innodb-log-file-size=16M"]


class BufferPool(Service):
    """Orders are written and read until the buffer pool is full."""

    service = "mariadb"
    name = "mariadb-pool"
    basis = "Innodb_buffer_pool_pages_data."
    packages = ("mariadb-server",)
    unprivileged = True

    @classmethod
    def prepare(cls, shared: Path) -> None:
        hand_over(shared)
        execute([*without_root(), "mariadb-install-db", "--no-defaults", f"--datadir={shared}/data",
                 "--auth-root-authentication-method=normal", "--skip-test-db",
                 "--skip-name-resolve", *SIZES], shared)

    def configure(self) -> Command:
        shutil.copytree(self.shared / "data", self.folder / "data")
        return ["/usr/sbin/mariadbd", "--no-defaults", f"--datadir={self.folder}/data",
                f"--tmpdir={self.folder}", "--socket=socket", f"--bind-address={HOST}",
                f"--port={self.port}", "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0",
                *SIZES]

    def connect(self) -> None:
        self.sql = self.cleanup.enter_context(closing(Sql(
            ["mariadb", "--no-defaults", "--batch", "--skip-column-names", "--unbuffered",
             "--protocol=tcp", f"--host={HOST}", f"--port={self.port}", "--user=root"])))
        self.sql.ask("""CREATE DATABASE shop;
            USE shop;
            CREATE TABLE orders (id int PRIMARY KEY, customer int, body text, KEY (customer))""")

    def request(self, number: int) -> None:
        customer = self.random.randrange(1000)
        self.sql.ask(f"""
            INSERT INTO orders VALUES ({number}, {customer}, repeat(md5({number}), 120));
            SELECT length(body) FROM orders WHERE id = {self.random.randint(1, number)}""")

    def levels(self) -> dict[str, float]:
        return {"pages": self.sql.number("SHOW STATUS LIKE 'Innodb_buffer_pool_pages_data'")}


class Prepare(BufferPool):
    """Statements are prepared under new names, with no DEALLOCATE."""

    name = "mariadb-prepare"
    basis = "The growth of the connection's Memory_used."
    leak = Leak("grows", culprit="mysql_sql_stmt_", member="malloc")

    def request(self, number: int) -> None:
        super().request(number)
        if number % 35 == 0:
            self.sql.ask(f"""
                PREPARE s{number} FROM 'SELECT count(*) FROM orders WHERE customer = ?';
                EXECUTE s{number} USING {self.random.randrange(1000)}""")

    def leaked_bytes(self) -> int:
        return self.sql.number("SHOW SESSION STATUS LIKE 'Memory_used'")


CASES: list[type[Service]] = [BufferPool, Prepare]
