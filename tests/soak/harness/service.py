"""What a case tells the harness."""
import random
import signal
from abc import ABC, abstractmethod
from contextlib import ExitStack, closing
from pathlib import Path

from harness.clients import Http
from harness.tools import Command
from harness.truth import Leak


class Service(ABC):
    """A server and its load. Each case is a subclass, whose docstring says what happens."""

    service: str
    name: str
    # Says where the truth comes from.
    basis: str
    leak: Leak | None = None
    # Its allocator is one that seep cannot see into.
    blind: bool = False
    blind_when_attached: bool = False
    packages: tuple[str, ...] = ()
    unprivileged: bool = False
    stop_signal: signal.Signals = signal.SIGTERM
    requests_per_second: float = 20
    # A level counts as full within this share of its highest value.
    slack: float = 0.02

    def __init__(self, shared: Path, folder: Path, port: int, cleanup: ExitStack) -> None:
        self.shared = shared
        self.folder = folder
        self.port = port
        self.cleanup = cleanup
        self.random = random.Random(self.name)
        self.leaked = 0

    @classmethod
    def prepare(cls, shared: Path) -> None:
        """Builds what all cases of the service have in common."""

    @abstractmethod
    def configure(self) -> Command:
        """Fills the case's folder, and returns the command that starts the server there."""

    @abstractmethod
    def connect(self) -> None:
        """Is called once the port is open."""

    def worker(self, server: int) -> int | None:
        """Returns the process to judge, if that is a child of the server."""
        return None

    @abstractmethod
    def request(self, number: int) -> None:
        """Makes one step of the load."""

    def levels(self) -> dict[str, float]:
        """Returns the counters of all that fills in a healthy case."""
        raise NotImplementedError

    def leaked_bytes(self) -> int:
        """Only the differences between its results matter."""
        return self.leaked


class HttpService(Service):
    client: type[Http] = Http

    def connect(self) -> None:
        self.http = self.cleanup.enter_context(closing(self.client(self.port)))
