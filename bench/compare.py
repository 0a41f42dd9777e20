"""Time weft beside its peers, in one run, after checking that their answers agree."""

import argparse
import os
from pathlib import Path

import decoding
import expressions
import models
import numerics
import scoring
import sequences
import serving
import sweep
import training
from timing import Settings

SUITES = {
    "expressions": "broadcasting workloads, beside NumPy, PyTorch, torch.compile and jax.jit",
    "everyday": "layouts, narrow types, sorting, gathers and odd products, beside NumPy, PyTorch and jax.jit",
    "sweep": "single ops over types, aspect ratios and layouts, beside NumPy and PyTorch; rows are patterns",
    "numerics": "linear algebra, Fourier transforms and statistics, beside NumPy and SciPy; rows are patterns",
    "training": "backward passes and whole steps, beside PyTorch",
    "growth": "the broadcasting workloads at ten times the size, weft alone",
    "matmul": "a 1024 × 1024 product, beside NumPy",
    "models": "ONNX models, beside ONNX Runtime and OpenVINO; with WEFT_CASES set, its pretrained ones too",
    "varied": "trees, detectors' operators, a segmenter, recurrent and 8-bit models, beside the same",
    "decoding": "a decoder in float32, int8 and 4 bits, beside ONNX Runtime and OpenVINO",
    "sequences": "binding a new length; an LSTM and a GRU, beside ONNX Runtime; a simulation, beside jax.jit",
    "serving": "weft serve under load, beside KServe's Python server; rows are ranker and embedder",
    "scoring": "weft score on a million rows, beside pandas with ONNX Runtime (needs WEFT_CASES)",
    "gpu": "the workloads at 16 times the size, beside PyTorch and torch.compile (needs WEFT_PEERS with CUDA)",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="\n".join(f"{name:12} {text}" for name, text in SUITES.items())
        + "\n\ntokenizing, embedding and generation have a --help of their own, and need `.ci/run install`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", nargs="?", choices=SUITES, help="default: expressions, matmul and models")
    parser.add_argument("only", nargs="*", help="the rows to time; default: all")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.5, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=3, help="times that each engine is measured")
    parser.add_argument("--gpu", default="cuda:0", help="the device of the gpu suite")
    parser.add_argument("--chart", type=Path, help="an SVG file for the expressions' ratios")
    parser.add_argument("--work", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()
    # These make OpenBLAS choose a kernel for an older processor, which would flatter weft.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    device = args.gpu if args.suite == "gpu" else "cpu"
    settings = Settings(args.work, args.threads, args.seconds, args.rounds, device)
    workloads = expressions.load("expressions", args.only)
    if args.suite in (None, "expressions"):
        expressions.compare(settings, workloads, ["NumPy", "PyTorch", "torch.compile", "jax.jit"], 1, args.chart)
    if args.suite == "everyday":
        expressions.compare(settings, expressions.load("everyday", args.only), ["NumPy", "PyTorch", "jax.jit"], 1, None)
    if args.suite in (None, "matmul"):
        expressions.compare(settings, [expressions.PRODUCT], ["NumPy"], 1, None)
    cases = Path(os.environ["WEFT_CASES"]) if os.environ.get("WEFT_CASES") else None
    if args.suite in (None, "models"):
        models.compare(settings, cases, args.only)
    if args.suite == "varied":
        models.print_group(settings, "varied", models.chosen(models.varied(settings), args.only))
    if args.suite == "decoding":
        decoding.compare(settings, args.only)
    if args.suite == "sequences":
        sequences.compare(settings, cases)
    if args.suite == "serving":
        serving.compare(settings, args.only)
    if args.suite == "scoring":
        scoring.compare(settings, cases or parser.error("WEFT_CASES does not name the folder of conformance data"))
    if args.suite == "sweep":
        sweep.compare(settings, args.only)
    if args.suite == "numerics":
        numerics.compare(settings, args.only)
    if args.suite == "training":
        training.compare(settings, args.only)
    if args.suite == "growth":
        expressions.growth(settings, workloads, 10)
    if args.suite == "gpu":
        expressions.compare(settings, workloads, ["PyTorch", "torch.compile"], 16, args.chart)
        expressions.bandwidth(settings, workloads, 16)


if __name__ == "__main__":
    main()
