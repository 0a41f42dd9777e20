"""A graph under construction."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .draw import Draw, elements
from .recipe import FINITE, MODEST, PLAIN, RECIPES, ROUNDS, Trait
from .runtime import input_types, oracle, port, schema, versions
from .value import Array, DType, Rejected, Shape, Size, Value, cast_shadows, fixed, require

INT64 = np.dtype("int64")
FLOAT32 = np.dtype("float32")
# No value has more elements than this multiple of the largest input's.
GROWTH = 4


class Graph(Draw):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.inputs: list[Value] = []
        self.initializers: list[Value] = []
        self.nodes: list[onnx.NodeProto] = []
        self.results: list[Value] = []  # The outputs of the nodes.
        self.pool: list[Value] = []  # What a node may take as an operand.
        self.listing: list[str] = []
        self.names = 0
        self.depth = 0  # How many subgraphs enclose the nodes at hand.
        self.traits = PLAIN  # Of the recipe at work.

    def grow(self, count: int, ops: Sequence[str] = ()) -> None:
        """Adds so many recipes, of the given operators or else of all."""
        ops = [op for op in ops or RECIPES if schema(op.partition("/")[0], self.opset)]
        weights = [RECIPES[op].weight for op in ops]
        outer = self.traits
        while count:
            op = self.random.choices(ops, weights)[0]
            self.traits = RECIPES[op].traits
            lists: list[list[Any]] = [self.inputs, self.initializers, self.nodes, self.results, self.pool, self.listing]
            marks = [len(items) for items in lists]
            with contextlib.suppress(Rejected):
                RECIPES[op].make(self, op.partition("/")[0])
                count -= 1
                continue
            for items, mark in zip(lists, marks, strict=True):
                del items[mark:]
        self.traits = outer

    def afford(self, count: int) -> None:
        """Gives up on a tensor of so many elements if that is too many."""
        require(count <= GROWTH * max(self.most, 5_000))

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}_{self.names}"

    def proto(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> onnx.GraphProto:
        initializers = [numpy_helper.from_array(v.sets[0], v.name) for v in self.initializers]
        ports = [port(v) for v in inputs], [port(v, sized=False) for v in outputs]
        return helper.make_graph(self.nodes, "random", *ports, initializers)

    def source(self, sets: list[Array], constant: bool, parameter: bool = False) -> Value:
        v = Value(self.name("constant" if constant else "input"), sets, parameter=parameter)
        (self.initializers if constant else self.inputs).append(v)
        return v

    def fresh(
        self, dtype: DType, sizes: Sequence[int | Size], span: tuple[float, float] | None = None, constant: float = 0.7
    ) -> Value:
        """A new input or, with the given chance if its shape is fixed, a new initializer."""
        shape = [self.size(n) for n in sizes]
        self.afford(elements(shape))
        special = self.special and not span and (FINITE if dtype.kind == "f" else MODEST) not in self.traits
        sets = range(len(self.length))
        if fixed(*shape) and self.chance(constant):
            return self.source([self.array(dtype, [size[0] for size in shape], span, special)] * len(sets), True)
        return self.source([self.array(dtype, [size[i] for size in shape], span, special) for i in sets], False)

    def given(self, data: Any, dtype: DType = INT64) -> Value:
        """A parameter with these elements. Now and then it is not known until the model runs."""
        return self.source([np.array(data, dtype)] * len(self.length), self.chance(0.9), parameter=True)

    def sizes(self, sizes: Sequence[int | Size]) -> Value:
        """Sizes as a vector. Those that vary are read from the shape of a value, as exporters do, or are inputs."""
        shape = [self.size(n) for n in sizes]
        if fixed(*shape):
            return self.given([size[0] for size in shape])
        parts = []
        for size in shape:
            owner = next((v for v in self.pool if size in v.shape), None)
            if owner and not fixed(size):
                parts.append(self.add("Gather", self.add("Shape", owner), self.given([owner.shape.index(size)])))
            else:
                parts.append(self.source([np.array([n], INT64) for n in size], fixed(size), parameter=True))
        vector = self.add("Concat", *parts, axis=0)
        vector.parameter = True
        return vector

    def types(self, op: str, position: int = 0) -> list[DType]:
        return input_types(op, self.opset, position)

    def existing(self, fits: Callable[[Value], bool]) -> Value | None:
        """A value that the recipe at work can take. The newest are the likeliest, so that nodes form chains."""
        for v in reversed(self.pool):
            if fits(v) and self.traits.admits(v) and self.chance(0.75):
                return v
        return None

    def operand(self, op: str, low: int = 0, high: int = 5, kinds: str = "fiubO") -> Value:
        """A first input for an operator, with a rank from low to high."""
        types = [t for t in self.types(op) if t.kind in kinds]
        require(types)
        v = self.existing(lambda v: v.dtype in types and low <= v.rank <= high)
        if v is None:
            rank = min(max(self.pick(0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5), low), high)
            v = self.fresh(self.dtype(types), self.shape(rank), constant=0.1)
            require(self.traits.admits(v))
            self.pool.append(v)
        return v

    def shaped(self, dtype: DType, sizes: Sequence[int | Size], constant: float = 0.5) -> Value:
        """An operand of exactly this type and shape."""
        shape = [self.size(n) for n in sizes]
        return self.existing(lambda v: v.dtype == dtype and v.shape == shape) or self.fresh(
            dtype, shape, None, constant
        )

    def weights(self, dtype: DType, sizes: Sequence[int | Size], terms: int) -> Value:
        """Factors for sums of so many terms, which keep those near 1."""
        limit = 2 / math.sqrt(max(terms, 1))
        return self.fresh(dtype, sizes, (-limit, limit) if dtype.kind == "f" else None, constant=0.85)

    def bias(self, dtype: DType, sizes: Sequence[int | Size]) -> Value | None:
        return self.fresh(dtype, sizes, constant=0.9) if self.chance(0.7) else None

    def positions(self, dtype: DType, sizes: Sequence[int | Size], length: int) -> Value:
        """Indices along an axis of at least this length."""
        require(length)
        return self.fresh(dtype, sizes, (-length if self.opset >= 11 and self.chance(0.5) else 0, length - 1))

    def narrowed(self, shape: Shape) -> Shape:
        """A shape that broadcasts to the given one."""
        kept = shape[self.pick(0, 0, self.between(0, len(shape))) :]
        return [self.size(1) if self.chance(0.3) else size for size in kept]

    def partner(self, x: Value, dtype: DType | None = None) -> Value:
        """An operand that broadcasts with x."""
        dtype, one = dtype or x.dtype, self.size(1)

        def fits(v: Value) -> bool:
            pairs = zip(reversed(v.shape), reversed(x.shape), strict=False)
            lined_up = all(a == b or one in (a, b) for a, b in pairs)
            return v.dtype == dtype and lined_up and (v is not x or self.chance(0.2))

        wider = [self.size(self.between(1, 4)) if size == one else size for size in [one] * self.chance(0.1) + x.shape]
        return self.existing(fits) or self.fresh(dtype, self.narrowed(wider), constant=0.5)

    def node(
        self, op: str, inputs: Sequence[Value | None], outputs: int, options: dict[str, Any]
    ) -> tuple[onnx.NodeProto, list[Value]]:
        """An option becomes an attribute or an input, whichever it is in this opset, or else is dropped."""
        s = schema(op, self.opset)
        require(s)
        operands, attributes = dict(enumerate(inputs)), {}
        positions = {formal.name: i for i, formal in enumerate(s.inputs)}
        for name, option in options.items():
            assert any(name in old.attributes or name in [i.name for i in old.inputs] for old in versions()[op]), name
            if option is None:
                continue
            if name in s.attributes:
                attributes[name] = option
            elif name in positions:
                operands[positions[name]] = (
                    option if isinstance(option, Value) else self.parameter(op, positions[name], option, operands)
                )
        listed = [operands.get(i) for i in range(max((i + 1 for i, v in operands.items() if v), default=0))]
        names = [self.name(s.name) for _ in range(outputs)]
        node = helper.make_node(s.name, [v.name if v else "" for v in listed], names, domain=s.domain, **attributes)
        return node, [v for v in listed if v]

    def parameter(self, op: str, position: int, data: Any, operands: dict[int, Value | None]) -> Value:
        formals, first = schema(op, self.opset).inputs, operands.get(0)
        if first and formals[position].typeStr == formals[0].typeStr:
            return self.given(data, first.dtype)
        usual = [t for t in self.types(op, position) if t.name in ("int32", "int64", "float32", "bool")]
        return self.given(data, self.pick(*[t for t in usual if t.kind == np.array(data).dtype.kind] or usual))

    def add(self, op: str, *inputs: Value | None, terms: int = 1, **options: Any) -> Value:
        return self.add_all(op, *inputs, outputs=1, terms=terms, **options)[0]

    def add_all(self, op: str, *inputs: Value | None, outputs: int, terms: int = 1, **options: Any) -> list[Value]:
        """Adds a node. Each element of its results is a sum of about so many terms."""
        node, operands = self.node(op, inputs, outputs, options)
        return self.commit([node], operands, RECIPES[op].traits, terms)

    def commit(self, nodes: list[onnx.NodeProto], operands: list[Value], traits: Trait, terms: int) -> list[Value]:
        """Computes the outputs of the last of some nodes, and adds them all if those can be compared."""
        require(all(traits.admits(v) for v in operands))
        distinct = list(dict.fromkeys(operands))
        run = oracle(nodes, distinct, self.opset)
        sets = range(len(self.length))
        answers = [run([v.sets[i] for v in distinct]) for i in sets]
        results = [Value(name, [answer[k] for answer in answers]) for k, name in enumerate(nodes[-1].output)]
        for y in results:
            self.afford(y.count)
            require(all(a.ndim == y.rank <= 6 for a in y.sets))
        rounds = ROUNDS in traits and any(v.is_float for v in operands + results)
        if rounds or not all(v.exact for v in operands):
            cast_shadows(self.rng, run, distinct, results, max(1, math.sqrt(terms) / 8) if rounds else 0)
        require(all(y.well_conditioned for y in results))
        self.nodes += nodes
        self.results += results
        self.pool += results
        self.listing.append(describe(nodes[-1], operands, results))
        return results


def describe(node: onnx.NodeProto, operands: list[Value], results: list[Value]) -> str:
    attributes = [str(helper.printable_attribute(a))[:80] for a in node.attribute]
    return f"{', '.join(map(str, results))} = {node.op_type}({', '.join([*map(str, operands), *attributes])})"
