"""Recipes for the operators of ai.onnx.ml."""

from typing import Any

from .builder import FLOAT32, INT64, Graph
from .recipe import FILLED, FINITE, MODEST, ROUNDS, STEPS, recipe
from .value import Value, fixed, require


def table(g: Graph, op: str) -> tuple[Value, int]:
    """Rows of features, and how many those are."""
    x = g.operand(op, 2, 2, kinds="fi")
    require(fixed(x.shape[1]) and x.least[1] <= 200)
    return x, x.least[1]


def numbers(g: Graph, count: int) -> list[float]:
    return [g.between(-8, 8) / 4 for _ in range(count)]


@recipe("ai.onnx.ml:Scaler", ROUNDS | FILLED, 0.3)
def scaler(g: Graph, op: str) -> None:
    x, features = table(g, op)
    count = g.pick(1, features)
    g.add(op, x, offset=numbers(g, count), scale=numbers(g, count))


@recipe("ai.onnx.ml:Normalizer", ROUNDS | FILLED | FINITE | MODEST, 0.3)
def normalizer(g: Graph, op: str) -> None:
    x, features = table(g, op)
    g.add(op, x, norm=g.pick("MAX", "L1", "L2"), terms=features)


@recipe("ai.onnx.ml:Binarizer", STEPS | FILLED | FINITE, 0.2)
def binarizer(g: Graph, op: str) -> None:
    g.add(op, g.operand(op), threshold=g.maybe(0.5, -1.0))


@recipe("ai.onnx.ml:Imputer", STEPS | FILLED, 0.3)
def imputer(g: Graph, op: str) -> None:
    x, features = table(g, op)
    require(x.is_float)
    g.add(op, x, imputed_value_floats=numbers(g, g.pick(1, features)), replaced_value_float=g.pick(float("nan"), 0.0))


@recipe("ai.onnx.ml:ArrayFeatureExtractor", FILLED, 0.2)
def extractor(g: Graph, op: str) -> None:
    x = g.operand(op, 1)
    g.add(op, x, g.fresh(INT64, [g.between(1, 4)], (0, x.least[-1] - 1)))


@recipe("ai.onnx.ml:LabelEncoder", weight=0.3)
def label_encoder(g: Graph, op: str) -> None:
    x = g.operand(op, kinds="iO")
    keys: dict[str, Any] = {"keys_int64s": [1, -2, 0]} if x.dtype.kind == "i" else {"keys_strings": ["a", "", "née"]}
    values: list[dict[str, Any]] = [
        {"values_int64s": [7, 8, 9], "default_int64": g.maybe(3)},
        {"values_floats": [0.5, 1.0, -2.0], "default_float": g.maybe(3.0)},
        {"values_strings": ["x", "y", "z"], "default_string": g.maybe("other")},
    ]
    g.add(op, x, **keys, **g.pick(*values))


@recipe("ai.onnx.ml:OneHotEncoder", FILLED | MODEST, 0.2)
def one_hot_encoder(g: Graph, op: str) -> None:
    g.add(op, g.operand(op, 1, 3, kinds="i"), cats_int64s=g.some(range(-2, 5)))


@recipe("ai.onnx.ml:LinearRegressor", ROUNDS | FILLED | FINITE | MODEST, 0.3)
def linear(g: Graph, op: str) -> None:
    (x, features), targets = table(g, op), g.between(1, 3)
    g.add(
        op,
        x,
        targets=targets,
        coefficients=numbers(g, targets * features),
        intercepts=numbers(g, targets),
        terms=64 * features,
    )


@recipe("ai.onnx.ml:SVMRegressor", ROUNDS | FILLED | FINITE | MODEST, 0.3)
def support_vectors(g: Graph, op: str) -> None:
    (x, features), count = table(g, op), g.between(1, 5)
    kernel = {"kernel_type": g.pick("LINEAR", "POLY", "RBF", "SIGMOID"), "kernel_params": [0.25 / features, 0.5, 2.0]}
    model = {"support_vectors": numbers(g, count * features), "coefficients": numbers(g, count), "rho": numbers(g, 1)}
    g.add(op, x, n_supports=count, terms=64 * features, **kernel, **model)


@recipe("ai.onnx.ml:TreeEnsembleRegressor", STEPS | FILLED, 0.6)
def forest(g: Graph, op: str) -> None:
    """Full trees, whose leaves are multiples of a quarter and so add up exactly."""
    x, features = table(g, op)
    require(x.dtype == FLOAT32)
    trees, branches, targets = g.pick(1, 2, 8, 64), 2 ** g.between(1, 4) - 1, g.between(1, 3)
    nodes = [(tree, i) for tree in range(trees) for i in range(2 * branches + 1)]
    # Each leaf votes for each target, since ONNX Runtime drops the base value of one without votes.
    votes = [(tree, i, target) for tree, i in nodes if i >= branches for target in range(targets)]
    tests = g.some(["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"])
    g.add(
        op,
        x,
        n_targets=targets,
        aggregate_function=g.maybe("SUM", "AVERAGE", "MIN", "MAX"),
        base_values=g.maybe(numbers(g, targets)),
        nodes_treeids=[tree for tree, _ in nodes],
        nodes_nodeids=[i for _, i in nodes],
        nodes_modes=[g.pick(*tests) if i < branches else "LEAF" for _, i in nodes],
        nodes_featureids=[g.between(0, features - 1) for _ in nodes],
        nodes_values=numbers(g, len(nodes)),
        nodes_truenodeids=[(2 * i + 1) * (i < branches) for _, i in nodes],
        nodes_falsenodeids=[(2 * i + 2) * (i < branches) for _, i in nodes],
        nodes_missing_value_tracks_true=g.maybe([g.between(0, 1) for _ in nodes]),
        target_treeids=[tree for tree, _, _ in votes],
        target_nodeids=[i for _, i, _ in votes],
        target_ids=[target for _, _, target in votes],
        target_weights=numbers(g, len(votes)),
    )
