"""Writes a random ONNX graph, with ONNX Runtime's answers, for each seed in a range."""

import argparse
import faulthandler
import re
from pathlib import Path

import numpy as np
import onnx
from graphs.builder import Graph
from graphs.recipe import RECIPES
from graphs.runtime import model_of
from layout import write_case


def write_graph(folder: Path, seed: int, every: bool, ops: list[str]) -> None:
    g = Graph(seed)
    g.grow(g.between(1, 2) if ops else g.pick(1, 2, 3, 5, 8, 12, 20, 30), ops)
    used = {name for node in g.nodes for name in node.input}
    outputs = [v for v in g.results if v.name not in used or g.chance(0.1) or every]
    model = model_of(g.proto(g.inputs, outputs), g.opset)
    onnx.checker.check_model(model)
    sets = [({v.name: v.sets[i] for v in g.inputs}, {v.name: v.sets[i] for v in outputs}) for i in range(len(g.length))]
    write_case(folder, model, sets, {"rtol": 0, "atol": 0, "atol_by_output": {v.name: v.tolerance for v in outputs}})
    (folder / "model.txt").write_text("".join(line + "\n" for line in [f"opset {g.opset}", *g.listing]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    parser.add_argument("--every", action="store_true", help="make every value an output")
    parser.add_argument("--ops", help="a regular expression for the recipes of small graphs; default: all, in any size")
    args = parser.parse_args()
    ops = [op for op in RECIPES if args.ops and re.search(args.ops, op)]
    faulthandler.enable()  # It shows the recipe for which ONNX Runtime crashes.
    np.seterr(all="ignore")
    for seed in range(args.first, args.end):
        try:
            write_graph(args.folder / str(seed), seed, args.every, ops)
        except Exception as error:
            error.add_note(f"The seed is {seed}.")
            raise


if __name__ == "__main__":
    main()
