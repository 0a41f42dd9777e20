"""A tensor in a graph, and how far rounding may have moved it.

A value that two correct engines must agree on is exact, and is compared exactly. Any other has shadows: the same
value computed with a random error in each operation that rounds. Their spread gives its tolerance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Size = tuple[int, ...]  # The length of one axis in each data set.
Shape = list[Size]

SHADOWS = 3
# The relative error that stands for one operation, by bytes in a float.
ROUNDING = {2: 1e-3, 4: 4e-7, 8: 2e-14}
# A tolerance is this multiple of the shadows' spread.
MARGIN = 8
# A value whose tolerance passes this share of its largest element says too little, and is left out.
LOOSEST = {2: 5e-2, 4: 1e-3, 8: 1e-4}


class Rejected(Exception):
    """The node at hand cannot be part of the graph."""


def require(condition: object) -> None:
    if not condition:
        raise Rejected


@dataclass(eq=False)
class Value:
    name: str
    sets: list[Array]  # Its elements in each data set.
    shadows: list[list[Array]] = field(default_factory=list)
    parameter: bool = False  # It steers an operator, as an axis or a scale does, and takes no error.

    @property
    def dtype(self) -> DType:
        return self.sets[0].dtype

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def rank(self) -> int:
        return self.sets[0].ndim

    @property
    def exact(self) -> bool:
        return not self.shadows

    @cached_property
    def shape(self) -> Shape:
        return list(zip(*(a.shape for a in self.sets), strict=True))

    @cached_property
    def least(self) -> list[int]:
        """The least length of each axis."""
        return [min(size) for size in self.shape]

    @cached_property
    def count(self) -> int:
        """The most elements in a data set."""
        return max(a.size for a in self.sets)

    @cached_property
    def finite(self) -> bool:
        return not self.is_float or all(np.isfinite(a).all() for a in self.sets)

    @cached_property
    def magnitude(self) -> float:
        """The size of the largest finite element."""
        if self.dtype.kind not in "fiu":
            return 0
        return max(float(np.abs(a[np.isfinite(a)].astype(float)).max(initial=0)) for a in self.sets)

    @cached_property
    def tolerance(self) -> float:
        """It is infinite if an error can change more than the last digits of a float."""
        spread = 0.0
        for shadow in self.shadows:
            for a, b in zip(self.sets, shadow, strict=True):
                if a.shape != b.shape:
                    return np.inf
                differs = (a != b) & ((a == a) | (b == b))
                if differs.any():
                    gap = np.abs(a[differs].astype(float) - b[differs]).max() if self.is_float else np.inf
                    spread = max(spread, np.inf if np.isnan(gap) else float(gap))
        return MARGIN * spread

    @property
    def well_conditioned(self) -> bool:
        return self.tolerance <= (LOOSEST[self.dtype.itemsize] * max(self.magnitude, 1) if self.is_float else 0)

    def __str__(self) -> str:
        sizes = [str(min(size)) if fixed(size) else f"{min(size)}..{max(size)}" for size in self.shape]
        elements = f"={self.sets[0].tolist()}" if self.parameter and self.count <= 8 else ""
        return f"{self.name}:{self.dtype}[{' '.join(sizes)}]{elements}"


def fixed(*sizes: Size) -> bool:
    """Whether sizes are the same in all data sets."""
    return all(min(size) == max(size) for size in sizes)


def disturbed(rng: np.random.Generator, a: Array, errors: float, floor: float) -> Array:
    """Moves each float up or down by so many rounding errors, as if its size were greater by floor."""
    if a.dtype.kind != "f":
        return a
    step = rng.integers(2, size=a.shape, dtype=np.int8) * 2 - 1
    moved = a + step * (np.abs(a) + floor) * (errors * ROUNDING[a.itemsize])
    return np.where(np.isfinite(a), moved, a).astype(a.dtype)


def cast_shadows(
    rng: np.random.Generator,
    run: Callable[[Sequence[Array]], list[Array]],
    operands: Sequence[Value],
    results: Sequence[Value],
    errors: float,
) -> None:
    """Gives shadows to the results of a node that makes so many rounding errors, or else has an inexact operand.

    An error in each operand shows what cancellation does. That in a result has a floor, since ONNX Runtime's
    approximations bound their absolute error. A node that is exact by itself can still round a moved operand otherwise.
    """
    for number in range(SHADOWS):
        answers = []
        for i in range(len(results[0].sets)):
            arrays = [(v.shadows[number] if v.shadows else v.sets)[i] for v in operands]
            if errors:
                arrays = [a if v.parameter else disturbed(rng, a, 1, 0) for v, a in zip(operands, arrays, strict=True)]
            answers.append([disturbed(rng, a, errors or 1, 1 if errors else 0) for a in run(arrays)])
        for y, shadow in zip(results, zip(*answers, strict=True), strict=True):
            if y.is_float or not all(map(np.array_equal, shadow, y.sets)):
                y.shadows.append(list(shadow))
