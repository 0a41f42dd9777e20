"""Recipes for recurrent layers."""

import numpy as np

from .builder import Graph
from .recipe import FILLED, FINITE, MODEST, ROUNDS, recipe
from .value import require

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ACTIVATIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}


@recipe("RNN GRU LSTM", ROUNDS | FILLED | FINITE | MODEST, 1.5)
def recurrent(g: Graph, op: str) -> None:
    x = g.operand(op, 3, 3)
    steps, batch, features = x.shape
    require(max(steps) <= 400 and max(batch) <= 130)
    direction, hidden = g.maybe("forward", "reverse", "bidirectional"), g.pick(1, 2, 3, 8, 17, 40)
    ways, rows = 1 + (direction == "bidirectional"), GATES[op] * hidden
    operands = [
        g.weights(x.dtype, [ways, rows, features], max(features)),
        g.weights(x.dtype, [ways, rows, hidden], 4 * hidden),
        g.bias(x.dtype, [ways, 2 * rows]),
        g.fresh(np.dtype("int32"), [batch], (1, min(steps))) if g.chance(0.3) else None,
        g.bias(x.dtype, [ways, batch, hidden]),
    ]
    options: dict[str, object] = {"direction": direction, "hidden_size": hidden, "clip": g.pick(None, None, 0.7)}
    if g.chance(0.3):
        options["activations"] = [g.pick("Tanh", "Sigmoid", "Softsign") for _ in range(ways * ACTIVATIONS[op])]
    if op == "GRU":
        options["linear_before_reset"] = g.maybe(0, 1)
    elif op == "LSTM":
        operands += [g.bias(x.dtype, [ways, batch, hidden]), g.bias(x.dtype, [ways, 3 * hidden])]
        options["input_forget"] = g.pick(None, None, 1)
    g.add_all(op, x, *operands, outputs=g.between(1, 2 + (op == "LSTM")), terms=256 + max(features), **options)
