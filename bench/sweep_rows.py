"""The rows of the sweep: calls of every op in weft's registry, over types, aspect ratios and layouts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from expressions import random_input

MATRICES = {"square": [700, 700], "tall": [98_000, 5], "wide": [5, 98_000]}
IMAGES = {"photo": [1, 3, 404, 404], "image": [4, 32, 62, 62], "deep": [8, 256, 15, 16]}
SHAPES = MATRICES | IMAGES
FLOATS, INTEGERS = ["float32", "float64"], ["int64", "int32", "uint8"]
TYPES = [*FLOATS, "float16", *INTEGERS, "bool"]
# Only the type matters to an elementwise op, and the other ops differ little between similar types.
FEW = [*FLOATS, "uint8"]


@dataclass(frozen=True)
class Family:
    """Expressions, for each of some types and shapes.

    b is like a, and m is a mask. For a matrix, i and j are indices for each axis, k has some for each row, and t
    and s are like a, but transposed and with a step. For an image, v has an entry for each channel, and w, d and u
    are the filters of a plain, a depthwise and a transposed convolution.
    """

    types: Sequence[str]
    shapes: Sequence[str]
    exprs: Sequence[str]


def each(template: str, names: str) -> list[str]:
    return [template.format(name) for name in names.split()]


def on_square(types: Sequence[str], *exprs: str) -> Family:
    return Family(types, ["square"], exprs)


def on_matrices(types: Sequence[str], *exprs: str) -> Family:
    return Family(types, list(MATRICES), exprs)


def on_images(*exprs: str) -> Family:
    return Family(FLOATS[:1], list(IMAGES), exprs)


# The calls that do not follow from an op's parameters.
LISTED = [
    on_square(TYPES, "where(m, a, b)", "clip(a, 1, 100)", "add_n(a, b, a)", "isclose(a, b)", "assign(a, b[0])"),
    on_square(TYPES, *each('astype(a, "{}")', "float32 float64 int32 bool"), "full_like(a, 1)"),
    on_square(INTEGERS, "bitwise_left_shift(a, 2)", "bitwise_right_shift(a, 2)", "pow(a, 2)", "isin(a, b[0, :50])"),
    on_square(FLOATS, "pow(a, b)", "elu(a)", "leaky_relu(a)", "outer(a[0], b[0])", "trace(a)", "diagonal(a)"),
    on_square(FLOATS, "searchsorted(sort(b[0]), a)", "linear(a, b, b[0])", "dot(a, b)", "tensordot(a, b, 2)"),
    on_square(FLOATS, *each("{}(a, abs(b) / 2)", "mean_squared_error huber_loss binary_cross_entropy_with_logits")),
    on_square(FLOATS, "put(a, j, b[0])", "attention(a[None, :, :64], b[None, :, :64], b[None, :, 64:128])"),
    on_square(FLOATS[:1], "one_hot(j, 700)", "linspace(0, 1, 490000)", "arange(490000)", "eye(700)"),
    on_square(FEW, *each("{}(a)[0]", "unique_counts unique_inverse unique_all nonzero")),
    on_matrices(FEW, "a + b[0]", "a + b[:, :1]", "a + t", "a + s", "clone(t)", "clone(s)", "sum(t, axis=1)"),
    on_matrices(FEW, "take(a, i, axis=0)", "take(a, j, axis=1)", "a[m]", "take_along_axis(a, k, axis=1)"),
    on_matrices(FEW, "put_along_axis(a, k, 0, axis=1)", "tril(a)", "triu(a)", "tile(a, [1, 2])", "roll(a, 1, 1)"),
    on_matrices(FEW, *each("{}([a, b], axis=1)", "concat stack"), "stack([a, b], axis=2)", "repeat(a, 2, axis=1)"),
    on_matrices(FEW, *each("clone(flip(a, axis={}))", "0 1"), *each('pad(a, 2, mode="{}")', "constant edge reflect")),
    on_matrices(FEW, *each("{}(a)", "sum max argmax"), "top_k(a, 3)[0]", "diff(a, axis=0)", "diff(a, axis=1)"),
    on_matrices(FLOATS, "matmul(a, b[0])", "matmul(b[:, 0], a)", "vecdot(a, b)", 'einsum("ij,ij->j", a, b)'),
    on_matrices(FLOATS, "layer_norm(a, b[0], b[1])", "rms_norm(a, b[0])", "cross_entropy(a, k[:, 0])"),
    Family(FLOATS + INTEGERS[:2], ["square", "tall"], ["matrix_transpose(a[:, :100]) @ b[:, :100]"]),
    on_images("conv(a, w, padding=1)", "conv(a, w, stride=2)", "conv(a, w[:, :, :1, :1])"),
    on_images("conv(a, d, padding=1, groups=CHANNELS)", "conv_transpose(a, u, stride=2, padding=1)"),
    on_images(*each("{}(a, 2)", "max_pool avg_pool"), *each("{}(a, 3, 2, 1)", "max_pool avg_pool")),
    on_images(*each("{}(a, 3, 1, 1)", "max_pool avg_pool"), "batch_moments(a)[1]", "group_norm(a, 1, v, v)"),
    on_images("batch_norm(a, v, abs(v), v, v)", "clone(permute_dims(a, [0, 2, 3, 1]))", "mean(a, axis=(2, 3))"),
]

# These are views, or do what another op does, or draw numbers that no peer draws.
UNTIMED = set(
    """asarray broadcast_arrays broadcast_like broadcast_to expand_dims flatten flip identity matrix_transpose meshgrid
    moveaxis permute_dims reshape shape size sliding_window split squeeze stop_gradient swapaxes unstack
    copy full ones ones_like positive zeros zeros_like
    equal_strict not_equal_strict less_strict less_equal_strict greater_strict greater_equal_strict
    dropout random_integers random_normal random_permutation random_uniform""".split()  # noqa: SIM905
)
# The numerics suite times the heavy ones of these. The others are a few of the ops above, or only describe types.
COMPOSED_FAMILIES = re.compile(r"i?[hr]?fft(2|n|freq|shift)?|nan.*|segment_.*|atleast_.*|[dhv]stack")
COMPOSED = set(
    """cholesky cond cross det eig eigh eigvals eigvalsh inv lstsq matrix_norm matrix_power matrix_rank np.linalg.norm
    pinv qr slogdet solve solve_triangular svd svdvals
    angle complex conj imag real
    average bincount convolve corrcoef correlate cov digitize gradient histogram interp percentile ptp quantile
    scatter_reduce trapezoid unwrap
    allclose append array_equal blackman cbrt column_stack deg2rad diag fliplr flipud fmax fmin geomspace hamming
    hanning heaviside inner kron logspace polyval rad2deg sinc vander vdot
    __array_namespace_info__ broadcast_shapes can_cast finfo iinfo isdtype result_type""".split()  # noqa: SIM905
)


def families(usages: Sequence[str]) -> Iterator[Family]:
    """Yield the calls of all ops, given their usages. An op that this cannot call is an error."""
    yield from LISTED
    listed = {e.partition("(")[0] for family in LISTED for e in family.exprs}
    for usage in usages:
        name, _, parameters = usage.partition("(")
        if name in UNTIMED | COMPOSED or COMPOSED_FAMILIES.fullmatch(name):
            continue
        if parameters.startswith("x, axis="):
            yield on_matrices(FEW, f"{name}(a, axis=0)", f"{name}(a, axis=1)")
        elif name in listed:
            continue
        elif parameters in ("x)", "x1, x2)"):
            yield on_square(TYPES, f"{name}(a)" if parameters == "x)" else f"{name}(a, b)")
        else:
            raise ValueError(f"the sweep has no call of {usage}")


def inputs_of(dtype: str, sizes: list[int]) -> dict[str, np.ndarray]:
    """Return the inputs that a Family describes."""
    rng, (rows, cols) = np.random.default_rng(0), sizes[:2]
    own = {"a": sizes, "b": sizes}
    indices = {}
    if len(sizes) == 2:
        own |= {"t": [cols, rows], "s": [rows, 2 * cols]}
        indices = {"i": (rows, [rows]), "j": (cols, [cols]), "k": (cols, [rows, 1 + cols // 2])}
    else:
        own |= {"v": [cols], "w": [32, cols, 3, 3], "d": [cols, 1, 3, 3], "u": [cols, 16, 4, 4]}
    inputs = {name: random_input(rng, dtype, shape) for name, shape in own.items()}
    if "float" not in dtype:
        inputs["b"] += True  # It divides.
    inputs |= {name: random_input(rng, f"int64<{bound}", shape) for name, (bound, shape) in indices.items()}
    return inputs | {"m": random_input(rng, "bool", sizes)}


def spelled_out(expr: str, sizes: list[int]) -> str:
    """Return an expression with its views and its number of channels in place."""
    words = {"t": "matrix_transpose(t)", "s": "s[:, ::2]", "CHANNELS": str(sizes[1])}
    return re.sub(r"\b(t|s|CHANNELS)\b", lambda match: words[match[0]], expr)
