"""Prints conformance cases with NumPy's answers, as JSON lines.

    python make_cases.py > numpy.jsonl

A case is an expression over the tensors in INPUTS. Its answer comes from evaluating
the same text with NumPy or, where NumPy spells it otherwise, a second text. Nothing
here runs weft.
"""

import ast
import json
import math
import warnings
from collections.abc import Iterable
from typing import Any

import complex_cases
import linalg_cases
import numpy as np
import statistics_cases
from tables import Array, Case, each, exact, gradients, refused, rounded, scattered

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]

# Relative and absolute tolerances, for results that are rounded more than once.
TOLERANCES = {"float16": (2e-3, 1e-3), "float32": (4e-6, 1e-6), "float64": (1e-12, 1e-13)}


def extremes(dtype: str) -> Array:
    """Return a few values of a type, with the ends of its range if it is an integer."""
    if dtype in FLOATS:
        return np.array([-1.5, 0.25, 3], dtype)
    limits = np.iinfo(dtype)
    return np.array([limits.min, 5, limits.max], dtype)


INPUTS: dict[str, Array] = {
    "x": scattered("float32", 2, 3),
    "y": scattered("float32", 3),
    "column": scattered("float32", 2, 1),
    "cube": scattered("float32", 2, 3, 2),
    "long": scattered("float32", 37),  # Longer than any vector, and no multiple of one.
    "scalar": np.array(0.75, "float32"),
    "nothing": np.zeros((0, 3), "float32"),
    "odd": np.array([np.nan, np.inf, -np.inf, -0.0, 2.5, -1.5], "float32"),
    "half": scattered("float16", 2, 3),
    "a": scattered("float64", 2, 3),
    "b": scattered("float64", 3),
    "c": scattered("float64", 3, 2),
    "unit": np.array([0.125, 0.5, 0.875]),
    "image": scattered("float32", 1, 2, 3, 4),
    "filters": scattered("float32", 2, 2, 2, 2),
    "i": np.array([[7, -7, 2], [-3, 2, 0]], "int32"),
    "j": np.array([2, -3, 5], "int32"),
    "at": np.array([2, 0, -1, 2]),
    "lines": np.array([[2, 0], [1, -1]]),
    "labels": np.array([2, 0]),
    "n": np.array(2),
    "mask": np.array([[True, False, True], [False, False, True]]),
    "flags": np.array([True, True, False]),
    "words": np.array(["pear", "fig", "", "apple", "fig"]),
    **{f"of_{dtype}": extremes(dtype) for dtype in INTEGERS + FLOATS},
    **statistics_cases.INPUTS,
    **complex_cases.INPUTS,
    **linalg_cases.INPUTS,
}


def softmax(x: Array, axis: int = -1) -> Array:
    return np.asarray(np.exp(x) / np.exp(x).sum(axis, keepdims=True))


def standardized(x: Array, axis: int | tuple[int, ...]) -> Array:
    return np.asarray((x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5))


def assign(x: Array, source: Any, at: Any = ...) -> Array:
    result = x.copy()
    result[at] = source
    return result


def added(x: Array, at: Any, source: Any) -> Array:
    """Return zeros like x, with source added at a subscript as often as that names a cell."""
    result = np.zeros_like(x)
    np.add.at(result, at, source)
    return result


def windows(x: Array, size: int, padding: int = 0) -> Array:
    """Return the square windows of a batch of images, on two new last axes."""
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    return np.lib.stride_tricks.sliding_window_view(padded, (size, size), (2, 3))


def conv2d(x: Array, filters: Array, padding: int) -> Array:
    return np.asarray(np.einsum("bchwij,ocij->bohw", windows(x, filters.shape[-1], padding), filters))


def erf(x: Array) -> Array:
    return np.asarray(np.vectorize(math.erf)(x), x.dtype)


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def split_mix(seed: int, count: int) -> Array:
    """Return the first outputs of the generator SplitMix64."""
    z: Array = np.uint64(seed) + np.arange(1, count + 1, dtype="uint64") * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> 31))


HELPERS = [softmax, standardized, assign, added, windows, conv2d, erf, sigmoid, split_mix]
NAMES: dict[str, Any] = {
    **{name: getattr(np, name) for name in np.__all__},
    **{helper.__name__: helper for helper in HELPERS},
    **statistics_cases.HELPERS,
    **complex_cases.HELPERS,
    "np": np,
    **INPUTS,
}


