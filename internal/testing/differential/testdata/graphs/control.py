"""Recipes for operators that hold graphs, and for sequences."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
from onnx import helper

from .builder import INT64, Graph
from .recipe import FILLED, FINITE, MODEST, PLAIN, ROUNDS, recipe
from .runtime import port
from .value import Value, require

BOOL = np.dtype(bool)
TAME = ROUNDS | FINITE | FILLED | MODEST
# A body is built on the values of its first trip, so it holds only what is continuous and valid for any values.
REPEATABLE = (
    "Add Sub Mul Neg Abs Relu Tanh Sigmoid Max Min Where Clip MatMul Gemm Softmax ReduceSum ReduceMax Transpose "
    "Unsqueeze Concat Slice Gather LayerNormalization Conv If Loop Scan"
)
DEEPEST = 2


def subgraph(
    g: Graph, inputs: Sequence[Value], build: Callable[[], list[Value]]
) -> tuple[onnx.GraphProto, list[Value]]:
    """Returns the graph of what build adds, and the outer values that it uses."""
    require(g.depth < DEEPEST)
    outer = g.nodes, g.results, g.pool, g.listing, g.traits
    g.nodes, g.results, g.pool, g.listing = [], [], [*g.pool, *inputs], []
    g.depth += 1
    try:
        outputs = [g.add("Identity", v) for v in build()]
        require(all(v.dtype != np.float16 for v in g.results))  # ONNX Runtime would not round after each node.
        taken, given = ([port(v, sized=False) for v in values] for values in (inputs, outputs))
        body = helper.make_graph(g.nodes, "body", taken, given)
        local, lines = {*inputs, *g.results}, g.listing
    finally:
        g.nodes, g.results, g.pool, g.listing, g.traits = outer
        g.depth -= 1
    g.listing += ["    " + line for line in lines]
    names = used_names(body)
    return body, [v for v in dict.fromkeys([*g.inputs, *g.initializers, *g.pool]) if v.name in names and v not in local]


def used_names(graph: onnx.GraphProto) -> set[str]:
    inner = [used_names(a.g) for node in graph.node for a in node.attribute if a.HasField("g")]
    return {name for node in graph.node for name in node.input}.union(*inner)


def formal(g: Graph, v: Value) -> Value:
    """An input of a body, which starts as v."""
    return Value(g.name("formal"), v.sets, v.shadows)


def updated(g: Graph, x: Value) -> Value:
    """Adds some nodes, and returns a value of x's type and shape that depends on them and stays bounded."""
    g.pool.append(x)
    g.grow(g.between(0, 3), REPEATABLE.split())
    y = g.add(g.pick("Add", "Sub", "Max"), x, g.partner(x))
    require(y.shape == x.shape)
    return g.add("Tanh", y) if y.is_float else y


def holding(
    g: Graph, op: str, inputs: list[Value | None], captured: list[Value], outputs: int, **options: object
) -> None:
    node, operands = g.node(op, inputs, outputs, options)
    g.commit([node], operands + captured, ROUNDS, terms=1024)


@recipe("If", TAME, 2)
def branch(g: Graph, op: str) -> None:
    x = g.operand("Add")
    if g.opset >= 11 and g.chance(0.5):
        size = g.add("Mod", g.sizes([g.length]), g.given(g.pick(2, 3, 100)))
        condition = g.add("Less", size, g.given(g.pick(1, min(g.length) + 3)))
    else:
        condition = g.fresh(BOOL, [1] * g.between(0, 1), constant=0.1)

    def build() -> list[Value]:
        y = updated(g, x)
        return [g.add("Concat", y, x, axis=0) if x.rank and g.depth == 1 and g.chance(0.2) else y]

    (then, first), (otherwise, second) = subgraph(g, [], build), subgraph(g, [], build)
    holding(g, op, [condition], first + second, 1, then_branch=then, else_branch=otherwise)


