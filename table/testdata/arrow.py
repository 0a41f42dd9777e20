"""Write Parquet files with pyarrow, or check what weft has made of them: arrow.py write|check FOLDER."""

import datetime as dt
import json
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

OPTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "spark": {"use_deprecated_int96_timestamps": True, "compression": "gzip", "row_group_size": 2},
    "recent": {"data_page_version": "2.0", "compression": "zstd", "use_dictionary": False},
}


def every_type() -> Any:
    def column(first: Any, last: Any, kind: Any = None) -> Any:
        return pa.array([first, None, last], kind)

    epoch = dt.datetime(1970, 1, 1)
    return pa.table(
        {
            "f32": column(0.1, float("nan"), pa.float32()),
            "f16": column(np.float16(0.5), np.float16(-2), pa.float16()),
            "i8": column(-128, 1, pa.int8()),
            "u32": column(2**32 - 1, 0, pa.uint32()),
            "u64": column(2**64 - 1, 0, pa.uint64()),
            "flag": column(True, False),
            "text": column("01234", "é"),
            "category": column("NA", "NA").dictionary_encode(),
            "money": column(Decimal("-12.50"), Decimal("0.05")),
            "day": column(dt.date(1969, 12, 31), dt.date(2020, 2, 29)),
            "time": column(dt.time(1, 2, 3, 500000), dt.time()),
            "moment": column(dt.datetime(1960, 1, 2, 3, 4, 5, 6), epoch),
            "utc": column(dt.datetime(2020, 1, 2, 3, 4, 5), epoch, pa.timestamp("ms", "UTC")),
            "nothing": column(None, None),
            "list": column([1.5, None], []),
            "matrix": column([[1, 2], [3, 4]], [[5], None]),
            "struct": column({"a": 1, "b": ["x"]}, {"a": None, "b": None}),
            "map": column([("k", 1)], [], pa.map_(pa.string(), pa.int64())),
            "bytes": column(b"\xff", b""),
        }
    )


def long_table() -> Any:
    """Return rows that span many pages and groups, with nulls all over."""
    rng = np.random.default_rng(0)

    def holes(values: list[Any]) -> list[Any]:
        return [None if rng.random() < 0.1 else value for value in values]

    count = 20_000
    return pa.table(
        {
            "x": holes(rng.normal(size=count).tolist()),
            "n": holes(rng.integers(-(2**62), 2**62, count).tolist()),
            "flag": holes((rng.random(count) < 0.5).tolist()),
            "text": holes([f"{n:05}" for n in rng.integers(0, 3000, count)]),
            "list": holes([holes(list(range(n))) for n in rng.integers(0, 5, count)]),
        }
    )


def write(folder: Path) -> None:
    for name, options in OPTIONS.items():
        pq.write_table(every_type(), folder / f"{name}.parquet", **options)
    pq.write_table(long_table(), folder / "long.parquet", row_group_size=7001, data_page_size=2000)


def stored_types(path: Path) -> list[tuple[str, ...]]:
    """A plain INT64 is the same as one that says that it is signed, and a float16 is widened."""
    plain = {"Int(bitWidth=64, isSigned=true)": "None", "Int(bitWidth=32, isSigned=true)": "None"}
    columns = [c for c in pq.ParquetFile(path).schema if c.path != "f16"]
    return [(c.path, c.physical_type, plain.get(str(c.logical_type), str(c.logical_type))) for c in columns]


def check(folder: Path) -> None:
    for path in folder.glob("*.parquet"):
        # Arrow's own schema, which weft does not copy, has types that Parquet lacks.
        theirs, ours = pq.read_table(path), pq.read_table(f"{path}.copy")
        assert repr(ours.cast(theirs.schema).to_pylist()) == repr(theirs.to_pylist()), path
        assert stored_types(path) == stored_types(Path(f"{path}.copy")), path
    assert [json.loads(line) for line in (folder / "long.jsonl").open()] == long_table().to_pylist()

    own = pq.read_table(folder / "own")
    types = "float string uint8 int16 bool string int64 double bool string string"
    assert [str(t) for t in own.schema.types] == types.split(), own.schema
    assert own.column_names == ["z[0]", "a", "u8", "i16", "t", "c", "i", "f", "b", "s", "m"]
    assert [list(row.values()) for row in own.to_pylist()] == [
        [0.5, "é", 255, -5, False, "007", 1, 1.0, True, "a", "1"],
        [-1.0, "", 0, 0, True, "", None, 0.5, None, None, "x"],
    ]
    assert pq.read_table(folder / "empty").to_pydict() == {"x": []}


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
