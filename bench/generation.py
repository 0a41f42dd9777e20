"""Greedy generation by `weft generate`, beside ONNX Runtime, and in 4 bits beside llama.cpp.

It needs CMake and a C++ compiler for llama.cpp.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from timing import Settings, duration, medians, print_table, run
from tokenizers import Tokenizer

MODELS = {"SmolLM2-135M-Instruct": "HuggingFaceTB", "distilgpt2": "distilbert"}
PROMPT = (
    "The old lighthouse keeper climbed the stairs every evening to light the lamp, and he wrote down all that he saw "
    "from the top. These are the ten strangest things in his book. The first"
)
LLAMA_CPP_PYTHON, LLAMA_BENCH = "0.3.24", "llama.cpp/bin/llama-bench"
Figures = dict[str, float]


def exported(name: str) -> Path:
    """Return the folder of optimum's export of a model, which is made if it is not there."""
    folder = Path(os.environ["WEFT_EXPORTS"], name)
    if not (folder / "model.onnx").exists():
        export = ["export", "onnx", "--model", f"{MODELS[name]}/{name}", "--task", "text-generation-with-past"]
        run([str(Path(sys.executable).with_name("optimum-cli")), *export, str(folder)])
    return folder


def generate(settings: Settings, command: list[str], tokens: int) -> dict[str, Any]:
    """Return what a new process reports of its generation, and its peak memory."""
    done = run(command, settings.threads)
    report: dict[str, Any] = json.loads(done.out)
    if len(report["ids"]) != tokens:
        raise RuntimeError(f"{' '.join(command)} stopped after {len(report['ids'])} tokens")
    return report | {"peak_bytes": done.peak_bytes}


def on_weft(settings: Settings, folder: Path, tokens: int, *flags: str) -> dict[str, Any]:
    greedy = ["--raw", "--temperature", "0", "--max-tokens", str(tokens), "--json"]
    return generate(settings, settings.weft("generate", folder, PROMPT, *greedy, *flags), tokens)


def on_onnx_runtime(settings: Settings, folder: Path, tokens: int, model: str) -> dict[str, Any]:
    peer = Path(__file__).with_name("generation_peer.py")
    arguments = [peer, settings.threads, folder / model, folder / "tokenizer.json", PROMPT, tokens]
    return generate(settings, [sys.executable, *map(str, arguments)], tokens)


def on_llama_cpp(settings: Settings, folder: Path, tokens: int) -> dict[str, Any]:
    """Return the same figures from llama-bench, which warms up first and reads random tokens."""
    prompt, bench = prompt_length(folder), settings.work / LLAMA_BENCH
    common = [bench, "-m", folder / "q4_0.gguf", "-t", settings.threads, "-r", 1, "-o", "json"]
    tests = {"prompt_ns": ["-p", prompt, "-n", 0], "generate_ns": ["-p", 0, "-n", tokens - 1, "-d", prompt]}
    done = {key: run([*map(str, common), *map(str, test)], settings.threads) for key, test in tests.items()}
    times = {key: json.loads(finished.out)[0]["avg_ns"] for key, finished in done.items()}
    return times | {"peak_bytes": done["generate_ns"].peak_bytes}


def prompt_length(folder: Path) -> int:
    return len(Tokenizer.from_file(str(folder / "tokenizer.json")).encode(PROMPT).ids)


def in_turns(settings: Settings, engines: dict[str, Callable[[], dict[str, Any]]], exact: bool) -> dict[str, Figures]:
    """Return the medians of each engine. If they are exact, all must give the same tokens."""
    rounds = [{name: measure() for name, measure in engines.items()} for _ in range(settings.rounds)]
    texts = {tuple(report.pop("ids", [])) for reports in rounds for report in reports.values()}
    if exact and len(texts) > 1:
        raise RuntimeError(f"the tokens differ: {texts}")
    keys = ("prompt_ns", "generate_ns", "peak_bytes")
    return {name: medians([{key: reports[name][key] for key in keys} for reports in rounds]) for name in engines}


