"""Generate greedily on ONNX Runtime in a plain loop, and print what `weft generate --json` does.

Usage: generation_peer.py THREADS MODEL TOKENIZER PROMPT TOKENS
"""

import json
import sys
import time

import numpy as np
import runtimes
from tokenizers import Tokenizer


def main() -> None:
    threads, model, tokenizer, prompt, tokens = sys.argv[1:]
    session = runtimes.onnx_runtime(int(threads))(model)
    fresh = Tokenizer.from_file(tokenizer).encode(prompt).ids
    caches = {name: sizes for name, sizes in session.inputs.items() if name.startswith("past_key_values")}
    past = {name: np.zeros((1, s[1] or 0, 0, s[3] or 0), np.float32) for name, s in caches.items()}
    ids: list[int] = []
    length, times = 0, [time.perf_counter_ns()]
    for _ in range(int(tokens)):
        positions = np.arange(length, length + len(fresh))[None]
        length += len(fresh)
        feeds = past | {"input_ids": np.array([fresh]), "attention_mask": np.ones((1, length), np.int64)}
        if "position_ids" in session.inputs:
            feeds["position_ids"] = positions
        out = session.run(feeds)
        past = {name: out[name.replace("past_key_values", "present")] for name in past}
        fresh = [int(out["logits"][0, -1].argmax())]
        ids += fresh
        times.append(time.perf_counter_ns())
    json.dump({"ids": ids, "prompt_ns": times[1] - times[0], "generate_ns": times[-1] - times[1]}, sys.stdout)


if __name__ == "__main__":
    main()
