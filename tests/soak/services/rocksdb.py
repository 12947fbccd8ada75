"""A key-value store on RocksDB, by JNI."""
import platform
import shutil
import zipfile
from pathlib import Path

from harness.service import HttpService, Service
from harness.tools import (CACHE, PROGRAMS, Command, class_path, compile_java, execute, jdk,
                           spark_jars)
from harness.truth import Leak

KEYS = 16_000
VALUE_BYTES = 4000
LIBRARY = f"librocksdbjni-linux{'64' if platform.machine() == 'x86_64' else '-aarch64'}.so"
# Left to itself, each JVM would unpack a copy that is gone by the time of the report.
LIBRARY_FOLDER = CACHE / "rocksdb"


def java(shared: Path) -> Command:
    return [jdk() / "bin/java", "-Xmx48m", f"-Djava.library.path={LIBRARY_FOLDER}",
            "-Dsun.net.httpserver.nodelay=true",
            "-cp", class_path([shared, *spark_jars("rocksdbjni-*")])]


class Filling(HttpService):
    """Writes fill the memtable, and reads the block cache."""

    service = "rocksdb"
    name = "rocksdb-filling"
    basis = "rocksdb.block-cache-usage and rocksdb.cur-size-active-mem-table."
    requests_per_second = 16
    # The memtable is flushed between two readings, so none of them catches its very top.
    slack = 0.05

    @classmethod
    def prepare(cls, shared: Path) -> None:
        jars = spark_jars("rocksdbjni-*")
        if not (LIBRARY_FOLDER / LIBRARY).exists():
            with zipfile.ZipFile(jars[0]) as archive:
                archive.extract(LIBRARY, LIBRARY_FOLDER)
        compile_java([PROGRAMS / "Store.java", PROGRAMS / "StoreSetup.java"], jars, shared)
        size = execute([*java(shared), "-Xms48m", "-XX:+AlwaysPreTouch", "-Xint", "StoreSetup",
                        "data", str(KEYS), str(VALUE_BYTES)], shared)
        (shared / "iterator-bytes").write_text(size)

    def configure(self) -> Command:
        shutil.copytree(self.shared / "data", self.folder / "data")
        return [*java(self.shared), "Store", "data", str(self.port)]

    def key(self) -> str:
        return f"{self.random.randrange(KEYS):08}"

    def request(self, number: int) -> None:
        self.http.ask(f"/get/{self.key()}")
        self.http.ask(f"/put/{self.key()}", self.random.randbytes(VALUE_BYTES))

    def levels(self) -> dict[str, float]:
        return {name: int(self.http.ask(f"/property/rocksdb.{name}"))
                for name in ("block-cache-usage", "cur-size-active-mem-table")}


class Iterator(Filling):
    """While reads fill the block cache, a search that finds nothing leaves its iterator open."""

    name = "rocksdb-iterator"
    basis = ("The open iterators, times what one adds to the resident memory of a plain JVM. "
             "Nothing is written, so they pin no memtables.")
    leak = Leak("unclosed", culprit="Store.find", member="Store.find")

    def connect(self) -> None:
        super().connect()
        self.iterator_bytes = int((self.shared / "iterator-bytes").read_text())

    def request(self, number: int) -> None:
        self.http.ask(f"/get/{self.key()}")
        # Searches go to a few keys, so that the blocks which they pin add next to nothing.
        prefix = f"{self.random.randrange(20):08}"
        if number % 4 == 0:
            self.http.ask(f"/find/{prefix}-draft", status=404)
            self.leaked += self.iterator_bytes
        else:
            self.http.ask(f"/find/{prefix}")


CASES: list[type[Service]] = [Filling, Iterator]
