"""Checks a model, and runs it in ONNX Runtime: run.py MODEL INPUTS.npz OUTPUTS.npz."""

import sys

import numpy as np
import onnx
import onnxruntime


def main(model: str, inputs: str, outputs: str) -> None:
    onnx.checker.check_model(model)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    np.savez(outputs, **dict(zip(names, session.run(names, dict(np.load(inputs))), strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
