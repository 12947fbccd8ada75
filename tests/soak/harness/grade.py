"""Holds the verdict on each minute of a recording against its truth."""
import json
import math
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.alerts import stays_quiet
from harness.tools import call_setup
from harness.truth import Leak, Truth

MIB = 1 << 20
NOTICEABLE_BYTES = 3 * MIB
TOLERANCE = 0.15

Json = dict[str, Any]


@dataclass
class Row:
    marks: str = ""
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def forbid(self, marks: str, first_minute: int, fault: str) -> None:
        minutes = [minute for minute, mark in enumerate(self.marks, 1)
                   if minute >= first_minute and mark in marks]
        if minutes:
            self.faults.append(f"{fault} in minute {_spans(minutes)}")


def _spans(numbers: list[int]) -> str:
    firsts = [n for n in numbers if n - 1 not in numbers]
    lasts = [n for n in numbers if n + 1 not in numbers]
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts))


def _report(seep: str, recording: Path, minute: int) -> Json:
    result = subprocess.run([seep, "report", recording, "-f", "json", "--to", f"{minute}m"],
                            capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"seep report --to {minute}m ended with status {result.returncode}: "
                           f"{result.stderr.strip()}")
    report: Json = json.loads(result.stdout)
    return report


def _mark(report: Json) -> str:
    if report["verdict"] == "undecided" and report["suspects"]:
        return "g"
    return {"leak": "L", "none": "."}.get(report["verdict"], "?")


def _mentions(suspect: Json, text: str) -> bool:
    functions = [frame["function"] for frame in suspect["stack"]]
    return any(text in name for name in (suspect["site"], suspect["kind"], *functions))


def _judge_blind(row: Row, last: Json) -> None:
    row.notes.append("blind spot")
    if last["verdict"] != "blind" and "blind_spot" not in last.get("warning_keys", []):
        row.faults.append("not named as a blind spot")


def _judge_healthy(row: Row, filled_seconds: float) -> None:
    settled = max(1, math.ceil(2 * filled_seconds / 60))
    row.notes.append(f"filled until {filled_seconds / 60:.1f} min")
    row.notes.append(f"due from {settled}" if settled <= len(row.marks) else "not due yet")
    row.forbid("Lg?", settled, "level, but not cleared")


def _judge_leaking(row: Row, truth: Truth, leak: Leak, last: Json) -> None:
    leaked = [truth.leaked_at(60 * minute) for minute in range(1, len(row.marks) + 1)]
    suspects = last["suspects"]
    found = sum(suspect["bytes"] for suspect in suspects if _mentions(suspect, leak.member))
    error = found / max(leaked[-1], 1) - 1
    row.notes.append(f"{found / MIB:.1f} of {leaked[-1] / MIB:.1f} MiB ({error:+.0%})")
    due = next((minute for minute, size in enumerate(leaked, 1) if size >= NOTICEABLE_BYTES), None)
    if due is None:
        row.notes.append("too little to judge")
        return
    row.notes.append(f"due from {due}")
    row.forbid(".", due, "cleared")
    if leak.kind != "grows":
        row.forbid("g?", due, "not called a leak")
    if not suspects:
        row.faults.append("no suspect in the last minute")
        return
    if not _mentions(suspects[0], leak.culprit):
        row.faults.append(f"the first suspect, {suspects[0]['site']}, lacks {leak.culprit}")
    if abs(error) > TOLERANCE:
        row.faults.append(f"the size is off by {error:+.0%}. Truth: {truth.basis}")


def _judge(seep: str, recording: Path, truth: Truth) -> Row:
    row = Row(faults=[f"not recorded in full: {truth.error}"] if truth.error else [])
    minutes = int(truth.seconds // 60)
    if minutes == 0:
        return Row(faults=row.faults or ["shorter than a minute"])
    reports = []
    try:
        for minute in range(1, minutes + 1):
            reports.append(last := _report(seep, recording, minute))
            row.marks += _mark(last)
    except (RuntimeError, json.JSONDecodeError) as error:
        row.faults.append(str(error))
        return row
    if (recorded := last["process"]["recorded_seconds"]) < 60 * minutes - 10:
        row.faults.append(f"the recording ends after {recorded:.0f} s")
    is_quiet = stays_quiet(reports)
    row.notes.append("no alert" if is_quiet else "alerts")
    if truth.healthy:
        row.forbid("L", 1, "called a leak")
        if not is_quiet:
            row.faults.append("an alert rule fires")
    if truth.blind:
        _judge_blind(row, last)
    elif truth.leak:
        _judge_leaking(row, truth, truth.leak, last)
    else:
        _judge_healthy(row, truth.filled_seconds or 0)
    return row


def grade(names: Sequence[str], seep: str, output: Path, jobs: int) -> bool:
    truths = {name: Truth.load(path) for name in names
              if (path := output / f"{name}.json").exists()}
    call_setup("install_packages", "prometheus")
    right = 0
    pool = ThreadPoolExecutor(jobs)
    try:
        rows = pool.map(lambda name: _judge(seep, output / f"{name}.seep", truths[name]), truths)
        for (name, truth), row in zip(truths.items(), rows):
            kind = truth.leak.kind if truth.leak else "healthy"
            print(f"{'FAIL' if row.faults else 'ok':4} {name:32} {kind:8} {row.marks}  "
                  + "; ".join(row.notes), *(f"       {fault}" for fault in row.faults),
                  sep="\n", flush=True)
            right += not row.faults
    finally:
        pool.shutdown(cancel_futures=True)
    absent = len(names) - len(truths)
    print(f"{right} of {len(truths)} recordings right"
          + (f"; {absent} more are not in {output}" if absent else ""))
    return 0 < right == len(truths)
