"""`weft serve` under load on loopback, beside KServe's Python server. The clients share the cores with the server."""

import base64
import contextlib
import json
import os
import re
import signal
import socket
import struct
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import models
import numpy as np
from timing import Settings, duration, medians, print_table, run

EMBEDDER = "hf:Xenova/all-MiniLM-L6-v2"
SECONDS = 10  # Times the seconds of the settings.


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def running(command: Sequence[str], port: int, probe: str | None) -> Iterator[int]:
    """Give the id of a server's process, once it is ready."""
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            while process.poll() is None:
                time.sleep(0.5)
                with contextlib.suppress(OSError):
                    url = f"http://127.0.0.1:{port}{probe}"
                    (urllib.request.urlopen(url) if probe else socket.create_connection(("127.0.0.1", port))).close()
                    break
            time.sleep(1)  # Other workers may be later.
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def weft_server(settings: Settings, port: int, *args: str) -> contextlib.AbstractContextManager[int]:
    command = settings.weft("serve", "--listen", f"127.0.0.1:{port}", "--log-level", "warn", *args)
    return running(command, port, "/v2/health/ready")


def workload(settings: Settings, name: str, path: str, headers: dict[str, str], bodies: Sequence[bytes]) -> Path:
    file = settings.work / f"{name}.load.json"
    encoded = [base64.b64encode(body).decode() for body in bodies]
    file.write_text(json.dumps({"path": path, "headers": headers, "bodies": encoded}))
    return file


def load(settings: Settings, port: int, file: Path, clients: int, rate: float = 0) -> dict[str, Any]:
    flags = [f"-port={port}", f"-clients={clients}", f"-seconds={SECONDS * settings.seconds}", f"-rate={rate}"]
    return dict(json.loads(run([str(settings.work / "load"), *flags, str(file)]).out))


def field(number: int, content: bytes) -> bytes:
    """Return a field of a protocol buffer, whose content is shorter than 16 KiB."""
    size = len(content)
    return bytes([number << 3 | 2, *([size] if size < 128 else [size & 127 | 128, size >> 7])]) + content


def ranker_workloads(settings: Settings, rows: np.ndarray) -> dict[str, Path]:
    tensor = {"name": "input", "datatype": "FP32", "shape": [1, rows.shape[1]]}
    texts = [json.dumps({"id": "1", "inputs": [{**tensor, "data": row.tolist()}]}).encode() for row in rows]
    sized = {**tensor, "parameters": {"binary_data_size": rows[0].nbytes}}
    head = json.dumps({"id": "1", "inputs": [sized], "parameters": {"binary_data_output": True}}).encode()
    shape = bytes([1, rows.shape[1] & 127 | 128, rows.shape[1] >> 7])
    start = field(1, b"model") + field(3, b"1") + field(5, field(1, b"input") + field(2, b"FP32") + field(3, shape))
    frames = [struct.pack(">BI", 0, len(m)) + m for row in rows for m in [start + field(7, row.tobytes())]]
    rest, method = "/v2/models/model/infer", "/inference.GRPCInferenceService/ModelInfer"
    length = {"Inference-Header-Content-Length": str(len(head))}
    return {
        "JSON": workload(settings, "json", rest, {"Content-Type": "application/json"}, texts),
        "binary": workload(settings, "binary", rest, length, [head + row.tobytes() for row in rows]),
        "gRPC": workload(settings, "grpc", method, {"Content-Type": "application/grpc", "TE": "trailers"}, frames),
    }


def score_in(answer: bytes) -> float:
    """Return the one number of an answer, which is at its end unless it is JSON."""
    with contextlib.suppress(ValueError):
        return float(json.loads(answer)["outputs"][0]["data"][0])
    return float(struct.unpack("<f", answer[-4:])[0])


