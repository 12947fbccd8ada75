"""A preview server in Python, which decodes with a C library."""
from pathlib import Path

from harness.service import HttpService, Service
from harness.tools import PROGRAMS, Command, execute
from harness.truth import Leak

# The library asks for this much for each image.
SCRATCH_BYTES = 64 * 255


class Lru(HttpService):
    """An lru_cache of decoded images fills."""

    service = "python"
    name = "python-lru"
    basis = "currsize in cache_info()."
    packages = ("python3", "gcc", "libc6-dev")
    requests_per_second = 10

    @classmethod
    def prepare(cls, shared: Path) -> None:
        execute(["gcc", "-O2", "-g", "-shared", "-fPIC", "-o", shared / "libcodec.so",
                 PROGRAMS / "codec.c"])

    def configure(self) -> Command:
        return ["/usr/bin/python3", PROGRAMS / "previews.py", str(self.port),
                self.shared / "libcodec.so"]

    def image(self) -> bytearray:
        """Returns 64 runs, each a length and a colour."""
        return bytearray(byte for _ in range(64)
                         for byte in (self.random.randint(1, 255), self.random.randrange(256)))

    def request(self, number: int) -> None:
        self.http.ask("/preview", bytes(self.image()))

    def levels(self) -> dict[str, float]:
        return {"entries": int(self.http.ask("/status"))}


class Codec(Lru):
    """While the cache fills, corrupt images take an error path that loses a block."""

    name = "python-codec"
    basis = f"The corrupt images, at {SCRATCH_BYTES} bytes each."
    leak = Leak("lost", culprit="codec_decode", member="codec_decode")

    def request(self, number: int) -> None:
        super().request(number)
        if number % 10 == 0:
            image = self.image()
            image[2 * self.random.randrange(64)] = 0
            self.http.ask("/preview", bytes(image), status=422)
            self.leaked += SCRATCH_BYTES


CASES: list[type[Service]] = [Lru, Codec]
