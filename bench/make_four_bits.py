"""Write an exported Llama in 4 bits, for weft and for llama.cpp.

Usage: python make_four_bits.py EXPORT_FOLDER OUTPUT_FOLDER

onnx/model_q4.onnx is the export after ONNX Runtime's quantiser. Every matrix, the output head too, is a MatMulNBits
with a float32 scale for each block of 32 and accuracy_level 4. The table of embeddings stays float32.
q4_0.gguf has seeded random weights of the same sizes. Every matrix is Q4_0, which has a float16 scale for each
block of 32, and the head is the table of embeddings.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import onnx
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


def write_onnx(export: Path, folder: Path) -> None:
    shutil.copytree(export, folder, ignore=shutil.ignore_patterns("*.onnx*"), dirs_exist_ok=True)
    quantiser = MatMulNBitsQuantizer(
        onnx.load(export / "model.onnx"), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantiser.process()
    (folder / "onnx").mkdir(exist_ok=True)
    onnx.save(quantiser.model.model, folder / "onnx" / "model_q4.onnx")


def write_gguf(config: dict[str, Any], path: Path) -> None:
    hidden, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
    shared = hidden // heads * config["num_key_value_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(hidden)
    writer.add_feed_forward_length(inner)
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    layer = {"attn_q": (hidden, hidden), "attn_k": (shared, hidden), "attn_v": (shared, hidden)}
    layer |= {"attn_output": (hidden, hidden), "ffn_gate": (inner, hidden), "ffn_up": (inner, hidden)}
    layer |= {"ffn_down": (hidden, inner)}
    matrices, norms = {"token_embd": (config["vocab_size"], hidden)}, ["output_norm"]
    for i in range(config["num_hidden_layers"]):
        matrices |= {f"blk.{i}.{name}": sizes for name, sizes in layer.items()}
        norms += [f"blk.{i}.attn_norm", f"blk.{i}.ffn_norm"]
    random, kind = np.random.default_rng(0), gguf.GGMLQuantizationType.Q4_0
    for name, sizes in matrices.items():
        weights = random.standard_normal(sizes, np.float32) * np.float32(0.02)
        writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(hidden, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    export, folder = map(Path, sys.argv[1:])
    write_onnx(export, folder)
    write_gguf(json.loads((export / "config.json").read_text()), folder / "q4_0.gguf")


if __name__ == "__main__":
    main()
