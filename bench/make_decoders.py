"""Export one decoder, with SmolLM2-135M's sizes and seeded random weights, in three forms that hubs publish.

Usage: python make_decoders.py OUTPUT_FOLDER

float32/model.onnx is PyTorch's export, and int8/model.onnx is that after ONNX Runtime's dynamic quantiser.
q4/model.onnx has the fused operators and 4-bit blocks that ONNX Runtime's model builder writes.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from torch import Tensor, nn
from transformers import DynamicCache, LlamaConfig, LlamaForCausalLM

LAYERS, HIDDEN, INNER, VOCABULARY, HEADS, KV_HEADS, POSITIONS = 30, 576, 1536, 49152, 9, 3, 2048
HEAD = HIDDEN // HEADS
PAST = [f"past_key_values.{i}.{part}" for i in range(LAYERS) for part in ("key", "value")]
PRESENT = [name.replace("past_key_values", "present") for name in PAST]


class Step(nn.Module):
    """A decoder that takes its cache as inputs, and gives it back longer."""

    def __init__(self) -> None:
        super().__init__()
        config = LlamaConfig(
            hidden_size=HIDDEN,
            intermediate_size=INNER,
            num_hidden_layers=LAYERS,
            num_attention_heads=HEADS,
            num_key_value_heads=KV_HEADS,
            vocab_size=VOCABULARY,
            tie_word_embeddings=True,
            attn_implementation="eager",
        )
        self.model = LlamaForCausalLM(config)

    def forward(self, ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = DynamicCache()
        for i in range(LAYERS):
            keys, values = past[2 * i : 2 * i + 2]
            cache.update(keys[:, :, :0], values[:, :, :0], i)
            cache.layers[i].keys, cache.layers[i].values = keys, values
        total, new = mask.shape[1], ids.shape[1]
        earlier = torch.arange(total)[None] <= (torch.arange(new) + total - new)[:, None]
        bias = torch.where(earlier[None, None] & (mask[:, None, None] > 0), 0.0, torch.finfo(torch.float32).min)
        out = self.model(input_ids=ids, attention_mask=bias, position_ids=positions, past_key_values=cache)
        return out.logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))


def export(path: Path) -> None:
    axes = {name: {0: "batch", 1: "new"} for name in ("input_ids", "position_ids", "logits")}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    axes |= {name: {0: "batch", 2: "past"} for name in PAST} | {name: {0: "batch", 2: "total"} for name in PRESENT}
    ids, mask = torch.randint(0, VOCABULARY, (2, 3)), torch.ones(2, 8, dtype=torch.long)
    caches = [torch.randn(2, KV_HEADS, 5, HEAD) for _ in PAST]
    torch.onnx.export(
        Step().eval(),
        (ids, mask, torch.arange(5, 8).expand(2, 3), *caches),
        path,
        input_names=["input_ids", "attention_mask", "position_ids", *PAST],
        output_names=["logits", *PRESENT],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


class Fused:
    """The decoder as nodes of ONNX Runtime's own operators."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, kind: str, inputs: list[str], outputs: list[str] | None = None, **attributes: Any) -> str:
        outputs = outputs or [f"t{len(self.nodes)}"]
        self.nodes.append(helper.make_node(kind, inputs, outputs, name=f"n{len(self.nodes)}", **attributes))
        return outputs[0]

    def weight(self, *shape: int) -> str:
        return self.constant(self.rng.standard_normal(shape, np.float32) * np.float32(0.02))

    def gain(self) -> str:
        return self.constant((1 + 0.02 * self.rng.normal(size=HIDDEN)).astype(np.float32))

    def linear(self, x: str, rows: int, columns: int) -> str:
        return self.node("MatMul", [x, self.weight(rows, columns)])

    def add_and_norm(self, residual: str, y: str) -> tuple[str, str]:
        outputs = [f"x{len(self.nodes)}", "", "", f"r{len(self.nodes)}"]
        inputs = [residual, y, self.gain()]
        self.node("SkipSimplifiedLayerNormalization", inputs, outputs, domain="com.microsoft", epsilon=1e-5)
        return outputs[3], outputs[0]

    def layers(self) -> None:
        angles = np.outer(np.arange(POSITIONS), 1e4 ** (-np.arange(0, HEAD, 2) / HEAD))
        tables = [self.constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]
        one = self.constant([1])
        last = self.node("Sub", [self.node("ReduceSum", ["attention_mask", one]), one])
        total = self.node("Gather", [self.node("Shape", ["attention_mask"]), self.constant(1)])
        lengths = [self.node("Cast", [x], to=TensorProto.INT32) for x in (last, total)]
        residual = self.node("Gather", [self.weight(VOCABULARY, HIDDEN), "input_ids"])
        x = self.node("SimplifiedLayerNormalization", [residual, self.gain()], epsilon=1e-5, axis=-1, stash_type=1)
        for i in range(LAYERS):
            qkv = [self.linear(x, HIDDEN, heads * HEAD) for heads in (HEADS, KV_HEADS, KV_HEADS)]
            y = self.node(
                "GroupQueryAttention",
                [*qkv, *PAST[2 * i : 2 * i + 2], *lengths, *tables],
                [f"a{i}", *PRESENT[2 * i : 2 * i + 2]],
                domain="com.microsoft",
                num_heads=HEADS,
                kv_num_heads=KV_HEADS,
                do_rotary=1,
                scale=HEAD**-0.5,
            )
            residual, x = self.add_and_norm(residual, self.linear(y, HIDDEN, HIDDEN))
            gate = self.linear(x, HIDDEN, INNER)
            gate = self.node("Mul", [gate, self.node("Sigmoid", [gate])])
            y = self.node("Mul", [gate, self.linear(x, HIDDEN, INNER)])
            residual, x = self.add_and_norm(residual, self.linear(y, INNER, HIDDEN))
        self.node("MatMul", [x, self.weight(HIDDEN, VOCABULARY)], ["logits"])

    def model(self) -> onnx.ModelProto:
        self.layers()
        port, floats, integers = helper.make_tensor_value_info, TensorProto.FLOAT, TensorProto.INT64
        inputs = [port("input_ids", integers, ["batch", "new"]), port("attention_mask", integers, ["batch", "total"])]
        inputs += [port(name, floats, ["batch", KV_HEADS, "past", HEAD]) for name in PAST]
        outputs = [port("logits", floats, ["batch", "new", VOCABULARY])]
        outputs += [port(name, floats, ["batch", KV_HEADS, "total", HEAD]) for name in PRESENT]
        graph = helper.make_graph(self.nodes, "decoder", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def main() -> None:
    paths = {form: Path(sys.argv[1], form, "model.onnx") for form in ("float32", "int8", "q4")}
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    with torch.no_grad():
        export(paths["float32"])
    quantize_dynamic(paths["float32"], paths["int8"], op_types_to_quantize=["MatMul", "Gather"])
    quantiser = MatMulNBitsQuantizer(Fused().model(), block_size=32, is_symmetric=True, accuracy_level=4)
    quantiser.process()
    onnx.save(quantiser.model.model, paths["q4"])


if __name__ == "__main__":
    main()
