"""Recipes for ONNX Runtime's own attention operators."""

from typing import Any

import numpy as np

from .builder import FLOAT32, INT64, Graph
from .narrow import TRAITS
from .recipe import recipe
from .runtime import RECENT
from .value import Size, Value, require

INT32 = np.dtype("int32")
POSITIONS = 400  # The rows of a table of angles.


def fresh(g: Graph, *sizes: int | Size) -> Value:
    return g.fresh(FLOAT32, sizes, constant=0)


def each_set(g: Graph, sets: list[Any], dtype: Any = INT32) -> Value:
    return g.source([np.array(data, dtype) for data in sets], constant=False, parameter=True)


def angles(g: Graph, pairs: int) -> list[Value]:
    turns = g.rng.uniform(0, 7, [POSITIONS, pairs])
    return [g.given(f(turns), FLOAT32) for f in (np.cos, np.sin)]


@recipe("com.microsoft:RotaryEmbedding", TRAITS, 0.5)
def rotary(g: Graph, op: str) -> None:
    batch, heads, width, length = g.between(1, 3), g.between(1, 3), g.pick(4, 8, 16), g.length_or(1, 4)
    x = fresh(g, batch, heads, length, width) if g.chance(0.4) else fresh(g, batch, length, heads * width)
    rotated = g.pick(None, width, width // 2)
    positions = g.fresh(INT64, g.pick([g.size(1)], [g.size(batch), length]), (0, 50))
    options: dict[str, Any] = {"interleaved": g.maybe(0, 1), "rotary_embedding_dim": rotated}
    options["num_heads"] = heads if rotated else None
    g.add(op, x, positions, *angles(g, (rotated or width) // 2), **options)


@recipe("com.microsoft:GroupQueryAttention", TRAITS, 1.5)
def grouped(g: Graph, op: str) -> None:
    groups, width, kind = g.between(1, 3), g.pick(16, 32), g.pick("prompt", "token", "token", "more")
    heads, batch = groups * g.between(1, 3), 1 if kind == "more" else g.between(1, 3)
    varying = tuple(max(n, 1) for n in g.length)
    few = g.size(1 if kind == "token" else g.between(2, 5))
    new, past = (varying, g.size(0)) if kind == "prompt" else (few, varying)
    totals = [a + b for a, b in zip(new, past, strict=True)]
    window = g.pick(None, None, -1, 1, 3)
    # The first sequence is the longest. What padding gives is open once no key is in its window.
    padded = kind == "token" or (RECENT and window is None)
    ends = [[n, *(g.between(1, n) if padded else n for _ in range(batch - 1))] for n in totals]
    room = g.pick(past, past, g.size(max(totals) + g.between(0, 3)))
    parts = [heads + 2 * groups] if g.chance(0.3) else [heads, groups, groups]
    operands: list[Value | None] = [fresh(g, batch, new, n * width) for n in parts]
    operands += [None] * (3 - len(parts))
    operands += [None] * 2 if not any(room) and g.chance(0.5) else [fresh(g, batch, groups, room, width) for _ in "kv"]
    operands.append(each_set(g, [[n - 1 for n in row] for row in ends]))
    operands.append(g.source([np.array(n, INT32) for n in totals], len(set(totals)) == 1, parameter=True))
    options: dict[str, Any] = {"num_heads": heads, "kv_num_heads": groups, "scale": g.maybe(0.3)}
    options |= {"softcap": g.pick(None, None, 2.0), "local_window_size": window}
    if g.chance(0.6):
        options |= {"do_rotary": 1, "rotary_interleaved": g.maybe(0, 1)}
        options["cos_cache"], options["sin_cache"] = angles(g, g.pick(8, width // 2))
        options["position_ids"] = g.fresh(INT64, [batch, new], (0, 50)) if g.chance(0.3) else None
    if g.chance(0.25):
        options["attention_bias"] = fresh(g, g.pick(1, batch), g.pick(1, heads), new, tuple(totals))
    options |= g.pick({}, {}, {}, {"smooth_softmax": 1}, {"head_sink": g.fresh(FLOAT32, [heads])})
    options["qk_output"] = stage = g.pick(None, None, None, 2, 1 if RECENT else None)
    g.add_all(op, *operands, outputs=3 + bool(stage), terms=256 + max(totals), **options)


@recipe("com.microsoft:MultiHeadAttention", TRAITS)
def multi_head(g: Graph, op: str) -> None:
    batch, heads, width, kind = g.between(1, 3), g.between(1, 3), g.pick(4, 8), g.pick("plain", "cross", "past", "room")
    require(RECENT or kind != "room")
    varying = tuple(max(n, 1) for n in g.length)
    queries, past = (g.pick(1, 3), varying) if kind in ("past", "room") else (varying, g.size(0))
    keys = g.pick(queries, 5) if kind in ("plain", "cross") else queries
    totals = tuple(a + b for a, b in zip(g.size(keys), past, strict=True))
    shape = [batch, heads, keys, width] if kind == "cross" else [batch, keys, heads * width]
    operands: list[Value | None] = [fresh(g, batch, queries, heads * width), fresh(g, *shape), fresh(g, *shape)]
    options: dict[str, Any] = {"num_heads": heads, "scale": g.maybe(0.3), "bias": g.bias(FLOAT32, [3 * heads * width])}
    if kind == "room":
        options["past_sequence_length"] = each_set(g, [[n] for n in past])
    elif g.chance(0.5):
        options["key_padding_mask"] = g.fresh(INT32, [batch], (1, min(totals)))
    if kind in ("past", "room"):
        room = past if kind == "past" else max(totals) + 2
        options["past_key"], options["past_value"] = (fresh(g, batch, heads, room, width) for _ in "kv")
    if kind != "room" and g.chance(0.3):
        options["attention_bias"] = fresh(g, g.pick(1, batch), g.pick(1, heads), queries, totals)
    options["unidirectional"] = g.maybe(0, 1) if keys == queries and kind != "cross" else None
    outputs = 3 if kind in ("past", "room") else 1
    g.add_all(op, *operands, outputs=outputs, terms=256 + max(totals), **options)
