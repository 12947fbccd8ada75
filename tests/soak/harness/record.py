"""Runs the cases side by side, each in a thread, and saves their recordings and their truth."""
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.clients import free_port, is_listening
from harness.processes import Process, hand_over
from harness.service import Service
from harness.tools import call_setup
from harness.truth import Truth

MODES = ("preloaded", "attached")
# Waking for each request would cost more CPU time than the requests do.
BATCH_SECONDS = 0.25
MEASURE_SECONDS = 10
START_SECONDS = 180
# The load outlasts the last minute, so that the shutdown is in no graded range.
MARGIN_SECONDS = 5

_interrupted = threading.Event()
# Servers start one at a time, since a dozen JVMs that start together would starve the loads.
_starting = threading.Lock()


@dataclass(frozen=True)
class Plan:
    seep: str
    seep_options: list[str]
    output: Path
    minutes: int
    warm_up: float


def _pause(seconds: float) -> None:
    if _interrupted.wait(seconds):
        raise InterruptedError("the run was interrupted")


class Run:
    """One case in one mode."""

    def __init__(self, case: type[Service], mode: str, plan: Plan, work: Path) -> None:
        self.case, self.plan, self.work = case, plan, work
        self.preloaded = mode == "preloaded"
        self.name = f"{case.name}.{mode}"
        self.folder = work / self.name
        self.log = plan.output / f"{self.name}.log"
        self.truth_file = plan.output / f"{self.name}.json"
        self.result = plan.output / f"{self.name}.seep"
        self.recording = self.folder / "run.seep" if self.preloaded else self.result
        blind = case.blind or (case.blind_when_attached and not self.preloaded)
        self.truth = Truth(not case.leak, blind, case.basis, case.leak)
        self.requests = 0

    def perform(self) -> bool:
        for stale in (self.log, self.truth_file, self.result):
            stale.unlink(missing_ok=True)
        try:
            with ExitStack() as cleanup:
                with _starting:
                    self._start(cleanup)
                if not self.preloaded:
                    self._attach(cleanup)
                self._measure_under_load()
        except Exception as error:
            self.truth.error = f"{type(error).__name__}: {error}"
        if self.recording.exists():
            self.recording.replace(self.result)
        elif not self.truth.error:
            self.truth.error = "seep left no recording"
        self.truth.save(self.truth_file)
        if self.truth.error and not _interrupted.is_set():
            print(f"{self.name}: {self.truth.error} (see {self.log})", file=sys.stderr)
        return not self.truth.error

    def _start(self, cleanup: ExitStack) -> None:
        _pause(0)
        self.folder.mkdir()
        service = self.case(self.work / self.case.service, self.folder, free_port(), cleanup)
        command = service.configure()
        if service.unprivileged:
            hand_over(self.folder)
        if self.preloaded:
            command = [self.plan.seep, "run", "-o", self.recording, *self.plan.seep_options, "--",
                       *command]
        self.began = time.monotonic()
        server = Process(command, self.folder, self.log, service.unprivileged, service.stop_signal)
        cleanup.callback(server.stop)
        while not is_listening(service.port):
            if server.status() is not None or time.monotonic() > self.began + START_SECONDS:
                raise RuntimeError("the server did not start")
            _pause(0.1)
        opened = time.monotonic()
        service.connect()
        worker = service.worker(server.pid)
        if worker and self.preloaded:
            # A child's recording begins when it is forked.
            self.recording, self.began = self.folder / f"run.{worker}.seep", opened
        if self.preloaded:
            # This lets the recording be graded while it runs.
            self.result.symlink_to(self.recording)
        self.service, self.pid, self.load_began = service, worker or server.pid, time.monotonic()

    def _attach(self, cleanup: ExitStack) -> None:
        self._load_until(self.load_began + self.plan.warm_up)
        # The duration is only a backstop, since the attach is ended with the load.
        duration = 60 * self.plan.minutes + 2 * MARGIN_SECONDS
        tool = Process([self.plan.seep, "attach", str(self.pid), "-d", str(duration),
                        "-o", self.recording, *self.plan.seep_options],
                       self.folder, self.log, stop_signal=signal.SIGINT)
        cleanup.callback(tool.stop)
        while not self.recording.exists():
            if tool.status() is not None:
                raise RuntimeError(f"seep attach ended with status {tool.status()}")
            self._load_until(time.monotonic() + BATCH_SECONDS)
        self.began = time.monotonic()

    def _measure_under_load(self) -> None:
        service, truth, length = self.service, self.truth, 60 * self.plan.minutes
        before = service.leaked_bytes() if service.leak else 0
        for moment in range(MEASURE_SECONDS, length + 1, MEASURE_SECONDS):
            self._load_until(self.began + moment)
            truth.seconds = round(time.monotonic() - self.began, 1)
            if service.leak:
                truth.leaked.append((truth.seconds, service.leaked_bytes() - before))
            else:
                truth.add_levels(truth.seconds, service.levels(), service.slack)
            truth.save(self.truth_file)
        self._load_until(self.began + length + MARGIN_SECONDS)

    def _load_until(self, end: float) -> None:
        while (now := time.monotonic()) < end:
            due = (now - self.load_began) * self.service.requests_per_second
            while self.requests < due and time.monotonic() < end and not _interrupted.is_set():
                self.requests += 1
                self.service.request(self.requests)
            _pause(min(now + BATCH_SECONDS, end) - time.monotonic())


def record(cases: Sequence[type[Service]], modes: Sequence[str], plan: Plan) -> bool:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    call_setup("install_packages", *sorted({name for case in cases for name in case.packages}))
    plan.output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        work = Path(tempfile.mkdtemp(prefix="work-", dir=plan.output))
        cleanup.callback(shutil.rmtree, work)
        work.chmod(0o755)
        for service, case in {case.service: case for case in cases}.items():
            (work / service).mkdir()
            try:
                case.prepare(work / service)
            except RuntimeError as error:
                sys.exit(f"Could not set up {service}: {error}")

        # Attaches come first, so that their warm-up passes while the others start.
        runs = [Run(case, mode, plan, work) for mode in sorted(modes) for case in cases]
        print(f"Making {len(runs)} recordings of {plan.minutes} min in {plan.output}", flush=True)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            cleanup.callback(signal.signal, number,
                             signal.signal(number, lambda *_: _interrupted.set()))
        with ThreadPoolExecutor(len(runs)) as pool:
            results = list(pool.map(Run.perform, runs))
    if _interrupted.is_set():
        raise KeyboardInterrupt
    return all(results)
