"""Starts processes, and makes sure that they and their descendants end."""
import contextlib
import os
import pwd
import signal
import subprocess
from pathlib import Path

from harness.tools import Command


def without_root() -> list[str]:
    """Returns a prefix for commands that refuse to run as root."""
    if os.geteuid() != 0:
        return []
    user = pwd.getpwnam("nobody")
    return ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def hand_over(folder: Path) -> None:
    """Gives a folder to the user of `without_root`."""
    if os.geteuid() == 0:
        user = pwd.getpwnam("nobody")
        for path in (folder, *folder.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)


def descendants(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(FileNotFoundError):
                children += map(int, Path(f"/proc/{pid}/task/{task}/children").read_text().split())
    return children + [later for child in children for later in descendants(child)]


class Process:
    def __init__(self, command: Command, folder: Path, log: Path, unprivileged: bool = False,
                 stop_signal: signal.Signals = signal.SIGTERM) -> None:
        self._stop_signal = stop_signal
        # The kernel sends the signal if the harness is killed before it can do so itself.
        prefix = [*(without_root() if unprivileged else []),
                  "setpriv", f"--pdeathsig={stop_signal.name.removeprefix('SIG')}"]
        with log.open("a") as output:
            # Ctrl-C must reach the harness alone, so that it can stop things in order.
            self._child = subprocess.Popen(
                [*prefix, *command], cwd=folder, stdin=subprocess.DEVNULL, stdout=output,
                stderr=output, start_new_session=True)
        self.pid = self._child.pid

    def status(self) -> int | None:
        return self._child.poll()

    def stop(self) -> None:
        if self.status() is not None:
            return
        # A pidfd still means the same process after its number has been given to another.
        handles = []
        for pid in (self.pid, *descendants(self.pid)):
            with contextlib.suppress(ProcessLookupError):
                handles.append(os.pidfd_open(pid))
        self._child.send_signal(self._stop_signal)
        # Many copies of seep save their names at the same time, which can take a while.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(120)
        for handle in handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)
        self._child.wait()