def figures(settings: Settings, port: int, file: Path, clients: int) -> dict[str, Any]:
    rounds = [load(settings, port, file, clients) for _ in range(settings.rounds)]
    typical = medians([{key: r[key] for key in ("answered", "answered_p50", "answered_p99")} for r in rounds])
    return {**typical, "differing": sum(r["differing"] for r in rounds), "alone": rounds[0]["alone"]}


def row_of(name: str, f: dict[str, Any], base: dict[str, Any]) -> list[str]:
    times = [duration(f[key]) for key in ("answered_p50", "answered_p99")]
    return [name, f"{f['answered']:,.0f}", *times, f"{base['answered'] / f['answered']:.2f}"]


HEADER = ["requests a second", "median", "99th percentile", "weft ÷ it"]


def ranker(settings: Settings) -> None:
    case, port, rows = models.exported(settings, "ranker-mlp"), free_port(), []
    peer = [str(settings.work / "production" / "bin" / "python"), str(Path(__file__).with_name("serving_peer.py"))]
    for form, file in ranker_workloads(settings, case.inputs["input"]).items():
        with weft_server(settings, port, f"model={case.model}"):
            ours, idle = figures(settings, port, file, 64), load(settings, port, file, 1)
        assert ours["differing"] == 0, "an answer under load differs from the one alone"
        rows += [row_of(f"{form}, weft", ours, ours), [*row_of(f"{form}, weft, one client", idle, ours)[:-1], ""]]
        for workers in [0] if form == "gRPC" else sorted({1, settings.threads}):
            with running([*peer, str(case.model), str(port), str(workers)], port, None):
                theirs = figures(settings, port, file, 64)
            scores = [[score_in(base64.b64decode(answer)) for answer in f["alone"]] for f in (ours, theirs)]
            np.testing.assert_allclose(scores[0], scores[1], atol=1e-5)
            rows.append(row_of(f"{form}, KServe, workers: {max(workers, 1)}", theirs, ours))
    print_table(["ranker-mlp, 64 clients", *HEADER], rows)


def resident(process: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) >> 10


def overload(settings: Settings, port: int, process: int, file: Path, capacity: float) -> None:
    """Offer ten times the capacity, three times in a row, and then the usual load again."""
    rows = []
    for name, clients, rate in [("before", 64, 0.0), *[("ten times", 2000, 10 * capacity)] * 3, ("after", 64, 0.0)]:
        sizes: list[int] = []
        sample = threading.Timer(0.8 * SECONDS * settings.seconds, lambda into: into.append(resident(process)), [sizes])
        sample.start()
        f = load(settings, port, file, clients, rate)
        sample.join()
        refusals = [duration(f[key]) if key in f else "" for key in ("refused_p50", "refused_p99")]
        answers = [f"{f['answered']:,.0f}", duration(f["answered_p99"])]
        rows.append([name, *answers, f"{f['refused']:,.0f}", *refusals, f"{sizes[0]} MiB"])
    header = ["answered a second", "99th percentile", "refused a second", "median", "99th percentile", "resident"]
    print_table(["load", *header], rows)


def embedder(settings: Settings) -> None:
    words, rng = (Path(__file__).parent.parent / "LICENSE").read_text().split(), np.random.default_rng(0)
    texts = [" ".join(words[start : start + rng.integers(4, 12)]) for start in rng.integers(len(words) - 12, size=128)]
    bodies = [json.dumps({"input": text, "encoding_format": "base64"}).encode() for text in texts]
    file, port = workload(settings, "embed", "/v1/embeddings", {}, bodies), free_port()
    with weft_server(settings, port, EMBEDDER, "--max-batch=1"):
        apart = figures(settings, port, file, 64)
    with weft_server(settings, port, EMBEDDER) as process:
        ours = figures(settings, port, file, 64)
        print_table(["a sentence, 64 clients", *HEADER], [row_of("weft", ours, ours), row_of("unbatched", apart, ours)])
        overload(settings, port, process, file, ours["answered"])


def compare(settings: Settings, only: Sequence[str]) -> None:
    for measure in (ranker, embedder):
        if not only or measure.__name__ in only:
            measure(settings)