def arithmetic() -> Iterable[Case]:
    yield from exact(each("+ - * // %", "x $ y; i $ j"))
    yield from exact(each("maximum minimum copysign fmod nextafter", "$(x, column)"))
    yield from exact(each("negative abs sign square floor ceil trunc round reciprocal", "$(odd)"))
    yield from exact("""
        maximum(odd, 0); minimum(1, odd); fmod(i, j); i ** 2; abs(i); sign(i); 1 - x; 2 / x; clip(x, -0.5, y)
        x / y; i / j => float32(i / j); positive(x)
        long * long - long; trunc_divide(i, j) => int32(i / j); squared_difference(x, y) => (x - y) ** 2
        add_n(x, y, column) => x + y + column; divide_no_nan(a, [0, 2, 0]) => a * [0, 0.5, 0]
    """)


def transcendental() -> Iterable[Case]:
    everywhere = "exp exp2 expm1 sin cos tan atan sinh cosh tanh asinh erf sigmoid"
    yield from rounded(each(everywhere, "$(y * 3); $(b * 3)"))
    yield from rounded(each("sqrt log log2 log10 log1p asin acos atanh", "$(unit); $(astype(unit, float32))"))
    yield from rounded(each("exp log tanh sqrt", "$(odd); $(half)"))
    yield from rounded(each("atan2 hypot logaddexp", "$(x, y)"))
    yield from rounded("""
        acosh(unit + 1); unit ** a; 2 ** x; exp(long); sin(b * 1e6); rsqrt(unit) => unit ** -0.5
        erfc(b) => 1 - erf(b); softplus(b) => log1p(exp(b)); xlogy(b, unit) => b * log(unit)
    """)


def logic() -> Iterable[Case]:
    yield from exact(each("== != < <= > >=", "odd $ 2.5; i $ j"))
    yield from exact(each("& | ^", "i $ j; mask $ flags"))
    yield from exact(each("logical_and logical_or logical_xor", "$(i, flags)"))
    yield from exact(each("isnan isinf isfinite signbit logical_not", "$(odd[1:]); $(of_int8)"))
    yield from exact("""
        ~i; ~mask; i << 3; i >> 1; isnan(odd); where(mask, x, y); where(odd > 0, odd, 0); words < 'fig'
        isclose(x, y, atol=0.6); of_uint64 > of_int64; less_strict(x, -x) => x < -x
    """)


def types() -> Iterable[Case]:
    yield from exact(each(INTEGERS + FLOATS, "of_$ * of_$ + 1; astype(abs(x) * 50, $)"))
    yield from exact(each(INTEGERS, "astype(of_$, float32); sum(of_$)"))
    yield from exact("""
        of_int8 + of_uint8; of_int16 - of_uint32; of_uint8 + of_uint16; of_int64 + of_uint64; half + x; x * a
        mask + flags; mask * i; mask + 2; astype(of_int32, int8); astype(odd, bool); astype(mask, float16)
        astype(a / 3, float16); i * x => float32(i) * x; half + i => half + float16(i); i * 0.5 => float32(i) / 2
        astype(astype(a, bfloat16) * 2, float32) => float32(a * 2)
        astype(astype(x + 300, bfloat16), float32) => round(x / 2) * 2 + 300
        astype(odd, int8) => int8(clip(nan_to_num(odd), -128, 127))
    """)


def broadcasting() -> Iterable[Case]:
    yield from exact("""
        column + y; y - column; scalar * x; scalar + scalar; cube * y[:, None]; cube[:, :1] - cube[:1]; nothing + y
        nothing[:, :1] * y; x.T + column.T; x[::-1, ::-1] * x; y[:, None, None] + column * y; long[:, None] > y
        where(flags, column, scalar); broadcast_to(column, (2, 2, 3)); broadcast_arrays(column, y)[1]
        broadcast_like(y, x) => broadcast_to(y, x.shape); meshgrid(y, y[:2])[0]
    """)


def reductions() -> Iterable[Case]:
    yield from exact(each("sum max min argmax argmin", "$(x); $(cube, axis=1); $(odd)"))
    yield from exact(each("all any count_nonzero", "$(i, axis=1)"))
    yield from rounded(each("prod mean var std median", "$(long); $(cube, axis=(0, 2), keepdims=True)"))
    yield from exact("""
        sum(nothing, axis=0); prod(nothing, axis=0); sum(mask); prod(j); max(i, axis=0); sum(half, axis=1); sum(x.T, 0)
        cumulative_sum(x, axis=1); cumulative_sum(j, include_initial=True); cumulative_prod(i, axis=0); diff(long, n=2)
    """)
    yield from rounded("""
        var(a, axis=1, ddof=1); mean(i) => float32(mean(i)); softmax(x); softmax(a, 0)
        log_softmax(a) => log(softmax(a)); logsumexp(a, axis=0) => log(exp(a).sum(0))
        vector_norm(a, axis=1) => linalg.norm(a, axis=1); vector_norm(b, ord=1) => linalg.norm(b, 1)
    """)


