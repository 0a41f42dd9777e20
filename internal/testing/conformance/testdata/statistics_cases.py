"""Cases for the statistics, and for the functions that come with them. make_cases.py has the other inputs."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from tables import Array, Case, each, exact, gradients, refused, rounded

INPUTS: dict[str, Array] = {
    "gaps": np.array([[1.5, np.nan, -2, 0.25], [np.nan] * 4, [3, np.nan, np.nan, np.nan], [-1, 4, 2.5, 0.5]]),
    "holes": np.array([1.5, np.nan, -2, 0.25]),
    "eight": np.array([3.5, -1, 0.25, 8, 2, -4, 5, 1]),
    "knots": np.array([-1, 0, 0.5, 2]),
    "tenths": np.arange(21) / 10,  # Some lie on the edges of twenty bins, and some just beside.
    "ids": np.array([3, 0, 3, 1, 0, 3, 5, 1]),
}


def folded(fold: np.ufunc, x: Array, at: Any, values: Any) -> Array:
    result = np.array(x)
    fold.at(result, at, values)
    return result


def slopes(f: Callable[[Array], Array], x: Array) -> Array:
    """Return the gradient of sum(f(x)), for an f that is linear or quadratic within a sixteenth of x."""
    steps = np.eye(x.size).reshape(x.size, *x.shape) / 16
    return np.reshape([np.nansum(f(x + step) - f(x - step)) * 8 for step in steps], x.shape)


HELPERS: dict[str, Any] = {"folded": folded, "slopes": slopes}


def by_slopes(wrt: str, table: str) -> list[Case]:
    """Return cases for the gradients of expressions that suit slopes."""
    return [Case(c.expr, f"slopes(lambda {wrt}: {c.numpy}, {wrt})", wrt=wrt) for c in rounded(table)]


def quantiles() -> Iterable[Case]:
    methods = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
        interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"""
    yield from rounded(each(methods, "quantile(eight, arange(17) / 16, method='$')"))
    yield from rounded(each("nearest hazen", "nanquantile(gaps, [0, 0.25, 0.7], axis=1, method='$')"))
    yield from rounded("""
        quantile(cube, 0.3, axis=(0, 2)); quantile(a, [0.1, 1], axis=-1, keepdims=True); quantile(a, 0.5, keepdims=True)
        quantile(gaps, 0.5, axis=1); quantile(half, 0.3); quantile(ids, 0.4); quantile(scalar, 0.2); quantile(a, [])
        percentile(a, [5, 50], axis=0); nanpercentile(gaps, 30); nanquantile(ids, 0.4); nanmedian(gaps, axis=1)
        nanmedian(nothing, axis=0); quantile(nothing, 0.5, axis=1); nanmedian(odd); nanmedian(half, 1, keepdims=True)
        quantile(odd[1:], [0, 0.1, 0.75, 1]) => float32([-inf, -inf, 2.5, inf])
    """)
    yield from exact("quantile(of_int64, [0.4, 1], method='lower')")
    yield from by_slopes("gaps", "nanquantile(gaps, [0.3, 0.9], axis=1); nanmedian(gaps, axis=0)")
    yield from gradients("scalar", "quantile(knots, scalar) => float32(3 * (2 - 0.5))")
    yield from refused("""
        quantile(a, 1.5); quantile(a, unit - 0.2); percentile(a, nan); quantile(a, 0.5, method='mean')
        quantile(a, 0.5, axis=2)
    """)


