"""The table of ways to add an operator to a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import TYPE_CHECKING

from .value import Value

if TYPE_CHECKING:
    from .builder import Graph


class Trait(Flag):
    ROUNDS = auto()  # Correct engines may differ in the last digits of its floats.
    STEPS = auto()  # It is not continuous, so its operands must be exact.
    FINITE = auto()  # It gets no NaN and no infinity.
    FILLED = auto()  # It gets no empty tensor.
    MODEST = auto()  # It gets no huge number.

    def admits(self, v: Value) -> bool:
        return not (
            (STEPS in self and not v.exact)
            or (FINITE in self and not v.finite)
            or (FILLED in self and 0 in v.least and not v.parameter)
            or (MODEST in self and v.magnitude > 300 and not v.parameter)
        )


PLAIN = Trait(0)
ROUNDS, STEPS, FINITE, FILLED, MODEST = Trait

Maker = Callable[["Graph", str], object]


@dataclass(frozen=True)
class Recipe:
    make: Maker
    traits: Trait
    weight: float


RECIPES: dict[str, Recipe] = {}


def recipe(ops: str, traits: Trait = PLAIN, weight: float = 1) -> Callable[[Maker], Maker]:
    """Registers a function that adds a node of any of some operators, with whatever operands it needs.

    An operator's further recipes have names such as "Softmax/attention".
    """

    def register(make: Maker) -> Maker:
        RECIPES.update(dict.fromkeys(ops.split(), Recipe(make, traits, weight)))
        return make

    return register
