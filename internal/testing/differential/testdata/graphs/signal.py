"""Recipes for Fourier transforms and their windows."""

from .builder import FLOAT32, Graph
from .recipe import FILLED, FINITE, ROUNDS, recipe
from .value import require

# ONNX Runtime's transforms of most lengths take three others, and lose as much as a sum of so many terms.
TERMS = 4096


@recipe("DFT", ROUNDS | FILLED | FINITE)
def transform(g: Graph, op: str) -> None:
    rank, parts = g.between(2, 3), g.between(1, 2)
    x = g.fresh(FLOAT32, [*(g.pick(g.length, g.size(g.between(1, 17))) for _ in range(rank)), parts], constant=0)
    inverse = g.maybe(0, 1)
    onesided = g.maybe(0, 1) if parts == 1 and not inverse else None
    axis = g.between(1, rank - 1)
    length = g.maybe(max(x.shape[axis]) + g.between(0, 7))  # ONNX Runtime does not always cut a longer signal.
    # Its error grows with the length, and is 2e-4 at 61. Go's tests check long ones against sums in float64.
    require((length or max(x.shape[axis])) <= 32)
    g.add(op, x, dft_length=length, axis=axis, inverse=inverse, onesided=onesided, terms=TERMS)


@recipe("STFT", ROUNDS | FILLED | FINITE, 0.5)
def short_time(g: Graph, op: str) -> None:
    frame = g.pick(4, 8, 12, 16)
    x = g.fresh(FLOAT32, [g.between(1, 2), tuple(frame + 3 * n for n in g.length), 1], constant=0)
    taper = g.maybe(g.fresh(FLOAT32, [frame], (0, 1)))
    g.add(op, x, g.given(g.between(1, 6)), taper, g.given(frame), onesided=g.maybe(0, 1), terms=TERMS)


@recipe("BlackmanWindow HammingWindow HannWindow", ROUNDS, 0.2)
def cosine_window(g: Graph, op: str) -> None:
    g.add(op, size=g.between(2, 40), periodic=g.maybe(0, 1))


@recipe("MelWeightMatrix", ROUNDS, 0.2)
def mel(g: Graph, op: str) -> None:
    counts = g.between(2, 12), g.pick(16, 64, 400), g.pick(8000, 16000)
    g.add(op, *map(g.given, counts), g.given(g.pick(0, 20), FLOAT32), g.given(g.pick(3000, 3900), FLOAT32))