def missing() -> Iterable[Case]:
    yield from rounded(each("sum prod mean var std max min cumsum cumprod", "nan$(gaps, axis=1); nan$(half)"))
    yield from exact(each("sum max argmin cumprod", "nan$(i)"))
    yield from exact("""
        nanargmax(gaps, axis=0); nanargmin(gaps, keepdims=True); nanargmax(odd[:3:2]) => int64(1); nanmin(odd)
        nansum(nothing, axis=0); nanmean(nothing, axis=0); nansum(odd[3:], dtype=float64); nan_to_num(odd)
        nan_to_num(astype(odd, float16)); nan_to_num(odd, nan=1, posinf=2, neginf=-3); nan_to_num(i)
        fmax(gaps, holes); fmin(odd, 0); fmax(i, j)
    """)
    yield from rounded("nanvar(gaps, axis=1, ddof=1); nanstd(gaps, axis=0, ddof=2, keepdims=True); nanmean(ids)")
    yield from by_slopes("gaps", each("sum prod mean var max cumsum", "nan$(gaps, axis=1)"))
    yield from by_slopes("gaps", "nansum(nanvar(gaps, axis=1, ddof=1)); nan_to_num(gaps) ** 2; fmax(gaps, 1)")
    yield from gradients("holes", "nanstd(holes) => nan_to_num((holes - nanmean(holes)) / 3 / nanstd(holes))")
    yield from gradients("gaps", "nanstd(gaps[2]) => zeros((4, 4))")
    yield from refused("nanargmax(gaps, axis=1); nanmax(nothing, axis=0)")


def bins() -> Iterable[Case]:
    arguments = [
        "tenths, 20",
        "astype(tenths, float32), 20",
        "astype(tenths, float32), 9, (0.2, 1.1)",
        "astype(tenths, float16), 5",
        "tenths, 7, range=(0.3, 1.7)",
        "ids",
        "scalar, 2",
        "nothing, 2",
        "odd, 2, (-2, 2.5)",
        "odd, [-1.5, 0, 0, 2.5]",
        "ids, [0, 1, 3]",
    ]
    yield from exact(each(arguments, "histogram($)[0]; histogram($)[1]"))
    yield from rounded("""
        histogram(eight, knots, weights=eight)[0]; histogram(a, 3, density=True)[0]
        histogram(eight, knots, density=True, weights=ids)[0]
    """)
    yield from exact("""
        histogram(eight, n)[0]; histogram(eight, 2, weights=ids)[0]; histogram(eight, 2, knots[1:3])[0]
        bincount(ids); bincount(ids, eight, 9); bincount(ids, ids); bincount(ids[:0], minlength=2); bincount(flags)
        bincount(astype(ids, uint8), minlength=2); digitize(a, knots[:0]); digitize(ids, [1, 1, 3]); digitize(0, [0, 0])
    """)
    yield from exact(each(["knots", "knots[::-1]"], "digitize(odd, $); digitize(knots, $, right=True)"))
    yield from by_slopes("eight", "bincount(ids, eight) ** 2; histogram(ids, 3, weights=eight)[0] ** 2")
    yield from refused("""
        histogram(odd); histogram(a, 0); histogram(a, 2.5); histogram(a, eight); histogram(a, 2, (1, 0))
        histogram(a, weights=b); histogram(1e16 + knots, 8); bincount(at); bincount(b); bincount(lines)
        bincount(ids, b); bincount(ids, minlength=-1); digitize(a, eight)
    """)


def segments() -> Iterable[Case]:
    yield from exact("""
        segment_sum(eight, ids) => bincount(ids, eight); segment_sum(eight, ids - 1, 3) => bincount(ids, eight)[1:4]
        segment_sum(c, [1, 0, 1], 3) => folded(add, zeros((3, 2)), [1, 0, 1], c)
        segment_sum(flags, [0, 0, 1]) => int64([2, 0]); segment_sum(nothing, ids[:0], 2) => zeros((2, 3), float32)
        segment_prod(eight, ids) => folded(multiply, ones(6), ids, eight)
        segment_max(eight, ids) => folded(maximum, full(6, -inf), ids, eight)
        segment_min(j, [0, 2, 0]) => int32([2, 2 ** 31 - 1, -3])
        scatter_reduce(b, at, knots) => folded(add, b, at, knots)
        scatter_reduce(b, at, knots, reduce='prod') => folded(multiply, b, at, knots)
        scatter_reduce(b, at, holes, reduce='min') => folded(minimum, b, at, holes)
        scatter_reduce(x, [[1], [1]], -x, 0, 'max') => folded(maximum, x, [1, 1], -x)
    """)
    yield from by_slopes("eight", "segment_sum(eight, ids) ** 2 => bincount(ids, eight) ** 2")


