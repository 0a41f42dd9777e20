"""How every engine is timed, and how results are printed."""

import contextlib
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WARMUP_SECONDS = 0.2
BATCH_NS = 100_000  # Short calls are timed in batches, as `weft bench` does.


@dataclass(frozen=True)
class Settings:
    """What all the measurements of one run share."""

    work: Path
    threads: int
    seconds: float
    rounds: int
    device: str = "cpu"

    def weft(self, *args: str | Path) -> list[str]:
        """Return the command line that runs weft."""
        flags = ["--threads", str(self.threads), "--device", self.device]
        return [str(self.work / "weft"), *flags, *map(str, args)]

    def time_weft(self, *args: str | Path) -> dict[str, Any]:
        """Return the report of `weft bench`."""
        duration = f"--duration={self.seconds}s"
        report: dict[str, Any] = json.loads(run(self.weft("bench", "--json", duration, *args)).out)
        return report

    def run_peer(self, script: str, *args: str | Path, variables: Sequence[str] = ()) -> Any:
        """Run a peer in a process of its own, so that its idle threads disturb nobody."""
        return self.run_script(["env", *variables, sys.executable], script, args)

    def run_runtime(self, script: str, *args: str | Path) -> Any:
        """Run a peer in the Python that has the newest ONNX Runtime and OpenVINO."""
        return self.run_script([str(self.work / "runtimes" / "bin" / "python")], script, args)

    def run_script(self, python: Sequence[str], script: str, args: Sequence[str | Path]) -> Any:
        """Return the JSON that a script prints."""
        command = [*python, str(Path(__file__).with_name(script)), str(self.threads), str(self.seconds)]
        return json.loads(run([*command, *map(str, args)], self.threads).out)


@dataclass(frozen=True)
class Finished:
    """The output and the peak resident memory of a process."""

    out: str
    peak_bytes: int


def peak_bytes(process: int | str = "self") -> int:
    """Return the most memory that a process has had resident, or 0 if it has ended.

    getrusage would not do: it starts from the size of the parent that forked.
    """
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def run(command: Sequence[str], threads: int = 0) -> Finished:
    """Run a command, confined to a number of cores if that is given."""
    cores = sorted(os.sched_getaffinity(0))[: threads or None]
    peak = 0
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    ) as process:
        while process.returncode is None:
            peak = max(peak, peak_bytes(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                out, _ = process.communicate(timeout=0.1)
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed")
    return Finished(out, peak)


def median_ns(call: Callable[[], object], seconds: float) -> float:
    """Return the median time of a call in the steady state."""

    def sample(batch: int) -> float:
        start = time.perf_counter_ns()
        for _ in range(batch):
            call()
        return (time.perf_counter_ns() - start) / batch

    def samples(batch: int, duration: float) -> list[float]:
        end = time.perf_counter() + duration
        taken: list[float] = []
        while len(taken) < 5 or time.perf_counter() < end:
            taken.append(sample(batch))
        return taken

    call()
    batch = max(1, int(BATCH_NS / min(samples(1, WARMUP_SECONDS))))
    return statistics.median(samples(batch, seconds))


def medians(rounds: Sequence[dict[str, float]]) -> dict[str, float]:
    """Return the median of each figure over the rounds."""
    return {key: statistics.median(figures[key] for figures in rounds) for key in rounds[0]}


def geometric_mean(ratios: Iterable[float]) -> float:
    """Return the geometric mean."""
    return math.exp(statistics.fmean(map(math.log, ratios)))


def duration(ns: float) -> str:
    """Format a time with three digits."""
    if ns >= 999_500_000:
        return f"{ns / 1e9:.3g} s"
    return f"{ns / 1e6:.3g} ms" if ns >= 999_500 else f"{ns / 1e3:.3g} µs"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table whose first column is text and whose others are numbers."""
    print("| " + " | ".join(header) + " |")
    print("|---|" + "--:|" * (len(header) - 1))
    for row in rows:
        print("| " + " | ".join(row) + " |")
    print(flush=True)
