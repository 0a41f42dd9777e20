"""The random choices behind one graph: its opset, its sizes and its elements."""

import math
import random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from .value import Array, DType, Shape, Size

T = TypeVar("T")

SMALL_SIZES = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16, 17)
# Around the widths of vectors, panels and blocks.
LARGE_SIZES = (1, 2, 3, 8, 15, 24, 31, 32, 33, 48, 64, 65, 96, 100, 128, 129, 200, 257, 385, 512, 1000, 2049, 4100)
WORDS = ("", "a", "A", "b", "ab", "a b", "the cat", " x  y ", "née", "7")
TYPE_WEIGHTS = {"float32": 24, "int64": 4, "int32": 3, "float64": 3, "float16": 2, "uint8": 2, "bool": 2}


class Draw:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.opset = self.pick(7, 9, 10, 11, 12, 13, 13, 14, 16, 17, 18, 18, 19, 20, 21, 22, 23, 24, 25)
        self.large = self.chance(0.2)
        self.special = self.chance(0.2)  # Inputs hold NaN, infinities and extreme integers.
        self.empty = self.chance(0.15)
        self.coarse = self.chance(0.4)  # Floats are multiples of a quarter, so that they tie.
        # The symbolic size. A run of consecutive lengths makes a program build a span, and then use it.
        first = self.pick(1, 2, 3, 5, 14, 30, 61, 126) if self.large else self.between(1, 9)
        scattered = tuple(self.between(0 if self.empty else 1, 12) for _ in range(3))
        consecutive = (*range(first, first + 5), first + self.between(5, 20))
        self.length: Size = self.pick((first,), (first,), (first, first), scattered, consecutive)
        self.most = (150_000 if len(self.length) < 3 else 30_000) if self.large else 2_000  # Elements in an input.

    def pick(self, *options: T) -> T:
        return self.random.choice(options)

    def chance(self, p: float) -> bool:
        return self.random.random() < p

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, max(low, high))

    def maybe(self, *options: T) -> T | None:
        """One of the options, or None for an attribute or an input that is left out."""
        return self.pick(*options) if self.chance(0.65) else None

    def some(self, options: Sequence[T], least: int = 1) -> list[T]:
        """Distinct options, in any order."""
        return self.random.sample(options, self.between(least, len(options)))

    def signed(self, axis: int, rank: int) -> int:
        """An axis, perhaps counted from the end."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axis(self, rank: int) -> int:
        return self.signed(self.between(0, rank - 1), rank)

    def axes(self, rank: int) -> list[int]:
        return [self.signed(axis, rank) for axis in self.some(range(rank))]

    def dtype(self, allowed: Sequence[DType]) -> DType:
        return self.random.choices(allowed, [TYPE_WEIGHTS.get(t.name, 1) for t in allowed])[0]

    def length_or(self, *sizes: int) -> Size:
        """The size that changes between runs, or one of some fixed ones."""
        return self.pick(self.length, *map(self.size, sizes))

    def size(self, n: int | Size) -> Size:
        return (n,) * len(self.length) if isinstance(n, int) else n

    def any_size(self) -> Size:
        if self.chance(0.3):
            return self.length
        if self.empty and self.chance(0.15):
            return self.size(0)
        return self.size(self.pick(*(LARGE_SIZES if self.large else SMALL_SIZES)))

    def shape(self, rank: int) -> Shape:
        """In a large graph it is the largest of several that fit."""
        fitting: list[Shape] = []
        while len(fitting) < (4 if self.large else 1):
            shape = [self.any_size() for _ in range(rank)]
            while elements(shape) > self.most:
                shape[self.between(0, rank - 1)] = self.size(self.between(1, 4))
            fitting.append(shape)
        return max(fitting, key=elements)

    def array(self, dtype: DType, shape: Sequence[int], span: tuple[float, float] | None, special: bool) -> Array:
        """Numbers lie in the span, with both ends, if there is one."""
        if dtype.kind == "O":
            return np.array(self.rng.choice(WORDS, shape), object)
        if dtype.kind == "b":
            return np.array(self.rng.random(shape) < 0.6)
        if dtype.kind == "f":
            low, high = span or (-2, 2)
            a = np.array(self.rng.uniform(low, high, shape))
            a = np.array(np.round(a * 4) / 4 if self.coarse and not span else a, dtype)
            extremes = [np.nan, np.inf, -np.inf, -0.0, 0.0]
        else:
            low, high = span or (0 if dtype.kind == "u" else -9, 9)
            a = np.array(self.rng.integers(int(low), int(high) + 1, shape), dtype)
            limits = np.iinfo(dtype)
            extremes = [limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 2]
        if special and a.size:
            places = self.rng.integers(a.size, size=self.between(1, 4))
            a.flat[places] = self.rng.choice(np.array(extremes, dtype), len(places))
        return a


def elements(shape: Shape) -> int:
    return math.prod(max(size) for size in shape)
