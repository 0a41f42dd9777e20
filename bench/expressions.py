"""The expression workloads, beside NumPy, PyTorch, torch.compile and jax.jit."""

import json
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from chart import write_chart
from timing import Settings, duration, geometric_mean, print_table, run

Times = dict[str, dict[str, float]]  # By engine, then by workload.
Workload = dict[str, Any]

# These let the peers reuse large blocks, where glibc would map fresh pages for each result.
REUSE_MEMORY = ["MALLOC_ARENA_MAX=1", "MALLOC_MMAP_MAX_=0", f"MALLOC_TRIM_THRESHOLD_={1 << 34}"]

PRODUCT: Workload = {
    "name": "matmul-1024",
    "expr": "matmul(a, b)",
    "inputs": {"a": ["float32", 1024, 1024], "b": ["float32", 1024, 1024]},
}

COPY: Workload = {
    "name": "copy",
    "expr": "assign(z, a)",
    "inputs": {"z": ["float32", 2048, 2048], "a": ["float32", 2048, 2048]},
    "grow": {"z": 0, "a": 0},
}


def load(suite: str, only: Sequence[str]) -> list[Workload]:
    """Return the workloads of a suite that have the given names, or all."""
    workloads = json.loads(Path(__file__).with_name(f"{suite}.json").read_text())
    return [w for w in workloads if not only or w["name"] in only]


def random_input(rng: np.random.Generator, dtype: str, sizes: list[int]) -> np.ndarray:
    """Return an array of a type, which may end in a bound for integers, as in int64<30."""
    if dtype == "bool":
        return np.asarray(rng.random(sizes) < 0.8)
    dtype, _, bound = dtype.partition("<")
    values = rng.uniform(-1.5, 1.5, sizes) if "float" in dtype else rng.integers(0, int(bound or 200), sizes)
    return np.asarray(values).astype(dtype)


def prepare(settings: Settings, workloads: list[Workload], scale: int) -> Path:
    """Write each workload's inputs, and weft's answer, into a folder."""
    folder = settings.work / "expressions"
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    for w in workloads:
        inputs: dict[str, Any] = {}
        for name, (dtype, *sizes) in w["inputs"].items():
            if name in w.get("grow", ()):
                sizes[w["grow"][name]] *= scale
            inputs[name] = random_input(rng, dtype, sizes)
        stem = folder / w["name"]
        np.savez(stem, **inputs)
        run(settings.weft("eval", "-o", f"{stem}.out.npy", "--", w["expr"], f"{stem}.npz"))
    (folder / "workloads.json").write_text(json.dumps({w["name"]: w["expr"] for w in workloads}))
    return folder


def measure(settings: Settings, workloads: list[Workload], peers: Sequence[str], scale: int) -> Times:
    """Time all engines in turn, several times over, and keep the median round."""
    folder = prepare(settings, workloads, scale)
    rounds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(settings.rounds):
        for w in workloads:
            args = ["--", w["expr"], folder / f"{w['name']}.npz"]
            report = settings.time_weft("eval", *args)
            rounds["weft"][w["name"]].append(report["median_ns"])
            rounds["compiling"][w["name"]].append(report["compile_ns"])
            rounds["weft eager"][w["name"]].append(settings.time_weft("eval", "--eager", *args)["median_ns"])
        for peer in peers:
            times = settings.run_peer("expression_peer.py", peer, settings.device, folder, variables=REUSE_MEMORY)
            for name, ns in times.items():
                rounds[peer][name].append(ns)
    return {engine: {name: statistics.median(ns) for name, ns in by.items()} for engine, by in rounds.items()}


def compare(
    settings: Settings, workloads: list[Workload], peers: Sequence[str], scale: int, chart: Path | None
) -> None:
    """Print the table. The eager ratio is against the first peer."""
    times = measure(settings, workloads, peers, scale)
    compiled = {name: min(times[p][name] for p in peers) / ns for name, ns in times["weft"].items()}
    eager = {name: times[peers[0]][name] / ns for name, ns in times["weft eager"].items()}
    engines = [*peers, "weft", "weft eager"]
    rows = [
        [name, *(duration(times[e][name]) for e in engines), f"{compiled[name]:.2f}", f"{eager[name]:.2f}"]
        for name in compiled
    ]
    means = [f"**{geometric_mean(ratios.values()):.2f}**" for ratios in (compiled, eager)]
    header = ["workload", *engines, "best peer ÷ weft", f"{peers[0]} ÷ eager"]
    print_table(header, [*rows, ["geometric mean", *[""] * len(engines), *means]])
    print(f"The longest compilation took {duration(max(times['compiling'].values()))}.\n")
    if chart:
        write_chart(chart, "Speed of compiled weft, as a multiple of the fastest peer on each workload", compiled)


def bandwidth(settings: Settings, workloads: list[Workload], scale: int) -> None:
    """Print each workload's bytes per second, in and out, as a share of those of PyTorch's copy."""
    times = measure(settings, [COPY, *workloads], ["PyTorch"], scale)

    def rate(engine: str, w: Workload) -> float:
        stem = settings.work / "expressions" / w["name"]
        # assign only takes the shape of its destination, which the workloads call z.
        read: int = sum(x.nbytes for name, x in np.load(f"{stem}.npz").items() if name != "z")
        return (read + Path(f"{stem}.out.npy").stat().st_size) / times[engine][w["name"]]

    copy = rate("PyTorch", COPY)
    rows = [[w["name"], f"{rate('weft', w):.0f}", f"{rate('weft', w) / copy:.0%}"] for w in workloads]
    print_table(["workload", "GB/s", f"of a copy's {copy:.0f} GB/s"], rows)


def growth(settings: Settings, workloads: list[Workload], scale: int) -> None:
    """Print how time and peak memory grow with the size."""
    figures = []
    for factor in (1, scale):
        folder = prepare(settings, workloads, factor)
        commands = [
            settings.weft("bench", "eval", "--json", "--", w["expr"], folder / f"{w['name']}.npz") for w in workloads
        ]
        figures.append([(json.loads(done.out)["median_ns"], done.peak_bytes) for done in map(run, commands)])
    rows = [
        [w["name"], duration(a[0]), duration(b[0]), f"{b[0] / a[0]:.1f}", f"{a[1] >> 20} MiB", f"{b[1] >> 20} MiB"]
        for w, a, b in zip(workloads, *figures, strict=True)
    ]
    print_table(["workload", "time", f"at {scale}×", "ratio", "peak memory", f"at {scale}×"], rows)
