"""What really happened during a recording. Times and bytes count from its start."""
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Leak:
    kind: Literal["lost", "unclosed", "outlives", "grows"]
    # The first suspect has this in its site, kind or stack. It is empty where symbols are lacking.
    culprit: str = ""
    # So has every suspect that belongs to the leak. If it is empty, they all do.
    member: str = ""


@dataclass
class Truth:
    healthy: bool
    blind: bool
    basis: str
    leak: Leak | None
    seconds: float = 0
    # Says why the recording is not whole.
    error: str | None = None
    filled_seconds: float | None = None
    levels: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    leaked: list[tuple[float, int]] = field(default_factory=list)

    def add_levels(self, seconds: float, levels: dict[str, float], slack: float) -> None:
        """A level that still rises counts as full just now, which asks nothing of the verdict."""
        for name, value in levels.items():
            self.levels.setdefault(name, []).append((seconds, value))
        self.filled_seconds = max(_time_of_filling(curve, slack) for curve in self.levels.values())

    def leaked_at(self, seconds: float) -> float:
        before = (0.0, 0)
        for after in self.leaked:
            if after[0] > seconds:
                share = (seconds - before[0]) / (after[0] - before[0])
                return before[1] + share * (after[1] - before[1])
            before = after
        return before[1]

    def save(self, path: Path) -> None:
        # A recording may be graded while it runs, so the file must never be half written.
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self)) + "\n")
        draft.replace(path)

    @staticmethod
    def load(path: Path) -> "Truth":
        fields = json.loads(path.read_text())
        return Truth(**fields | {"leak": fields["leak"] and Leak(**fields["leak"])})


def _time_of_filling(curve: list[tuple[float, float]], slack: float) -> float:
    highest = max(value for _, value in curve)
    return next(seconds for seconds, value in curve if value >= (1 - slack) * highest)