def moments() -> Iterable[Case]:
    yield from rounded("""
        average(a); average(a, weights=a * a); average(a, 1, unit, keepdims=True); average(ids, weights=ids)
        average(cube, (2, 1), x + 2); average(half, 0, half[:, 0] + 2); cov(a); cov(b); cov(a[:1]); cov(a, b)
        cov(c, b, rowvar=False); cov(a, bias=True); cov(a, ddof=2); cov(a[:, :1]); cov(ids, eight)
        cov(a, fweights=[1, 2, 3]); cov(a, aweights=unit); cov(a, ddof=2, fweights=[1, 2, 3], aweights=unit)
        cov(x) => float32(cov(x)); corrcoef(a); corrcoef(b); corrcoef(c, rowvar=False); corrcoef(b, b * 0)
        corrcoef(x * 1e30) => float32(corrcoef(x)); corrcoef(astype(nothing.T, float64))
    """)
    yield from exact("ptp(x, axis=0); ptp(i); ptp(odd, keepdims=True)")
    yield from by_slopes("a", "cov(a, aweights=unit); average(a, 1, unit)")
    yield from refused("""
        average(a, weights=b); average(b, weights=[1, -1, 0]); cov(cube); cov(a, knots); cov(a, aweights=-unit)
        cov(a, fweights=unit); ptp(nothing, axis=0)
    """)


def sampled() -> Iterable[Case]:
    yield from rounded("""
        interp(a, knots, knots ** 2); interp(odd, knots, -knots, 7, 9); interp(knots, knots, holes); interp(b, [0], [3])
        interp(0.25, knots, knots); interp(ids, [0, 1, 1, 3, 3], eight[:5]); interp(eight, b, unit, period=1.75)
        interp(x, sort(y), y) => float32(interp(x, sort(y), y)); trapezoid(a); trapezoid(a, unit); trapezoid(a, -a)
        trapezoid(x, dx=0.5, axis=0); trapezoid(ids, ids); trapezoid(b[:1]); trapezoid(nothing, axis=0)
        gradient(ids); gradient(a); gradient(a, 2, unit); gradient(c, 0.5, axis=0); gradient(b, [0, 1, 4])
        gradient(holes); gradient(half, axis=1); gradient(eight, edge_order=2); gradient(knots, eight[:4], edge_order=2)
        gradient(cube, axis=(2, 0)); polyval(b, a); polyval([], b); polyval(c, b[:2])
        polyval(y, 2) => float32(polyval(y, 2))
    """)
    yield from exact("polyval(j, i); vander(ids[:3]); vander(knots, 3, increasing=True); vander(b, 0)")
    yield from by_slopes("eight", "interp(eight + 0.125, knots, knots ** 2); interp(b, knots, eight[:4])")
    yield from by_slopes("knots", "trapezoid(knots ** 2); vander(knots, 3); polyval(b, knots)")
    yield from refused("""
        interp(a, knots, b); interp(a, [], []); interp(a, b, b, period=0); trapezoid(a, knots); gradient(b[:1])
        gradient(a, edge_order=2); gradient(a, 1, 2, 3); gradient(b, knots); vander(a)
    """)


def signals() -> Iterable[Case]:
    operands = ["eight, knots", "knots, eight", "b, eight", "ids, j", "holes, eight"]
    for mode in ["full", "same", "valid"]:
        yield from exact(each(operands, f"convolve($, '{mode}'); correlate($, '{mode}')"))
    yield from exact("""
        convolve(long, y); correlate(knots, knots[::-1], 'same'); convolve(half[0], half[1]); convolve(b, 2.5)
        convolve(flags, mask[1]); convolve(of_int64, [1, 1]); correlate(odd, y); unwrap(ids, period=4)
    """)
    yield from rounded(each("hanning hamming blackman", "$(6); $(1); $(-1)"))
    yield from rounded("""
        unwrap(eight); unwrap(eight, 7); unwrap(a, axis=0, period=1); unwrap(knots, period=2); unwrap(ids)
        unwrap(holes); unwrap(nothing, axis=0)
    """)
    yield from by_slopes("knots", "convolve(eight, knots, 'same') ** 2; correlate(knots, b, 'full') ** 2")
    yield from refused("convolve(a, b); convolve(b, []); correlate(b, b, 'all')")


