"""Has promtool evaluate the shipped alert rules on a recording's verdicts, minute by minute."""
import json
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

from harness.tools import CHECKOUT


def _gauges(report: dict[str, Any]) -> dict[str, float | None]:
    leaks = sum(set(suspect["evidence"]) != {"growth"} for suspect in report["suspects"])
    return {"seep_recording_running": 1, "seep_leaks": leaks,
            "seep_growing_sites": len(report["suspects"]) - leaks,
            "seep_memory_limit_seconds_left": report["memory"].get("cgroup", {}).get("seconds_left")}


def stays_quiet(reports: Sequence[dict[str, Any]]) -> bool:
    minutes = [_gauges(report) for report in reports]
    series = [{"series": name,
               "values": " ".join("_" if each[name] is None else str(each[name]) for each in minutes)}
              for name in minutes[0]]
    length = f"{len(minutes)}m"
    test = {"rule_files": [str(CHECKOUT / "docs/alerts.yml")],
            "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [
                {"expr": f'max_over_time(ALERTS{{alertstate="firing"}}[{length}])',
                 "eval_time": length, "exp_samples": []}]}]}
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(test, file)
        file.flush()
        return subprocess.run(["promtool", "test", "rules", file.name], capture_output=True).returncode == 0