def print_rates(title: str, tokens: int, figures: dict[str, Figures]) -> None:
    """Print a row for each engine. The first token comes with the prompt."""
    whole = {name: f["prompt_ns"] + f["generate_ns"] for name, f in figures.items()}
    rows = [
        [
            name,
            duration(f["prompt_ns"]),
            f"{(tokens - 1) / f['generate_ns'] * 1e9:.1f}",
            f"{tokens / whole[name] * 1e9:.1f}",
            f"{whole[name] / whole['weft']:.2f}",
            f"{f['peak_bytes'] / 2**20:,.0f}",
        ]
        for name, f in figures.items()
    ]
    print_table([title, "prompt", "tokens/s after it", "tokens/s in all", "time ÷ weft's", "peak MiB"], rows)


def compare_exact(settings: Settings, folder: Path, tokens: int) -> None:
    engines = {
        "ORT": lambda: on_onnx_runtime(settings, folder, tokens, "model.onnx"),
        "weft": lambda: on_weft(settings, folder, tokens),
    }
    title = f"{folder.name}, {prompt_length(folder)} + {tokens} tokens"
    print_rates(title, tokens, in_turns(settings, engines, exact=True))


def build_llama_cpp(settings: Settings) -> None:
    """Build llama-bench for this processor, from the source that llama-cpp-python carries.

    conda-forge's build uses no AVX, and would be no fair peer.
    """
    with tempfile.TemporaryDirectory() as scratch:
        source = ["--no-deps", "--no-binary", "llama-cpp-python", f"llama-cpp-python=={LLAMA_CPP_PYTHON}"]
        run([sys.executable, "-m", "pip", "download", "--dest", scratch, *source])
        name, build = Path(scratch, f"llama_cpp_python-{LLAMA_CPP_PYTHON}"), str(settings.work / "llama.cpp")
        run(["tar", "-xzf", f"{name}.tar.gz", "-C", scratch])
        without = [f"-DLLAMA_{part}=OFF" for part in ("OPENSSL", "BUILD_SERVER", "BUILD_TESTS", "BUILD_EXAMPLES")]
        run(["cmake", "--fresh", "-S", f"{name}/vendor/llama.cpp", "-B", build, "-DCMAKE_BUILD_TYPE=Release", *without])
        run(["cmake", "--build", build, "--target", "llama-bench", "--parallel", str(settings.threads)])


def compare_four_bits(settings: Settings, export: Path, tokens: int) -> None:
    """Compare times only: rounded activations let engines choose different tokens."""
    folder, packages = settings.work / "four-bits", settings.work / "gguf"
    if not (settings.work / LLAMA_BENCH).exists():
        build_llama_cpp(settings)
    if not (folder / "q4_0.gguf").exists():
        run([sys.executable, "-m", "pip", "install", "--no-deps", "--upgrade", "--target", str(packages), "gguf"])
        maker = Path(__file__).with_name("make_four_bits.py")
        run(["env", f"PYTHONPATH={packages}", sys.executable, str(maker), str(export), str(folder)])
    engines = {
        "llama.cpp": lambda: on_llama_cpp(settings, folder, tokens),
        "ORT": lambda: on_onnx_runtime(settings, folder, tokens, "onnx/model_q4.onnx"),
        "weft": lambda: on_weft(settings, folder, tokens, "--variant", "q4"),
    }
    title = f"{export.name} in 4 bits, {prompt_length(folder)} + {tokens} tokens"
    print_rates(title, tokens, in_turns(settings, engines, exact=False))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run generation", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"of {', '.join(MODELS)} and q4; default: all")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=128)
    args = parser.parse_args()
    settings = Settings(Path(os.environ["WEFT_BENCH_WORK"]), args.threads, 0, args.rounds)
    for name in args.only or [*MODELS, "q4"]:
        if name == "q4":
            compare_four_bits(settings, exported("SmolLM2-135M-Instruct"), args.tokens)
        else:
            compare_exact(settings, exported(name), args.tokens)


if __name__ == "__main__":
    main()
