"""Cases for complex numbers. make_cases.py has the other inputs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from tables import Array, Case, each, exact, refused, rounded

INPUTS: dict[str, Array] = {
    # Points on both sides of every branch cut, at its ends, and between those.
    "along": np.array([-2, -2, -1, -0.5, -0.5, 0.5, 1, 2, 2, 0, -0.0]),
    "across": np.array([0, -0.0, 0, 0, -0.0, -0.0, -0.0, 0, -0.0, 0, 0]),
    # Parts whose squares leave the range of floats, or vanish beside 1.
    "wide": np.array([1e300, -1e200, 1e-300, 3e-9, -1e-200, 2]),
    "tall": np.array([1e300, 3, -2e-300, 4e-9, 1e200, 1e-20]),
}


def from_parts(real: Any, imag: Any) -> Array:
    """Return real + imag * 1j without arithmetic, which would lose the sign of a zero."""
    result = np.empty(np.broadcast(real, imag).shape, np.result_type(real, imag, 1j))
    result.real, result.imag = real, imag
    return result


HELPERS: dict[str, Any] = {"complex": from_parts}

# The capitals in a table stand for these.
OPERANDS = {"Z": "complex(a, c.T)", "V": "complex(b, unit)", "S": "complex(x, y)", "G": "complex(gaps, 1)"}


def spelled(cases: Iterable[Case], template: str = "$") -> Iterable[Case]:
    def spell(source: str) -> str:
        return template.replace("$", "".join(OPERANDS.get(letter, letter) for letter in source))

    return [replace(case, expr=spell(case.expr), numpy=spell(case.numpy)) for case in cases]


def in_parts(cases: Iterable[Case]) -> Iterable[Case]:
    return spelled(cases, "stack([real($), imag($)])")


def complex_functions() -> Iterable[Case]:
    cut = "sqrt log log1p asin acos atan asinh acosh atanh"
    entire = "exp exp2 expm1 sin cos tan sinh cosh tanh square reciprocal sign log2 log10"
    yield from in_parts(rounded(each(f"{cut} {entire}", "$(Z * 2); $(S)")))
    yield from in_parts(rounded(each(cut, "$(complex(along, across)); $(complex(across, along))")))
    yield from in_parts(rounded(each("sqrt log asin acosh atanh tanh reciprocal sign", "$(complex(wide, tall))")))
    yield from spelled(exact(each("sqrt log acos conj negative", "signbit(imag($(complex(along, across))))")))
    yield from spelled(rounded("abs(S); abs(complex(wide, tall)); angle(complex(along, across)); angle(Z)"))
    yield from spelled(exact(each("isnan isinf isfinite", "$(complex(odd, odd[::-1]))")))


def complex_arithmetic() -> Iterable[Case]:
    yield from in_parts(rounded(each("+ - * / **", "Z $ V; S $ 2; b $ S")))
    yield from in_parts(
        rounded("""
        Z ** -3; Z ** 0.5; complex(along, across) ** V[0]; complex(along, across) ** 0; round(Z * 3); -S; conj(S)
        complex(wide, tall) / complex(tall, wide); where(mask, Z, b); linspace(V[0], V[1], 3)
        """)
    )
    yield from spelled(exact("Z == Z[0]; complex(b, 0) != b; isclose(Z, V, atol=1.5); astype(complex(0, i), bool)"))
    yield from in_parts(exact("astype(Z / 3, complex64); astype(S, complex128); astype(i, complex128); S * half"))
    yield from spelled(refused("Z // V; Z & 1; floor(Z); quantile(Z, 0.5)"))


def complex_reductions() -> Iterable[Case]:
    yield from in_parts(rounded(each("sum prod mean cumsum cumprod", "$(Z); $(S, axis=1); nan$(G, axis=0)")))
    yield from spelled(rounded(each("var std", "$(Z); $(S, axis=1, ddof=1); nan$(G, axis=0)")))
    yield from spelled(exact("argsort(complex(ids, eight)); count_nonzero(complex(i, 0)); any(Z, axis=0)"))
    yield from in_parts(exact("sort(complex(ids, eight)); sort(S, axis=0); sort(G[0]); diff(Z); nan_to_num(G)"))
    yield from spelled(rounded("vector_norm(Z, axis=1) => linalg.norm(Z, axis=1)"))


def complex_products() -> Iterable[Case]:
    yield from in_parts(
        rounded("""
        Z @ V; Z @ c; S @ S.T; dot(V, V); vecdot(Z, V); vdot(Z, Z.T); inner(Z, V); outer(V, b); kron(V, S); trace(Z)
        tensordot(Z, Z.T, 1); einsum('ij,j->i', Z, V); convolve(V, Z[0]); correlate(V, complex(knots, 1), 'same')
        correlate(eight, V); cov(Z); corrcoef(Z); average(Z, 1, unit); polyval(V, Z); vander(V); diag(V, 1)
        interp(a, unit, V); trapezoid(Z, unit); gradient(V); histogram(b, 2, weights=V)[0]; hstack([V, b])
        """)
    )


FAMILIES = [complex_functions, complex_arithmetic, complex_reductions, complex_products]
