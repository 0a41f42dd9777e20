"""Export recurrent layers of 32 inputs, with seeded random weights, for speed tests.

Usage: python make_recurrent.py OUTPUT_FOLDER
"""

import sys
from pathlib import Path

import torch
from torch import nn


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, layer, states in [("lstm", nn.LSTM(32, 32, bidirectional=True), "hc"), ("gru", nn.GRU(32, 128), "h")]:
        torch.onnx.export(
            layer.eval(),
            (torch.randn(5, 1, 32),),
            folder / f"{name}.onnx",
            input_names=["x"],
            output_names=["y", *states],
            dynamic_axes={"x": {0: "steps"}, "y": {0: "steps"}},
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    main()