def shorthands() -> Iterable[Case]:
    yield from exact(each("hstack vstack dstack column_stack", "$([y, -y]); $((x, a)); $([scalar, scalar])"))
    yield from exact(each("atleast_1d atleast_2d atleast_3d", "$(scalar); $(y); $(x)"))
    yield from exact("""
        hstack([b, 1]); column_stack([c, b]); vstack([x, y]); append(x, y); append(x, column, axis=1); append(b, 2)
        diag(y); diag(j, 2); diag(flags, -1); diag(x, 1); diag(y[:0], 1); diag(words[:2]); fliplr(cube); flipud(y)
        kron(x, column); kron(y, x); kron(cube, y); kron(scalar, y); kron(nothing, x); kron(i, j); inner(x, x)
        inner(2, b); vdot(x, x.T); allclose(a, a + 1e-9); allclose(holes, holes); allclose(holes, holes, equal_nan=True)
        array_equal(b, b); array_equal(b, a); array_equal(odd, odd); array_equal(odd, odd, True); array_equal(j, -j)
        heaviside(odd, 0.5); cbrt(arange(-9, 30) ** 3) => arange(-9.0, 30)
        logspace(0, 5, 6, dtype=int64) => 10 ** arange(6); geomspace(1, 1000, 4) => float64(10 ** arange(4))
    """)
    yield from rounded(each("deg2rad rad2deg cbrt sinc", "$(b); $(odd); $(ids)"))
    yield from rounded("""
        sinc(b / 200); cbrt(b * 1e300); logspace(b, 2, 3, False, 2); geomspace(-3, -unit, 4); geomspace(2, 5, 1)
        geomspace(2, 5, 3, endpoint=False)
    """)
    yield from gradients("knots", "sinc(knots) => nan_to_num((cos(pi * knots) - sinc(knots)) / knots)")
    yield from gradients("knots", "cbrt(knots) => 1 / (3 * cbrt(knots) ** 2)")
    yield from gradients("unit", "logspace(0, unit, 2) => log(10) * 10 ** unit")
    yield from refused("hstack([x, y]); diag(cube); fliplr(y); inner(x, column); vdot(x, y); geomspace(0, 1)")


def introspection() -> Iterable[Case]:
    yield from exact(each(["int16, uint8", "x, 2.5", "x.dtype, a", "flags, 1"], "zeros(1, result_type($))"))
    casts = "int8, int16; int16, int8; uint8, int8; int32, float32; int64, float64; float32, complex64; x, float16"
    yield from exact(each(casts.split(";"), "can_cast($)"))
    kinds = "uint8, 'integral'; x.dtype, 'numeric'; bool, 'numeric'; int8, ('real floating', int8); int8, int16"
    yield from exact(each(kinds.split(";"), "isdtype($)"))
    for field, name in enumerate(["bits", "eps", "max", "min", "smallest_normal"]):
        yield from exact(each("float16 complex128", f"finfo($)[{field}] => finfo($).{name}"))
    yield from exact("""
        finfo(x)[1] => finfo(x.dtype).eps; iinfo(j)[2] => iinfo(j.dtype).min; iinfo(uint64)[1] => iinfo(uint64).max
        broadcast_shapes((2, 1), y.shape, ()); from_dlpack(x)
    """)
    yield from refused("finfo(int8); iinfo(float32); isdtype(int8, 'whole'); broadcast_shapes((2,), (3,))")


FAMILIES = [quantiles, missing, bins, segments, moments, sampled, signals, shorthands, introspection]