def ordering() -> Iterable[Case]:
    yield from exact("""
        sort(long); sort(odd); sort(x, axis=0); sort(words); argsort(i, stable=True); argsort(odd)
        sort(x, descending=True) => -sort(-x); top_k(long, 3)[0] => -sort(-long)[:3]
        top_k(x, 2)[1] => argsort(-x)[:, :2]; unique(i); unique(words)
        unique_counts(i)[1] => unique(i, return_counts=True)[1]
        unique_inverse(at)[1] => unique(at, return_inverse=True)[1]
        unique_all(at)[1] => unique(at, return_index=True)[1]
        searchsorted(sort(y), x); searchsorted(sort(j), i, side='right'); isin(i, j)
        nonzero(mask)[1]; argwhere(i); flatnonzero(x > 0)
    """)


def arranging() -> Iterable[Case]:
    yield from exact("""
        cube.reshape(3, -1); x.T.reshape(-1); x.reshape(x.shape[1], x.shape[0]); cube.T; cube.mT; ravel(cube[:, ::2])
        transpose(cube, (1, 0, 2)); moveaxis(cube, 0, -1); swapaxes(cube, 0, 1); expand_dims(x, (0, 2))
        flip(cube, 1); flip(x); concat([x, column], axis=1); concat([nothing, x]); concat([x, a])
        stack([y, -y], axis=1); flatten(cube, 1) => cube.reshape(2, 6); clone(x.T) => x.T; asarray(i, float64)
        split(long, [3, 7])[1]; split(cube, 3, axis=1)[2]; unstack(x)[1]; tile(column, (2, 3)); repeat(x, 2, axis=0)
        repeat(y, abs(j)); roll(x, 1); roll(x, -1, axis=1); tril(x); triu(cube, 1); concat([words, words[:1]])
        squeeze(column); diagonal(cube) => linalg.diagonal(cube); trace(x); pad(x, ((1, 0), (0, 2)))
        sliding_window(y, 2) => lib.stride_tricks.sliding_window_view(y, 2)
    """)
    yield from exact(each("edge reflect symmetric wrap", "pad(y, (4, 2), mode='$')"))


def indexing() -> Iterable[Case]:
    yield from exact("""
        x[1]; x[-1, -2]; x[:, 1:]; long[30:100:3]; long[5::-2]; cube[..., 0]; x[None, :, None]; x[2:]; words[at]
        x[mask]; cube[mask]; x[:, flags]; x[:, at]; x[[1, 0], [2, -1]]; cube[labels - 1, :, 0]; cube[:, lines]
        long[:n]; long[-n:]; long[n * 4:n:-n]; x[n - 1, :n]; x[[1, 0], n - 1:]; cube[0, :n, [1, 0]]
        take(x, at); take(x, lines, axis=1); take_along_axis(x, lines, axis=1)
        assign(x, y); assign(x, 0, s_[:, ::2]); assign(x, -1, mask); assign(x, column, s_[:, [0, 2]])
        assign(y, [1, 2, 3, 4], at); assign(x, column, s_[:, n:])
        assign(cube, y[:2], s_[-1, n]); assign(cube, 9, s_[1, :n, [0]])
        put(x, labels, column, axis=1) => assign(x, column, s_[:, labels])
        put_along_axis(x, lines, 0, axis=1) => assign(x, 0, s_[[[0], [1]], lines])
    """)


def creation() -> Iterable[Case]:
    yield from exact("""
        zeros((2, 1)); ones(2, int8); full((2, 2), 1.5); zeros_like(i); ones_like(half); full_like(x, 7); eye(2, 3, 1)
        arange(5); arange(9, 0, -4); arange(0, 1, 0.25); arange(n); linspace(0, 1, 5); linspace(0, 1, 4, endpoint=False)
        one_hot(labels, 3) => eye(3, dtype=float32)[labels]; shape(cube) => int64(cube.shape)
        size(cube, 1) => int64(3); random_integers(7, 0, 1000, 4) => int64(split_mix(7, 4) % 1000)
        random_uniform(7, 3) => (split_mix(7, 3) >> 11) / 2 ** 53
    """)


