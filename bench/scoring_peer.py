"""Make, score and compare tables with pandas and ONNX Runtime, for scoring.py."""

import sys
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

TYPES = {"age": "float32", "fare": "float32", "country": "str", "zip": "str", "plan": "int64"}


def read(path: str) -> Any:
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype=TYPES, keep_default_na=False, na_values={"age": [""], "fare": [""]})


def write(frame: Any, path: str) -> None:
    (frame.to_parquet if path.endswith(".parquet") else frame.to_csv)(path, index=False)


def make(sample: str, rows: str, path: str) -> None:
    """Draw each column from the sample by itself, so that few rows repeat."""
    frame, rng = read(sample), np.random.default_rng(0)
    write(pd.DataFrame({name: rng.choice(frame[name].to_numpy(), int(rows)) for name in TYPES}), path)


def score(model: str, table: str, path: str) -> None:
    frame, session, parts = read(table), onnxruntime.InferenceSession(model), []
    for start in range(0, len(frame), 50_000):
        inputs = {name: frame[name].iloc[start : start + 50_000].to_numpy()[:, None] for name in TYPES}
        labels, maps = session.run(None, inputs)
        scores = np.array([(m[0], m[1]) for m in maps], np.float32)
        parts.append(pd.DataFrame({"label": labels, "0": scores[:, 0], "1": scores[:, 1]}))
    write(pd.concat(parts), path)


def compare(ours: str, theirs: str) -> None:
    np.testing.assert_allclose(read(ours).to_numpy(float), read(theirs).to_numpy(float), rtol=0, atol=1e-5)


if __name__ == "__main__":
    commands: dict[str, Any] = {"make": make, "score": score, "compare": compare}
    commands[sys.argv[1]](*sys.argv[2:])
