"""A tile server in Node."""
import shutil
from pathlib import Path

from harness.service import HttpService, Service
from harness.tools import PROGRAMS, Command, call_setup
from harness.truth import Leak

UPLOAD = bytes(16 * 1024)


class Node(HttpService):
    service = "node"

    @classmethod
    def prepare(cls, shared: Path) -> None:
        if not shutil.which("node"):
            call_setup("install_packages", "nodejs")

    def configure(self) -> Command:
        return ["node", "--max-old-space-size=64", PROGRAMS / "tiles.js", str(self.port)]


class Lru(Node):
    """An LRU of Buffers fills, and then leaves what it evicts to the collector."""

    name = "node-lru"
    basis = "The number of entries in the cache."
    requests_per_second = 10

    def request(self, number: int) -> None:
        self.http.ask(f"/tiles/{self.random.randrange(10_000)}")

    def levels(self) -> dict[str, float]:
        return {"entries": int(self.http.ask("/status"))}


class Buffers(Node):
    """One upload in twenty is refused, and its Buffer kept in an array."""

    name = "node-buffers"
    basis = "The refused uploads, of 16 KiB each."
    leak = Leak("outlives")

    def request(self, number: int) -> None:
        if number % 20 == 0:
            self.http.ask("/upload", UPLOAD, status=415)
            self.leaked += len(UPLOAD)
        else:
            self.http.ask("/upload", b"TILE" + UPLOAD[4:])


CASES: list[type[Service]] = [Lru, Buffers]
