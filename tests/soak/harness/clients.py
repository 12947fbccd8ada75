"""Small clients for the services, all on loopback."""
import contextlib
import http.client
import random
import socket
import subprocess
import time

from harness.tools import Command

HOST = "127.0.0.1"
TIMEOUT = 60


def free_port() -> int:
    """Stays under the ephemeral range, where a client could take the port before the server."""
    while True:
        port = random.randrange(20000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((HOST, port))
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class WrongStatus(Exception):
    pass


class Http:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection(HOST, port, timeout=TIMEOUT)

    def send(self, path: str, body: bytes | None = None, **headers: str) -> None:
        self._connection.request("GET" if body is None else "POST", path, body,
                                 {"Accept-Encoding": "gzip", **headers})

    def receive(self, status: int = 200) -> bytes:
        response = self._connection.getresponse()
        body = response.read()
        if response.status != status:
            raise WrongStatus(f"expected {status}, got {response.status}")
        return body

    def ask(self, path: str, body: bytes | None = None, status: int = 200, **headers: str) -> bytes:
        self.send(path, body, **headers)
        return self.receive(status)

    def close(self) -> None:
        self._connection.close()


class PatientHttp(Http):
    """For a server that refuses requests for a moment while it redeploys."""

    def ask(self, path: str, body: bytes | None = None, status: int = 200, **headers: str) -> bytes:
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            with contextlib.suppress(WrongStatus):
                return super().ask(path, body, status, **headers)
            time.sleep(0.25)
        return super().ask(path, body, status, **headers)


class Lines:
    """For the protocols of Redis and memcached."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection((HOST, port), TIMEOUT)
        self._input = self._socket.makefile("rb")

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def line(self) -> bytes:
        if not (line := self._input.readline()):
            raise ConnectionError("the server closed the connection")
        return line.rstrip()

    def block(self, size: int) -> bytes:
        return self._input.read(size + 2)[:size]

    def close(self) -> None:
        self._input.close()
        self._socket.close()


class Sql:
    """One long-lived connection, through the database's own command-line client."""

    def __init__(self, command: Command) -> None:
        self._client = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, start_new_session=True)

    def ask(self, statements: str) -> list[str]:
        assert self._client.stdin and self._client.stdout
        self._client.stdin.write(f"{statements};\nSELECT 'done';\n")
        self._client.stdin.flush()
        rows: list[str] = []
        for row in self._client.stdout:
            if row == "done\n":
                return rows
            rows.append(row.rstrip())
        raise ConnectionError("the client ended: " + " ".join(rows))

    def number(self, query: str) -> int:
        return int(self.ask(query)[0].split()[-1])

    def close(self) -> None:
        try:
            self._client.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            self._client.kill()
            self._client.wait()