def products() -> Iterable[Case]:
    yield from exact("""
        x @ x.T; x @ y; y @ y; y @ cube; x @ cube; cube.mT @ cube; i @ j; a @ c; half @ half.T; nothing.T @ nothing
        mask @ flags; dot(x, y); outer(y, column); vecdot(x, y); tensordot(x, cube, 2); long @ long
        einsum('ij,kjl->il', x, cube); einsum('iji->j', cube); einsum('...j,j', x, y)
    """)


def layers() -> Iterable[Case]:
    yield from exact("""
        relu(odd) => maximum(odd, 0); leaky_relu(x, 0.25) => where(x > 0, x, x / 4)
        linear(x, x, y[:2]) => x @ x.T + y[:2]
        conv(image, filters) => conv2d(image, filters, 0)
        conv(image, filters, stride=2, padding=1) => conv2d(image, filters, 1)[..., ::2, ::2]
        conv(image, filters[:, :1], groups=2) => einsum('bchwij,cij->bchw', windows(image, 2), filters[:, 0])
        conv_transpose(image, filters) => conv2d(image, flip(filters, (2, 3)).swapaxes(0, 1), 1)
        max_pool(image, 2, stride=1) => windows(image, 2).max((4, 5))
        avg_pool(image, 2) => windows(image, 2).mean((4, 5))[..., ::2, ::2]
    """)
    yield from rounded("""
        gelu(b) => b * (1 + erf(b / sqrt(2))) / 2; silu(b) => b * sigmoid(b); elu(b) => where(b > 0, b, expm1(b))
        gelu_tanh(b) => b * (1 + tanh(sqrt(2 / pi) * (b + 0.044715 * b ** 3))) / 2; mish(b) => b * tanh(log1p(exp(b)))
        hard_sigmoid(b * 3) => clip(b / 2 + 0.5, 0, 1); hard_swish(b) => b * clip(b / 6 + 0.5, 0, 1)
        layer_norm(x, y, y) => standardized(x, -1) * y + y; group_norm(image, 2) => standardized(image, (2, 3))
        rms_norm(x) => x / sqrt(mean(x * x, -1, keepdims=True) + 1e-5); batch_moments(image)[1] => image.var((0, 2, 3))
        batch_norm(a, b, unit) => (a - b) / sqrt(unit + 1e-5)
        attention(a, c.T, a) => softmax(a @ c / sqrt(3)) @ a
        attention(c, c, c, causal=True) => softmax(where(tri(3), c @ c.T / sqrt(2), -inf)) @ c
        mean_squared_error(a, -a) => mean(4 * a * a)
        huber_loss(a, 0 * a) => mean(where(abs(a) < 1, a * a / 2, abs(a) - 0.5))
        cross_entropy(a, labels) => -mean(log(softmax(a))[[0, 1], labels])
        binary_cross_entropy_with_logits(b, unit) => -mean(unit * log(sigmoid(b)) + (1 - unit) * log(sigmoid(-b)))
    """)


