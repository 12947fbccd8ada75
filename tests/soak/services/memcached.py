"""memcached."""
from contextlib import closing

from harness.clients import HOST, Lines
from harness.service import Service
from harness.tools import Command


class Slabs(Service):
    """Items of several sizes fill the slabs up to the bound, and are then evicted."""

    service = "memcached"
    name = "memcached-slabs"
    basis = "The bytes of all items, in stats."
    packages = ("memcached",)
    unprivileged = True

    def configure(self) -> Command:
        return ["memcached", "-l", HOST, "-p", str(self.port), "-U", "0", "-m", "24", "-t", "2"]

    def connect(self) -> None:
        self.lines = self.cleanup.enter_context(closing(Lines(self.port)))

    def request(self, number: int) -> None:
        size = self.random.randint(2500, 5000)
        self.lines.send(b"set page:%d 0 0 %d\r\n%s\r\n" % (number, size, b"x" * size))
        if (reply := self.lines.line()) != b"STORED":
            raise RuntimeError(reply.decode())
        self.ask(b"get page:%d" % self.random.randint(1, number))

    def ask(self, command: bytes) -> list[bytes]:
        self.lines.send(command + b"\r\n")
        return list(iter(self.lines.line, b"END"))

    def levels(self) -> dict[str, float]:
        return {"bytes": int(line.split()[2]) for line in self.ask(b"stats")
                if line.startswith(b"STAT bytes ")}


CASES: list[type[Service]] = [Slabs]
