"""Linear algebra, Fourier transforms and statistics, beside NumPy and SciPy."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from expressions import REUSE_MEMORY
from timing import Settings, duration, print_table, run

RNG = np.random.default_rng(0)


def real(*sizes: int) -> np.ndarray:
    return RNG.standard_normal(sizes)


def signal(*sizes: int) -> np.ndarray:
    return np.asarray(real(*sizes) + 1j * real(*sizes))


def definite(n: int) -> np.ndarray:
    factor = real(n, n)
    return np.asarray(factor @ factor.T / n + np.eye(n))


SOLVE = ("np.linalg.solve(a, b)", "linalg.solve(a, b, assume_a='general', check_finite=False)")
CHOLESKY = ("np.linalg.cholesky(a)", "linalg.cholesky(a, lower=True, check_finite=False)")
SVD = ("abs(np.linalg.svd(a, full_matrices=False)[0])", "abs(linalg.svd(a, full_matrices=False)[0])")
EIGH = ("abs(np.linalg.eigh(a)[1])", "abs(linalg.eigh(a)[1])")
FFT = ("np.fft.fft(a)", "fft.fft(a, workers=-1)")
REAL_FFT = ("np.fft.rfft(a)", "fft.rfft(a, workers=-1)")

# Each row has the source for weft and NumPy, that for SciPy if it has its own, and the inputs a and b.
ROWS: dict[str, tuple[Sequence[str], Callable[[], list[np.ndarray]]]] = {
    "solve, 1000": (SOLVE, lambda: [real(1000, 1000), real(1000)]),
    "solve, 1000, float32": (SOLVE, lambda: [definite(1000).astype("f4"), real(1000).astype("f4")]),
    "solve, 1000 with 1000 sides": (SOLVE, lambda: [real(1000, 1000), real(1000, 1000)]),
    "solve, 100": (SOLVE, lambda: [real(100, 100), real(100)]),
    "solve, 10,000 of 4": (SOLVE, lambda: [real(10_000, 4, 4), real(10_000, 4, 1)]),
    "Cholesky, 1000": (CHOLESKY, lambda: [definite(1000)]),
    "Cholesky, 1000, float32": (CHOLESKY, lambda: [definite(1000).astype("f4")]),
    "QR, 1000": (("np.linalg.qr(a)[0]", "linalg.qr(a)[0]"), lambda: [real(1000, 1000)]),
    "least squares, 20,000 × 50": (("np.linalg.lstsq(a, b)[0]",), lambda: [real(20_000, 50), real(20_000)]),
    "SVD, 1000": (SVD, lambda: [real(1000, 1000)]),
    "SVD, 10,000 × 100": (SVD, lambda: [real(10_000, 100)]),
    "eigh, 1000": (EIGH, lambda: [definite(1000)]),
    "eigh, 10,000 of 3": (EIGH[:1], lambda: [real(10_000, 3, 3)]),
    "eigvals, 200": (("np.sort(abs(np.linalg.eigvals(a)))",), lambda: [real(200, 200)]),
    "FFT, 4096": (FFT, lambda: [signal(4096)]),
    "FFT, 44,101": (FFT, lambda: [signal(44_101)]),
    "FFT, 2²⁰": (FFT, lambda: [signal(1 << 20)]),
    "FFT, 2²⁰, complex64": (FFT, lambda: [signal(1 << 20).astype("c8")]),
    "real FFT, 4096": (REAL_FFT, lambda: [real(4096)]),
    "real FFT, 44,101": (REAL_FFT, lambda: [real(44_101)]),
    "real FFT, 2²⁰": (REAL_FFT, lambda: [real(1 << 20)]),
    "real FFT, 3000 of 400, float32": (REAL_FFT, lambda: [real(3000, 400).astype("f4")]),
    "FFT, 512 × 512": (("np.fft.fft2(a)", "fft.fft2(a, workers=-1)"), lambda: [signal(512, 512)]),
    "complex multiply, 2²⁰": (("a * b",), lambda: [signal(1 << 20), signal(1 << 20)]),
    "complex product, 512": (("a @ b",), lambda: [signal(512, 512), signal(512, 512)]),
    "quantiles, 2²⁰": (("np.quantile(a, [0.05, 0.5, 0.95])",), lambda: [real(1 << 20)]),
    "histogram, 2²⁰": (("np.histogram(a, 100)[0]",), lambda: [real(1 << 20)]),
    "covariance, 100 × 20,000": (("np.cov(a)",), lambda: [real(100, 20_000)]),
    "convolve, 2²⁰ with 101": (("np.convolve(a, b)",), lambda: [real(1 << 20), real(101)]),
}


def compare(settings: Settings, only: Sequence[str]) -> None:
    """Print the table, for the rows that match one of some patterns, or for all."""
    folder = settings.work / "numerics"
    folder.mkdir(exist_ok=True)
    rows = {name: row for name, row in ROWS.items() if not only or any(re.search(p, name) for p in only)}
    for i, (sources, inputs) in enumerate(rows.values()):
        np.savez(folder / str(i), allow_pickle=False, **dict(zip("ab", inputs(), strict=False)))
        run(settings.weft("eval", "-o", folder / f"{i}.out.npy", sources[0], folder / f"{i}.npz"))
    (folder / "sources.json").write_text(json.dumps([sources for sources, _ in rows.values()]))
    rounds: dict[tuple[int, str], list[float]] = defaultdict(list)
    for _ in range(settings.rounds):
        peers = settings.run_peer("numerics_peer.py", folder, variables=REUSE_MEMORY)
        for i, (sources, _) in enumerate(rows.values()):
            for engine, ns in zip(["NumPy", "SciPy"], peers[i], strict=False):
                rounds[i, engine].append(ns)
            for engine, flags in [("weft", []), ("weft eager", ["--eager"])]:
                report = settings.time_weft("eval", *flags, sources[0], folder / f"{i}.npz")
                rounds[i, engine].append(report["median_ns"])
    engines, table = ["NumPy", "SciPy", "weft", "weft eager"], []
    for i, name in enumerate(rows):
        times = {engine: statistics.median(rounds[i, engine]) for engine in engines if rounds[i, engine]}
        best = min(times[peer] for peer in engines[:2] if peer in times)
        cells = [duration(times[engine]) if engine in times else "" for engine in engines]
        table.append([name, *cells, *(f"{best / times[engine]:.2f}" for engine in engines[2:])])
    print_table(["workload", *engines, "best peer ÷ weft", "best peer ÷ eager"], table)
