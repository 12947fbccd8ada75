"""Installs and builds what the services need."""
import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
PROGRAMS = CHECKOUT / "tests/soak/programs"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seep"

Command = Sequence[str | Path]


def execute(command: Command, folder: Path | None = None, text: str = "") -> str:
    """Runs a step of a set-up with `text` as its input, and returns what it printed."""
    result = subprocess.run(command, cwd=folder, input=text, text=True, capture_output=True)
    if result.returncode != 0:
        words = " ".join(map(str, command))
        raise RuntimeError(f"{words} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def call_setup(function: str, *arguments: str) -> None:
    script = 'set -e; source tests/setup.sh; "$@"'
    subprocess.run(["bash", "-c", script, "setup", function, *arguments], cwd=CHECKOUT, check=True)


def spark_jars(*patterns: str) -> list[Path]:
    """Debian has neither rocksdbjni nor Netty 4.2, but Spark brings both."""
    call_setup("fetch_spark")
    return [jar for pattern in patterns for jar in CACHE.glob(f"pyspark/**/jars/{pattern}.jar")]


def jdk() -> Path:
    if not shutil.which("javac"):
        call_setup("install_packages", "default-jdk-headless")
    return Path(shutil.which("javac") or "javac").resolve().parents[1]


def class_path(entries: Iterable[Path]) -> str:
    return ":".join(map(str, entries))


def compile_java(sources: Iterable[Path], jars: Iterable[Path], output: Path) -> None:
    execute([jdk() / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-g", "-proc:none",
             "-cp", class_path(jars), "-d", output, *sources])
