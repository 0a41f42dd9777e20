"""Cases for linear algebra and Fourier transforms. make_cases.py has the other inputs."""

from collections.abc import Iterable

import numpy as np
from tables import Array, Case, each, exact, refused, rounded, scattered

INPUTS: dict[str, Array] = {
    "squares": scattered("float64", 2, 3, 3) + np.diag([4.0, 5.0, 7.0]),
    "turning": np.array([[0.25, -2, 0], [1, 0.5, 0.25], [0, 0.5, 3]]),
    "flat": np.array([[1.0, 2, 3], [2, 4, 6]]),
}


def in_parts(table: str) -> list[Case]:
    return rounded(
        each([row.strip() for row in table.replace(";", "\n").splitlines() if row.strip()], "np.real($); np.imag($)")
    )


def linear_algebra() -> Iterable[Case]:
    yield from rounded("""
        np.linalg.solve(squares, b); np.linalg.solve(squares, c); np.linalg.inv(squares); np.linalg.det(squares)
        np.linalg.slogdet(-squares).sign; np.linalg.slogdet(turning).logabsdet; np.linalg.det(np.diag(j))
        np.linalg.cholesky(squares); np.linalg.cholesky(squares, upper=True); np.linalg.matrix_power(turning, -3)
        np.linalg.qr(c).Q; np.linalg.qr(a).R; np.linalg.qr(c, "complete")[0]; np.linalg.qr(squares, mode="r")
        np.linalg.svd(a).S; np.linalg.svd(c, compute_uv=False); abs(np.linalg.svd(c).U); np.linalg.svdvals(x)
        np.linalg.eigvalsh(squares, "U"); abs(np.linalg.eigh(squares).eigenvectors); abs(np.linalg.eig(turning)[1])
        np.linalg.pinv(flat); np.linalg.pinv(a, 0.9); np.linalg.pinv(turning + turning.T, hermitian=True)
        np.linalg.lstsq(c, b, rcond=None)[1]; np.linalg.lstsq(flat, a)[0]; np.linalg.lstsq(c, squares[0])[3]
        np.linalg.norm(cube); np.linalg.norm(b, 3); np.linalg.norm(cube, axis=(0, 2), keepdims=True)
        np.linalg.norm(a, axis=1); np.linalg.cond(a); np.cross(a, b); np.cross(c, c[::-1], axis=0)
        """)
    yield from rounded(each('1 -1 2 -2 np.inf -np.inf "fro" "nuc"', "np.linalg.norm(a, $); np.linalg.cond(squares, $)"))
    yield from exact("""
        np.linalg.matrix_rank(flat); np.linalg.matrix_rank(squares, 4.5); np.linalg.lstsq(flat, a)[2]
        np.linalg.matrix_power(i @ i.T, 3); np.linalg.cond(flat @ flat.T, 1); np.linalg.det(flat @ flat.T)
        """)
    z = "(squares + 1j * turning)"
    yield from in_parts(f"""
        np.linalg.eigvals(turning); np.sort(np.linalg.eigvals({z})); np.linalg.solve({z}, b); np.linalg.det({z})
        np.linalg.slogdet({z})[0]; np.linalg.cholesky({z} @ {z}.conj().mT); np.linalg.qr({z})[1]
        np.linalg.pinv({z}[0, :2])
        """)
    yield from refused(
        "np.linalg.inv(a); np.linalg.inv(flat @ flat.T); np.linalg.cholesky(-squares); np.linalg.norm(a, 3)"
    )


def transforms() -> Iterable[Case]:
    yield from in_parts(each("fft ifft rfft ihfft", 'np.fft.$(a); np.fft.$(long, 40, norm="ortho"); np.fft.$(c, 2, 0)'))
    yield from in_parts(each("fftn ifftn rfftn fft2 rfft2", "np.fft.$(squares); np.fft.$(squares, (2, 4), (2, 0))"))
    yield from rounded(each("irfft hfft", 'np.fft.$(a + 1j * b); np.fft.$(c + 1j, 7, 0, "forward")'))
    yield from rounded("np.fft.irfftn(squares + 1j * turning); np.fft.irfft2(a + 1j, (3, 5)); np.fft.rfftfreq(7, 0.1)")
    yield from exact("np.fft.fftshift(cube); np.fft.ifftshift(x, 1); np.fft.fftfreq(6, 0.25); np.fft.fftfreq(1)")
    yield from refused('np.fft.fft(b, 0); np.fft.rfft(b + 1j); np.fft.fft(b, norm="none")')


FAMILIES = [linear_algebra, transforms]
