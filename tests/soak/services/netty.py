"""An HTTP server on Netty 4.1 and 4.2, with its pooled and its adaptive allocator."""
from pathlib import Path

from harness.service import HttpService, Service
from harness.tools import PROGRAMS, Command, class_path, compile_java, jdk, spark_jars
from harness.truth import Leak

REPLY_BYTES = 16 * 1024


class Healthy41(HttpService):
    """Replies are built in pooled direct buffers."""

    service = "netty41"
    name = "netty41-healthy"
    basis = "The direct memory that the pool holds."
    packages: tuple[str, ...] = ("libnetty-java",)
    requests_per_second = 10

    @classmethod
    def jars(cls) -> list[Path]:
        parts = ("buffer", "codec", "codec-http", "common", "handler", "resolver", "transport")
        return [Path(f"/usr/share/java/{name}.jar")
                for name in ("jctools-core", *(f"netty-{part}" for part in parts))]

    @classmethod
    def prepare(cls, shared: Path) -> None:
        compile_java([PROGRAMS / "Gateway.java"], cls.jars(), shared)

    def configure(self) -> Command:
        return [jdk() / "bin/java", "-Xmx48m", "-XX:MaxDirectMemorySize=1g",
                "-cp", class_path([self.shared, *self.jars()]), "Gateway", str(self.port)]

    def request(self, number: int) -> None:
        self.http.ask(f"/quotes/{self.random.randrange(1000)}", Authorization="customer")

    def levels(self) -> dict[str, float]:
        return {"direct": int(self.http.ask("/status"))}


class Release41(Healthy41):
    """One request in ten is refused by an early return that skips release()."""

    name = "netty41-release"
    basis = "The refused requests, at 16 KiB each. The pool's larger chunks do not count."
    leak = Leak("unclosed")

    def request(self, number: int) -> None:
        if number % 10 == 0:
            self.http.ask("/quotes/0", status=401)
            self.leaked += REPLY_BYTES
        else:
            super().request(number)


class Healthy42(Healthy41):
    """As netty41-healthy, with the adaptive allocator of Netty 4.2."""

    service = "netty42"
    name = "netty42-healthy"
    packages = ()

    @classmethod
    def jars(cls) -> list[Path]:
        parts = ("buffer", "codec-base", "codec-compression", "codec-http", "common", "handler",
                 "resolver", "transport")
        return spark_jars(*(f"netty-{part}-4.2.*" for part in parts))


class Release42(Healthy42, Release41):
    """As netty41-release, with the adaptive allocator of Netty 4.2."""

    name = "netty42-release"


CASES: list[type[Service]] = [Healthy41, Release41, Healthy42, Release42]
