"""Single ops over several types, aspect ratios and layouts, beside NumPy and PyTorch, to find slow corners."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from expressions import REUSE_MEMORY, random_input
from timing import Settings, duration, geometric_mean, print_table, run

SHAPES = {"square": [700, 700], "tall": [98_000, 5], "wide": [5, 98_000]}
FLOATS, INTEGERS = ["float32", "float64", "float16"], ["int64", "int32", "uint8"]
NUMBERS = FLOATS + INTEGERS
# Only the type matters to an elementwise op, and the other ops differ little between similar types.
FEW = ["float32", "float64", "uint8"]
PEERS = ["NumPy", "PyTorch"]
SLOW = 0.85


def each(template: str, names: str) -> list[str]:
    return [template.format(name) for name in names.split()]


FUNCTIONS = "acos asin asinh atan atanh cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh sqrt tan tanh"
FOLDS = "sum prod mean std max min argmax any count_nonzero cumsum cumprod sort argsort median diff"

# Each has types, shapes and expressions. b is like a, m is a mask, i and j are indices for each
# axis, and k has some for each row. The arrays t and s are like a, but transposed and with a step.
FAMILIES: list[tuple[Sequence[str], Sequence[str], list[str]]] = [
    (FLOATS[:2], ["square"], each("{}(a)", FUNCTIONS) + each("{}(a, b)", "atan2 hypot logaddexp pow fmod nextafter")),
    (FLOATS, ["square"], each("{}(a)", "ceil round isnan isfinite sign reciprocal") + ["a / b", "isclose(a, b)"]),
    (NUMBERS, ["square"], each("a {} b", "+ * < == // %") + ["abs(a)", "maximum(a, b)", "where(m, a, b)"]),
    (NUMBERS, ["square"], ["clip(a, 1, 100)", *each('astype(a, "{}")', "float32 float64 int32 bool")]),
    (INTEGERS, ["square"], ["a & b", "~a", "a >> 2", "a ** 2", "unique(a)", "isin(a, b[0, :50])"]),
    (
        ["bool"],
        ["square"],
        ["a & b", "~a", "a == b", "sum(a)", "count_nonzero(a, axis=0)", "argwhere(a)", "cumsum(a, axis=1)"],
    ),
    (FEW, list(SHAPES), each("{}(a, axis=0)", FOLDS) + each("{}(a, axis=1)", FOLDS) + each("{}(a)", "sum max argmax")),
    (FEW, list(SHAPES), ["a + b[0]", "a + b[:, :1]", "a + t", "a + s", "clone(t)", "clone(s)", "sum(t, axis=1)"]),
    (FEW, list(SHAPES), ["a[i]", "a[:, j]", "a[m]", "take_along_axis(a, k, axis=1)", "tril(a)", "tile(a, [1, 2])"]),
    (FEW, list(SHAPES), each("{}([a, b], axis=1)", "concat stack") + ["stack([a, b], axis=2)", "roll(a, 1, 1)"]),
    (FEW, list(SHAPES), each("clone(flip(a, axis={}))", "0 1")),
    (FEW, list(SHAPES), ["repeat(a, 2, axis=1)", *each('pad(a, 2, mode="{}")', "constant edge reflect")]),
    (FLOATS[:2], list(SHAPES), ["a @ b[0]", "b[:, 0] @ a", "softmax(a, axis=0)", "softmax(a, axis=1)"]),
    (FLOATS[:2] + INTEGERS[:2], ["square", "tall"], ["matrix_transpose(a[:, :100]) @ b[:, :100]"]),
]
VIEWS = {"t": "matrix_transpose(t)", "s": "s[:, ::2]"}


@dataclass(frozen=True)
class Row:
    """An expression on inputs of one type and shape."""

    label: str
    expr: str
    file: str


def save_inputs(file: str, dtype: str, sizes: list[int]) -> None:
    rng, (rows, cols) = np.random.default_rng(0), sizes
    inputs = {
        name: random_input(rng, dtype, shape)
        for name, shape in {"a": sizes, "b": sizes, "t": [cols, rows], "s": [rows, 2 * cols]}.items()
    }
    if dtype in INTEGERS:
        inputs["b"] += 1  # It divides.
    inputs |= {"m": random_input(rng, "bool", sizes), "k": random_input(rng, f"int64<{cols}", [rows, 1 + cols // 2])}
    inputs |= {"i": random_input(rng, f"int64<{rows}", [rows]), "j": random_input(rng, f"int64<{cols}", [cols])}
    np.savez(file, allow_pickle=False, **inputs)


def all_rows(settings: Settings) -> Iterator[Row]:
    """Write the inputs for each type and shape, and yield their rows."""
    folder = settings.work / "sweep-inputs"
    folder.mkdir(exist_ok=True)
    for dtype in [*NUMBERS, "bool"]:
        for shape, sizes in SHAPES.items():
            file = str(folder / f"{dtype}-{shape}.npz")
            exprs = [e for types, shapes, some in FAMILIES if dtype in types and shape in shapes for e in some]
            if exprs:
                save_inputs(file, dtype, sizes)
            for e in exprs:
                yield Row(f"`{e}`, {dtype}, {shape}", re.sub(r"\b[ts]\b", lambda m: VIEWS[m[0]], e), file)


def compare(settings: Settings, only: Sequence[str]) -> None:
    """Print the rows that are slow, or those whose labels match one of some patterns, and the mean of all."""
    rows = [row for row in all_rows(settings) if not only or any(re.search(p, row.label) for p in only)]
    listing, seconds = settings.work / "sweep.json", str(settings.seconds / 20)
    listing.write_text(json.dumps([asdict(row) for row in rows]))
    ours = json.loads(run([str(settings.work / "ops"), seconds, str(listing)], settings.threads).out)
    theirs = [settings.run_peer("sweep_peer.py", peer, seconds, listing, variables=REUSE_MEMORY) for peer in PEERS]
    compiled, eager, table = [], [], []
    for row, weft, *peers in zip(rows, ours, *theirs, strict=True):
        if not any(peer and math.isclose(peer["digest"], weft["digest"], rel_tol=1e-3) for peer in peers):
            raise ValueError(f"{row.label}: weft gives {weft}, and the peers {peers}")
        compiled.append(min(peer["ns"] for peer in peers if peer) / weft["ns"])
        eager.append(peers[0]["ns"] / weft["eager_ns"])
        if only or compiled[-1] < SLOW:
            times = [duration(side["ns"]) if side else "" for side in [*peers, weft]] + [duration(weft["eager_ns"])]
            table.append([row.label, *times, f"{compiled[-1]:.2f}", f"{eager[-1]:.2f}"])
    means = [f"**{geometric_mean(ratios):.2f}**" for ratios in (compiled, eager)]
    header = ["op", *PEERS, "weft", "weft eager", "best peer ÷ weft", "NumPy ÷ eager"]
    table.sort(key=lambda cells: float(cells[-2]))
    print_table(header, [*table, [f"geometric mean of all {len(rows)}", *[""] * (len(PEERS) + 2), *means]])
