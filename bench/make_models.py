"""Export full-size models with seeded random weights, for speed tests.

Usage: python make_models.py OUTPUT_FOLDER

Writes <name>/model.onnx and <name>/inputs.npz (keyed by input name). As in most
published models, the batch (and the sequence length) is dynamic in the graph.
Needs numpy, onnx, onnxruntime, torch, torchvision and transformers.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime as ort
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static
from torch import Tensor, nn
from torchvision import models
from transformers import BertConfig, BertModel

Inputs = dict[str, Tensor]
Case = tuple[nn.Module, Inputs]


class MiniLM(nn.Module):
    """The architecture of all-MiniLM-L6-v2, returning the last hidden state."""

    def __init__(self) -> None:
        super().__init__()
        config = BertConfig(
            hidden_size=384,
            num_hidden_layers=6,
            num_attention_heads=12,
            intermediate_size=1536,
            initializer_range=0.04,
            attn_implementation="eager",
        )
        self.bert = BertModel(config, add_pooling_layer=False)

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor) -> Tensor:
        return self.bert(input_ids=ids, attention_mask=mask, token_type_ids=types)[0]


def minilm() -> Case:
    ids = torch.randint(1000, 30000, (1, 128))
    return MiniLM(), {
        "input_ids": ids,
        "attention_mask": torch.ones_like(ids),
        "token_type_ids": torch.zeros_like(ids),
    }


def images(count: int) -> Tensor:
    """Smooth colour patches with fine noise, scaled like normalised photographs."""
    patches = nn.functional.interpolate(torch.randn(count, 3, 8, 8), size=224, mode="bicubic")
    return patches + 0.3 * torch.randn_like(patches)


def cnn(model: nn.Module) -> Case:
    """Fit the batch-norm statistics, so that activations neither vanish nor explode."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
        elif isinstance(layer, nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
    model.train()(images(8))
    return model, {"input": images(1)}


def ranker() -> Case:
    layers = [nn.Linear(256, 512), nn.Linear(512, 256), nn.Linear(256, 1)]
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight)
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2], nn.Sigmoid())
    return model, {"input": torch.randn(256, 256)}


CASES: dict[str, Callable[[], Case]] = {
    "minilm-l6": minilm,
    "resnet50": lambda: cnn(models.resnet50()),
    "resnet18": lambda: cnn(models.resnet18()),
    "mobilenet-v3-large": lambda: cnn(models.mobilenet_v3_large()),
    "ranker-mlp": ranker,
}


def export(model: nn.Module, inputs: Inputs, folder: Path) -> None:
    # Non-zero biases: the exporter would merge identical all-zero tensors.
    for name, parameter in model.named_parameters():
        if name.endswith("bias") or "LayerNorm" in name:
            parameter.add_(0.02 * torch.randn_like(parameter))
    axes = {0: "batch", 1: "sequence"} if "input_ids" in inputs else {0: "batch"}
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        str(folder / "model.onnx"),
        input_names=list(inputs),
        output_names=["output"],
        dynamic_axes={name: axes for name in [*inputs, "output"]},
        opset_version=17,
        dynamo=False,
    )
    np.savez(folder / "inputs.npz", **{name: x.numpy() for name, x in inputs.items()})


def check(folder: Path, want: np.ndarray) -> None:
    """Fail unless the saved model matches PyTorch and its output is lively."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(str(folder / "model.onnx"), options)
    (got,) = session.run(None, dict(np.load(folder / "inputs.npz")))
    if not (np.isfinite(got).all() and 0.05 < got.std() < 50):
        raise ValueError(f"{folder.name}: degenerate output")
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-3 * np.abs(want).max())
    print(f"{folder.name}: output {got.shape}, std {got.std():.2f}")


def quantize(source: Path, static: bool) -> None:
    """Write the model with 8-bit weights beside it. Its activations are quantised by fixed scales, or as it runs.

    The weights keep to 7 bits, since the peers' products saturate otherwise on processors without VNNI.
    """
    folder = source.with_name(source.name + "-int8")
    folder.mkdir(exist_ok=True)
    files = source / "model.onnx", folder / "model.onnx"
    if static:
        batches = iter([dict(np.load(source / "inputs.npz"))])
        reader = SimpleNamespace(get_next=lambda: next(batches, None))
        quantize_static(*files, reader, activation_type=QuantType.QUInt8, per_channel=True, reduce_range=True)
    else:
        quantize_dynamic(*files, reduce_range=True)
    shutil.copy(source / "inputs.npz", folder)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description="Export full-size models for speed tests.")
    parser.add_argument("output", type=Path, help="folder to write the models into")
    output: Path = parser.parse_args().output
    torch.set_num_threads(1)
    for name, build in CASES.items():
        torch.manual_seed(0)
        model, inputs = build()
        export(model, inputs, output / name)
        check(output / name, model(*inputs.values()).numpy())
    quantize(output / "minilm-l6", static=False)
    quantize(output / "resnet18", static=True)


if __name__ == "__main__":
    main()
