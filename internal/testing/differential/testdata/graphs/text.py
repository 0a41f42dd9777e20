"""Recipes for operators on strings."""

from typing import Any

from .builder import INT64, Graph
from .recipe import FILLED, recipe


@recipe("StringConcat", weight=0.3)
def concat(g: Graph, op: str) -> None:
    x = g.operand(op)
    g.add(op, x, g.partner(x))


@recipe("StringSplit", FILLED, 0.3)
def split(g: Graph, op: str) -> None:
    g.add_all(op, g.operand(op), outputs=2, delimiter=g.maybe(" ", "a", ""), maxsplit=g.maybe(1, 2))


@recipe("RegexFullMatch", weight=0.3)
def match(g: Graph, op: str) -> None:
    g.add(op, g.operand(op), pattern=g.pick("a.*", "[a-z]+", r"\w+ \w+", "(?i)a|b", "", r"\d", "n.e"))


@recipe("TfIdfVectorizer", FILLED, 0.3)
def count_grams(g: Graph, op: str) -> None:
    x = g.fresh(INT64, [*[g.between(1, 3)] * g.between(0, 1), g.length], (0, 3), 0)
    shortest = g.between(1, 2)
    options: dict[str, Any] = {
        "pool_int64s": [0, 1, 3, 0, 1, 2, 2, 3, 0],
        "ngram_counts": [0, 3],
        "ngram_indexes": g.some(range(6), 6),
        "weights": g.maybe([0.5, 1.0, 2.0, 0.25, 4.0, 1.5]),
    }
    lengths = {"min_gram_length": shortest, "max_gram_length": g.between(shortest, 2)}
    g.add_all(op, x, outputs=1, mode=g.pick("TF", "IDF", "TFIDF"), max_skip_count=g.between(0, 2), **options, **lengths)


@recipe("com.microsoft:MurmurHash3", weight=0.3)
def murmur(g: Graph, op: str) -> None:
    g.add(op, g.operand(op), seed=g.maybe(7, -1), positive=g.maybe(0, 1))
