"""Export a bidirectional LSTM of 32 units, with seeded random weights, for speed tests.

Usage: python make_lstm.py OUTPUT_FILE
"""

import sys

import torch
from torch import nn


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    torch.onnx.export(
        nn.LSTM(32, 32, bidirectional=True).eval(),
        (torch.randn(5, 1, 32),),
        sys.argv[1],
        input_names=["x"],
        output_names=["y", "h", "c"],
        dynamic_axes={"x": {0: "steps"}, "y": {0: "steps"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
