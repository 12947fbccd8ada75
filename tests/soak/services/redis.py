"""Debian's Redis, which loads jemalloc as a library, and conda-forge's, which has it linked in."""
import re
from contextlib import closing
from pathlib import Path

from harness.clients import HOST, Lines
from harness.service import Service
from harness.tools import CACHE, Command, call_setup
from harness.truth import Leak

# A hash with one long field asks for about this much more, for its key, object and table.
KEY_OVERHEAD = 200


class Redis(Service):
    service = "redis"
    packages: tuple[str, ...] = ("redis-server",)
    program = Path("/usr/bin/redis-server")
    options: tuple[str, ...] = ()

    def configure(self) -> Command:
        return [self.program, "--bind", HOST, "--port", str(self.port), "--save", "", *self.options]

    def connect(self) -> None:
        self.lines = self.cleanup.enter_context(closing(Lines(self.port)))

    def call(self, *words: str) -> str:
        parts = "".join(f"${len(word)}\r\n{word}\r\n" for word in words)
        self.lines.send(f"*{len(words)}\r\n{parts}".encode())
        reply = self.lines.line().decode()
        if reply.startswith("-"):
            raise RuntimeError(reply)
        if reply.startswith("$") and reply != "$-1":
            return self.lines.block(int(reply[1:])).decode()
        return reply[1:]

    def write_and_read(self, number: int, mean_size: int) -> int:
        """Returns the bytes that the new key takes."""
        size = self.random.randint(mean_size // 2, mean_size * 3 // 2)
        self.call("HSET", f"cart:{number}", "items", "x" * size)
        self.call("HGET", f"cart:{number - int(self.random.expovariate(1 / 500))}", "items")
        return size + KEY_OVERHEAD


class Lru(Redis):
    """A cache fills up to maxmemory, and then evicts."""

    name = "redis-lru"
    basis = "used_memory in INFO."
    options = ("--maxmemory", "16mb", "--maxmemory-policy", "allkeys-lru")

    def request(self, number: int) -> None:
        self.write_and_read(number, 2400)

    def levels(self) -> dict[str, float]:
        return {"used": int(re.findall(r"used_memory:(\d+)", self.call("INFO", "memory"))[0])}


class Expiring(Redis):
    """Every key expires after four minutes."""

    name = "redis-expiring"
    basis = "DBSIZE."

    def request(self, number: int) -> None:
        self.write_and_read(number, 2400)
        self.call("EXPIRE", f"cart:{number}", "240")

    def levels(self) -> dict[str, float]:
        return {"keys": int(self.call("DBSIZE"))}


class NoTtl(Redis):
    """Keys expire after half a minute, but one write in eight has no TTL."""

    name = "redis-no-ttl"
    basis = "The lengths of the values with no TTL, and 200 bytes for each key."
    leak = Leak("outlives", culprit="hsetCommand", member="hsetCommand")

    def request(self, number: int) -> None:
        size = self.write_and_read(number, 6500)
        if number % 8 == 0:
            self.leaked += size
        else:
            self.call("EXPIRE", f"cart:{number}", "30")


class Linked(Redis):
    service = "redis-linked"
    blind_when_attached = True
    packages = ()
    program = CACHE / "redis/bin/redis-server"

    @classmethod
    def prepare(cls, shared: Path) -> None:
        if not cls.program.exists():
            call_setup("fetch", "redis", "redis-server")


class LinkedLru(Linked, Lru):
    """As redis-lru, with the allocator linked in."""

    name = "redis-linked-lru"


class LinkedNoTtl(Linked, NoTtl):
    """As redis-no-ttl, with the allocator linked in."""

    name = "redis-linked-no-ttl"


CASES: list[type[Service]] = [Lru, Expiring, NoTtl]
LINKED_CASES: list[type[Service]] = [LinkedLru, LinkedNoTtl]