@recipe("Loop", TAME, 2)
def loop(g: Graph, op: str) -> None:
    require(g.opset >= 11)
    states = [g.operand("Add") for _ in range(g.between(1, 2))]
    trips = g.pick(g.length, g.size(g.between(1, 6)), g.size(40))
    require(min(trips) and max(trips) * max(v.count for v in states) <= 10 * g.most)
    count = g.add("Squeeze", g.sizes([trips]), axes=[0])
    ends, grows, scans = g.chance(0.4), states[0].rank and g.depth == 0 and g.chance(0.2), g.chance(0.5)
    trip, going = (Value(g.name("formal"), [np.array(first)] * len(trips)) for first in (0, True))
    carried = [formal(g, v) for v in states]

    def build() -> list[Value]:
        proceed = g.add("Less", trip, g.given(g.between(0, 4))) if ends else going
        if grows:
            return [proceed, g.add("Concat", carried[0], states[0], axis=0), *carried[1:]]
        step = g.add("Cast", trip, to=helper.np_dtype_to_tensor_dtype(carried[0].dtype))
        g.pool.append(step)
        following = [updated(g, v) for v in carried]
        return [proceed, *following, *[g.pick(*following, *carried, step)] * scans]

    body, captured = subgraph(g, [trip, going, *carried], build)
    inputs = [
        None if ends and g.chance(0.3) else count,
        g.given(True, BOOL) if ends or g.chance(0.5) else None,
        *states,
    ]
    holding(g, op, inputs, captured, len(body.output) - 1, body=body)


@recipe("Scan", TAME, 2)
def scan(g: Graph, op: str) -> None:
    require(g.opset >= 9)
    x = g.operand("Add", 1, 4)
    axis = g.axis(x.rank)
    require(max(x.shape[axis]) <= 400)
    row = Value(g.name("formal"), [np.array(a.take(0, axis)) for a in x.sets])
    state = g.shaped(x.dtype, row.shape)
    carried = formal(g, state)

    def build() -> list[Value]:
        following = updated(g, g.add("Add", carried, row))
        return [following, g.pick(following, carried, updated(g, row))]

    body, captured = subgraph(g, [carried, row], build)
    options = {
        "scan_input_axes": [axis],
        "scan_input_directions": g.maybe([0], [1]),
        "scan_output_axes": g.maybe([g.axis(x.rank)]),
        "scan_output_directions": g.maybe([0], [1]),
    }
    holding(g, op, [state, x], captured, 2, body=body, num_scan_inputs=1, **options)


@recipe("SplitToSequence", FILLED, 1.5)
def sequence(g: Graph, op: str) -> None:
    """Makes a sequence, edits it, and gets a tensor out of it. Only that tensor is a value of the graph."""
    x = g.operand(op, 1)
    axis = g.axis(x.rank)
    require(max(x.shape[axis]) <= 40)
    nodes, operands = [], [x]

    def then(op: str, *inputs: Value | None, **options: object) -> Value:
        node, used = g.node(op, inputs, 1, options)
        nodes.append(node)
        operands.extend(v for v in used if v.sets)
        return Value(node.output[0], [])

    if g.chance(0.5):
        parts = then(op, x, g.maybe(g.given(g.between(2, 3))), axis=axis)
    elif g.chance(0.7):
        parts = then("SequenceConstruct", x, g.shaped(x.dtype, x.shape))
    else:
        parts = then("SequenceInsert", then("SequenceEmpty", dtype=helper.np_dtype_to_tensor_dtype(x.dtype)), x)
    if g.chance(0.5):
        parts = then("SequenceInsert", parts, x, g.maybe(g.given(g.pick(0, 1, -1))))
        if g.chance(0.5):
            parts = then("SequenceErase", parts, g.maybe(g.given(g.pick(0, -2))))
    if g.chance(0.15):
        then("SequenceLength", parts)
    elif g.chance(0.4):
        then("SequenceAt", parts, g.given(g.pick(0, -1), INT64))
    else:
        then("ConcatFromSequence", parts, axis=axis, new_axis=g.maybe(0, 1))
    g.commit(nodes, operands, PLAIN, terms=1)
