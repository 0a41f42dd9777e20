"""ONNX Runtime and OpenVINO behind one interface. Each is imported only if it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

NAMES = ["ORT", "OpenVINO"]

Tensors = dict[str, Any]


@dataclass(frozen=True)
class Session:
    """A loaded model, with the sizes of its inputs, of which those that are open are None."""

    inputs: dict[str, list[int | None]]
    run: Callable[[Tensors], Tensors]


def loader(name: str, threads: int) -> Callable[[str], Session]:
    """Import a runtime, and return what loads a model in it."""
    return {"ORT": onnx_runtime, "OpenVINO": open_vino}[name](threads)


def onnx_runtime(threads: int) -> Callable[[str], Session]:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3

    def load(path: str) -> Session:
        session = ort.InferenceSession(path, options)
        inputs = {x.name: [n if isinstance(n, int) else None for n in x.shape] for x in session.get_inputs()}
        names = [y.name for y in session.get_outputs()]
        return Session(inputs, lambda feeds: dict(zip(names, session.run(None, feeds), strict=True)))

    return load


def open_vino(threads: int) -> Callable[[str], Session]:
    import openvino

    core = openvino.Core()
    # Left to itself, it computes float32 models in bfloat16 where the processor has that.
    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}

    def load(path: str) -> Session:
        model = core.compile_model(path, "CPU", settings)
        request = model.create_infer_request()
        inputs = {x.any_name: [n.get_length() if n.is_static else None for n in x.partial_shape] for x in model.inputs}
        names = [y.names for y in model.outputs]

        def run(feeds: Tensors) -> Tensors:
            results = request.infer(feeds, share_inputs=True).to_tuple()
            return {name: y for aliases, y in zip(names, results, strict=True) for name in aliases}

        return Session(inputs, run)

    return load
