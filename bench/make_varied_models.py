"""Export models of other kinds than float encoders and classifiers, for speed tests.

Usage: python make_varied_models.py OUTPUT_FOLDER

Writes what make_models.py writes, and needs the same.
"""

import sys
from pathlib import Path
from typing import Any

import make_models
import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torchvision.models.segmentation import deeplabv3_mobilenet_v3_large

Arrays = dict[str, Any]

rng = np.random.default_rng(0)


class OneOutput(nn.Module):
    """A module that returns only one of another's outputs."""

    def __init__(self, inner: nn.Module, key: int | str) -> None:
        super().__init__()
        self.inner, self.key = inner, key

    def forward(self, x: Tensor) -> Tensor:
        return self.inner(x)[self.key]


def save_node(folder: Path, node: onnx.NodeProto, inputs: Arrays, output: int, constants: Arrays) -> None:
    """Write a model of one node, whose output has the given element type."""
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    result = helper.make_tensor_value_info("output", output, None)
    weights = [numpy_helper.from_array(x, name) for name, x in constants.items()]
    graph = helper.make_graph([node], folder.name, ports, [result], weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "model.onnx")
    np.savez(folder / "inputs.npz", **inputs)


def trees(folder: Path, count: int, depth: int, rows: int, features: int) -> None:
    """Write a regressor of full trees."""
    forks, size = 2**depth - 1, 2 ** (depth + 1) - 1
    tree, at = np.divmod(np.arange(count * size), size)
    leaf = at >= forks
    node = helper.make_node(
        "TreeEnsembleRegressor",
        ["x"],
        ["output"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=tree,
        nodes_nodeids=at,
        nodes_featureids=rng.integers(0, features, at.size),
        nodes_values=rng.normal(0, 0.7, at.size).tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LT").tolist(),
        nodes_truenodeids=np.where(leaf, 0, 2 * at + 1),
        nodes_falsenodeids=np.where(leaf, 0, 2 * at + 2),
        target_treeids=tree[leaf],
        target_nodeids=at[leaf],
        target_ids=0 * at[leaf],
        target_weights=rng.normal(0, 0.1, leaf.sum()).tolist(),
    )
    save_node(folder, node, {"x": rng.standard_normal((rows, features), np.float32)}, TensorProto.FLOAT, {})


def suppression(folder: Path, boxes: int, classes: int) -> None:
    """Write a detector's last step, with few scores above the threshold."""
    inputs = {
        "boxes": (rng.random((1, boxes, 4)) * [640, 640, 200, 200]).astype(np.float32),
        "scores": (rng.random((1, classes, boxes)) ** 200).astype(np.float32),
    }
    limits = {"most": np.array([100]), "overlap": np.array([0.45], np.float32), "least": np.array([0.25], np.float32)}
    node = helper.make_node("NonMaxSuppression", [*inputs, *limits], ["output"], center_point_box=1)
    save_node(folder, node, inputs, TensorProto.INT64, limits)


def regions(folder: Path, count: int, channels: int) -> None:
    """Write the pooling of a two-stage detector."""
    corners = np.sort(rng.random((count, 2, 2)) * 50, axis=1).reshape(count, 4).astype(np.float32)
    x = rng.standard_normal((1, channels, 50, 50), np.float32)
    inputs = {"x": x, "regions": corners, "images": np.zeros(count, np.int64)}
    node = helper.make_node("RoiAlign", list(inputs), ["output"], output_height=7, output_width=7, sampling_ratio=2)
    save_node(folder, node, inputs, TensorProto.FLOAT, {})


@torch.no_grad()
def main() -> None:
    output = Path(sys.argv[1])
    torch.manual_seed(0)
    trees(output / "trees", count=1000, depth=7, rows=1000, features=40)
    suppression(output / "suppression", boxes=8400, classes=80)
    regions(output / "regions", count=300, channels=256)
    segmenter = OneOutput(deeplabv3_mobilenet_v3_large(weights_backbone=None), "out")
    make_models.export(*make_models.cnn(segmenter), output / "deeplab")
    lstm = OneOutput(nn.LSTM(80, 128, 2, batch_first=True, bidirectional=True), 0)
    make_models.export(lstm, {"input": torch.randn(1, 600, 80)}, output / "lstm")


if __name__ == "__main__":
    main()
