"""The notation in which cases and their inputs are written."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def scattered(dtype: str, *shape: int) -> Array:
    """Return distinct odd multiples of a power of two in (-2, 2), in no order. Every float type holds them."""
    count = math.prod(shape)
    order = np.random.RandomState(count + len(shape)).permutation(count)  # This generator's stream is frozen.
    odd = 2 * (order - count // 2) + 1
    return np.asarray(odd / 2 ** math.ceil(math.log2((count + 2) / 2)), dtype).reshape(shape)


@dataclass
class Case:
    expr: str
    numpy: str = ""  # What NumPy evaluates, if that is not expr.
    exact: bool = False
    wrt: str = ""  # The input by which numpy is the gradient of sum(expr).
    refused: bool = False


def rows(table: str) -> Iterator[list[str]]:
    """Yield the rows of a table, which end at a line break or a semicolon, split at "=>"."""
    for row in table.replace(";", "\n").splitlines():
        if row.strip():
            yield [cell.strip() for cell in row.split("=>")]


def exact(table: str) -> list[Case]:
    return [Case(row[0], row[-1], exact=True) for row in rows(table)]


def rounded(table: str) -> list[Case]:
    return [Case(row[0], row[-1]) for row in rows(table)]


def gradients(wrt: str, table: str) -> list[Case]:
    return [Case(expr, numpy, wrt=wrt) for expr, numpy in rows(table)]


def refused(table: str) -> list[Case]:
    return [Case(expr, refused=True) for (expr,) in rows(table)]


def each(names: str | list[str], template: str) -> str:
    """Return a table with a copy of some rows for each name, which stands for their "$"."""
    return "\n".join(template.replace("$", name) for name in (names.split() if isinstance(names, str) else names))
