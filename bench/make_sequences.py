"""Export models that run step by step, with seeded random weights, for speed tests.

Usage: python make_sequences.py OUTPUT_FOLDER

Writes lstm/model.onnx, a bidirectional LSTM of 32 units, and decoder/model.onnx, one
step of a float32 decoder with the sizes of SmolLM2-135M as PyTorch exports it.
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import DynamicCache, LlamaConfig, LlamaForCausalLM

LAYERS, HIDDEN, INNER, VOCABULARY, HEADS, KV_HEADS = 30, 576, 1536, 49152, 9, 3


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


def export_decoder(path: Path) -> None:
    past = [f"past_key_values.{i}.{part}" for i in range(LAYERS) for part in ("key", "value")]
    present = [name.replace("past_key_values", "present") for name in past]
    axes = {name: {0: "batch", 1: "new"} for name in ("input_ids", "position_ids", "logits")}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    axes |= {name: {0: "batch", 2: "past"} for name in past} | {name: {0: "batch", 2: "total"} for name in present}
    ids, mask = torch.randint(0, VOCABULARY, (2, 3)), torch.ones(2, 8, dtype=torch.long)
    caches = [torch.randn(2, KV_HEADS, 5, HIDDEN // HEADS) for _ in past]
    torch.onnx.export(
        Step().eval(),
        (ids, mask, torch.arange(5, 8).expand(2, 3), *caches),
        path,
        input_names=["input_ids", "attention_mask", "position_ids", *past],
        output_names=["logits", *present],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def export_lstm(path: Path) -> None:
    torch.onnx.export(
        nn.LSTM(32, 32, bidirectional=True).eval(),
        (torch.randn(5, 1, 32),),
        path,
        input_names=["x"],
        output_names=["y", "h", "c"],
        dynamic_axes={"x": {0: "steps"}, "y": {0: "steps"}},
        opset_version=17,
        dynamo=False,
    )


def main() -> None:
    for name, export in (("lstm", export_lstm), ("decoder", export_decoder)):
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        with torch.no_grad():
            export(folder / "model.onnx")


if __name__ == "__main__":
    main()
