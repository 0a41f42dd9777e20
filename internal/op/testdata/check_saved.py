"""Checks saved models with onnx.checker, and ONNX Runtime's answers against weft's.

Each folder in the one that is given holds model.onnx, and its inputs and
expected outputs as NAME.pb. Every fault is printed, and the status is 1 if any.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime


def check(folder: Path, options: Any) -> None:
    def read(name: str) -> Any:
        return onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{name}.pb"))

    model = str(folder / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model, options)
    results = session.run(None, {port.name: read(port.name) for port in session.get_inputs()})
    for port, got in zip(session.get_outputs(), results, strict=True):
        want = read(port.name)
        if want.dtype.kind == "f":
            tolerance = 4e-3 if want.dtype == np.float16 else 1e-5
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)


def main() -> int:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    status = 0
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        try:
            check(folder, options)
        except Exception as fault:  # ONNX Runtime's errors have no narrower base.
            print(f"{folder.name}: {' '.join(str(fault).split())}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