def derivatives() -> Iterable[Case]:
    yield from gradients(
        "b",
        """
        a + b => full(3, 2.0); a - b => full(3, -2.0); a * b => a.sum(0); a / b => -a.sum(0) / b ** 2
        b ** 3 => 3 * b ** 2; unit ** b => unit ** b * log(unit); abs(b) => sign(b); floor(b) => zeros(3)
        exp(b) => exp(b); sin(b) => cos(b); cos(b) => -sin(b); tan(b) => cos(b) ** -2; tanh(b) => cosh(b) ** -2
        atan(b) => 1 / (1 + b * b); asinh(b) => 1 / hypot(b, 1); erf(b) => 2 / sqrt(pi) * exp(-b * b)
        sigmoid(b) => sigmoid(b) * sigmoid(-b); softplus(b) => sigmoid(b); relu(b) => float64(b > 0)
        atan2(b, unit) => unit / (b * b + unit * unit); hypot(b, unit) => b / hypot(b, unit)
        maximum(a, b) => (b > a).sum(0) + (b == a).sum(0) / 2; where(mask, a, b) => float64((~mask).sum(0))
        clip(b, -1, 1) => float64(abs(b) <= 1); b * stop_gradient(b) => b; prod(b) => prod(b) / b
        cumulative_sum(b) * unit => cumsum(unit[::-1])[::-1]; cumulative_prod(b) => cumsum(cumprod(b)[::-1])[::-1] / b
        sort(b) * unit => unit[argsort(argsort(b))]; b[at] => added(b, at, 1); tile(b, 2) => full(3, 2.0)
        roll(b, 1) * unit => roll(unit, -1); pad(b, 2, mode='edge') => array([3.0, 1, 3])
        assign(a, b, 1) * a => a[1]; a @ b => a.sum(0); outer(b, unit) => full(3, unit.sum())
        vector_norm(b) => b / linalg.norm(b); layer_norm(a, b) => standardized(a, -1).sum(0)
        """,
    )
    yield from gradients(
        "unit",
        """
        log(unit) => 1 / unit; sqrt(unit) => 0.5 / sqrt(unit); asin(unit) => 1 / sqrt(1 - unit ** 2)
        atanh(unit) => 1 / (1 - unit ** 2); log1p(unit) => 1 / (1 + unit); unit ** b => b * unit ** (b - 1)
        """,
    )
    yield from gradients(
        "a",
        """
        mean(a, axis=1) => full((2, 3), 1 / 3); max(a, axis=1) => float64(a == a.max(1, keepdims=True))
        var(a) => (a - a.mean()) / 3; std(a) => (a - a.mean()) / 6 / a.std(); logsumexp(a, axis=1) => softmax(a)
        softmax(a) * b => softmax(a) * (b - (softmax(a) @ b)[:, None]); a @ c => ones((2, 2)) @ c.T
        a.T * c => c.T; a.reshape(3, 2) * c => c.reshape(2, 3); a[:, ::-2] => added(a, s_[:, ::2], 1)
        a[:, :n] ** 2 => 2 * a * (arange(3) < n); a[mask] => float64(mask); assign(a, 0, mask) => float64(~mask)
        concat([a, a * a]) => 1 + 2 * a; einsum('ij,ji', a, c) => c.T
        cross_entropy(a, labels) => (softmax(a) - eye(3)[labels]) / 2
        """,
    )
    yield from gradients("column", "column * y => full((2, 1), y.sum())")
    yield from gradients("half", "half * x => float16(x)")
    yield from gradients("filters", "conv(image, filters) => stack([windows(image, 2).sum((0, 2, 3))] * 2)")
    yield from gradients("image", "max_pool(image, [3, 4]) => float32(image == image.max((2, 3), keepdims=True))")


def errors() -> Iterable[Case]:
    yield from refused("""
        x + column.T; nothing + x; x @ x; x.reshape(4, -1); sum(x, axis=2); max(nothing, axis=0); x[2]; x[0, 0, 0]
        y[at + 1]; x[flags]; y[::0]; y[::n - 2]; y[y]; concat([x, y]); broadcast_to(x, (3,)); squeeze(x, 0)
        transpose(x, (0, 0)); mask - flags; x & y; words * x; assign(y, x)
    """)


FAMILIES = [
    arithmetic,
    transcendental,
    logic,
    types,
    broadcasting,
    reductions,
    ordering,
    arranging,
    indexing,
    creation,
    products,
    layers,
    derivatives,
    errors,
    *statistics_cases.FAMILIES,
    *complex_cases.FAMILIES,
    *linalg_cases.FAMILIES,
]


def encode(tensor: Array) -> dict[str, Any]:
    """Return a tensor in weft's JSON form, with each float in the fewest digits that identify it."""
    data = tensor.ravel().tolist()
    if tensor.dtype.kind == "f":
        data = [float(str(v)) if np.isfinite(v) else str(v) for v in tensor.ravel()]
    dtype = "string" if tensor.dtype.kind == "U" else tensor.dtype.name
    return {"dtype": dtype, "shape": tensor.shape, "data": data}


def evaluate(source: str) -> Array:
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(eval(source, dict(NAMES)))


def outcome(case: Case) -> dict[str, Any]:
    """Return the fields that say what a case must give."""
    if case.refused:
        try:
            evaluate(case.expr)
        except (IndexError, TypeError, ValueError, ZeroDivisionError):
            return {"error": True}
        raise AssertionError(f"NumPy accepts {case.expr}")
    want = evaluate(case.numpy)
    fields: dict[str, Any] = {"wrt": case.wrt} if case.wrt else {}
    fields["want"] = encode(want)
    if not case.exact:
        fields["rtol"], fields["atol"] = TOLERANCES[want.dtype.name]
    return fields


def main() -> None:
    for family in FAMILIES:
        for number, case in enumerate(family(), 1):
            used = {node.id for node in ast.walk(ast.parse(case.expr)) if isinstance(node, ast.Name)}
            inputs = {name: encode(tensor) for name, tensor in INPUTS.items() if name in used}
            fields = {"id": f"{family.__name__}/{number}", "expr": case.expr, "inputs": inputs, **outcome(case)}
            print(json.dumps(fields, separators=(",", ":")))


if __name__ == "__main__":
    main()
