"""PyTorch modules to export. Each has a family of related results, so that one export tries several operators."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.nn import functional as fn

Layers = Callable[[], Sequence[Any]]


class Applied(nn.Module):
    def __init__(self, function: Callable[..., Iterable[Any]], layers: Sequence[Any]) -> None:
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self.function(*self.layers, *inputs))


@dataclass(frozen=True)
class Example:
    function: Callable[..., Iterable[Any]]  # It takes the layers and then the inputs.
    shapes: Sequence[Sequence[int]]  # Of the inputs, without the batch.
    layers: Layers

    def module(self) -> Any:
        module = Applied(self.function, self.layers())
        # A norm starts as the identity, which would hide its weights and statistics.
        for layer in module.modules():
            if "Norm" in type(layer).__name__:
                for tensor in layer.state_dict().values():
                    if tensor.is_floating_point():
                        tensor.uniform_(0.5, 1.5)
        return module.eval()

    def inputs(self, batch: int) -> tuple[Any, ...]:
        return tuple(torch.randn(batch, *shape) for shape in self.shapes)


MODULES: dict[str, Example] = {}
ROW, SERIES, IMAGE, VOLUME = (7,), (5, 8), (4, 7, 9), (2, 4, 5, 6)


def add(name: str, function: Callable[..., Iterable[Any]], *shapes: Sequence[int], layers: Layers = list) -> None:
    MODULES[name] = Example(function, shapes, layers)


def each(name: str, shape: Sequence[int], layers: Layers) -> None:
    """Adds layers that all take the one input."""
    add(name, lambda *args: [layer(args[-1]) for layer in args[:-1]], shape, layers=layers)


def unary(name: str, module: Any, names: str) -> None:
    add(name, lambda x: [getattr(module, function)(x * 2) for function in names.split()], SERIES)


def whole(x: Any, count: int) -> Any:
    """Integers from 0 up to count."""
    return (x.abs() * 1000).long() % count


def ragged(layer: Any, x: Any) -> list[Any]:
    lengths = whole(x[:, 0, 0], x.shape[1]).add(1).sort(descending=True)[0]
    packed, (last, _) = layer(nn.utils.rnn.pack_padded_sequence(x.transpose(0, 1), lengths))
    return [nn.utils.rnn.pad_packed_sequence(packed)[0][0], last]


def assigned(x: Any) -> list[Any]:
    y = x.clone()
    y[:, 1:3] = 0
    y[:, :, ::3] += x[:, :, :3]
    y[:, [0, 4], [1, 2]] = 5.0
    y[y > 1] = -1
    return [y]


unary("activations", fn, "relu relu6 elu selu leaky_relu softplus softsign logsigmoid tanhshrink hardtanh")
unary("gates", fn, "gelu silu mish hardswish hardsigmoid glu hardshrink softshrink")
unary("functions", torch, "exp sin cos atan tanh erf sigmoid abs neg log1p log2 rsqrt")
unary("roundings", torch, "sign ceil floor round")
unary("truncations", torch, "trunc frac")
add("gelu_tanh", lambda x: [fn.gelu(x, approximate="tanh"), fn.celu(x, 0.5), fn.softplus(x, 2.0)], SERIES)
add("powers", lambda x, y: [x**2, x.abs() ** y, 2**x, x.abs() ** -0.5, torch.atan2(x, y), x.lerp(y, 0.3)], ROW, ROW)
add("remainders", lambda x, y: [x % y, x.fmod(y), x // y, x.div(y, rounding_mode="trunc")], ROW, ROW)
add("integers", lambda x: [(n := (x * 9).long()) // 4, n % 4, n % -3, n.fmod(4), n / 4, n**2, n.clamp(-2, 5)], ROW)
add("logic", lambda x, y: [(x > 0) & (y <= 0), (x >= y) ^ (y != 0), ~(x < 1) | (x == y), x.where(x > y, y)], ROW, ROW)
add("not_finite", lambda x: [(y := (x.round() / x.floor())).isnan(), y.isinf(), y.nan_to_num(1, 2, 3)], SERIES)
add("casts", lambda x: [(x * 9).int(), x.round().bool(), x.half().float(), x.double(), (x.abs() * 9).byte()], ROW)
add("sums", lambda x: [x.sum(), x.sum((1, 2)), x.mean(-1, True), x.prod(1), x.logsumexp(1), x.cumsum(1)], SERIES)
add("moments", lambda x: [x.var(1), x.std(-1, False), *torch.var_mean(x, (0, 2)), x.norm(1, 1), x.norm(3, 2)], SERIES)
add("extremes", lambda x: [*x.max(1), x.amin((0, 2)), x.argmin(), (x > 1).any(1), (x > -2).all(-1)], SERIES)
add("order", lambda x: [*x.topk(3), *x.topk(2, 1, False), *x.sort(1), x.argsort(-1, True)], SERIES)
add("softmax", lambda x: [x.softmax(0), x.softmax(1), x.log_softmax(1), x.softmax(-1), fn.normalize(x)], IMAGE)
add(
    "distances", lambda x, y: [torch.cdist(x, y), fn.cosine_similarity(x, y), fn.pairwise_distance(x, y)], *[SERIES] * 2
)
add("products", lambda x, y: [x @ y.mT, x @ y[0, 0], torch.baddbmm(x[..., :5], x, y.mT, beta=0.5)], SERIES, SERIES)
add("einsum", lambda x: [torch.einsum("bij,bkj->bik", x, x), torch.einsum("...ij->...j", x)], SERIES)
add("determinant", lambda x: [x.det(), x[..., 0].cross(x[..., 1], -1), x.diagonal(0, 1, 2)], (3, 3))
add("views", lambda x: [x.flatten(1), x.permute(3, 0, 2, 1).reshape(9, -1), x[:, None].expand(-1, 2, 4, 7, 9)], IMAGE)
add("slices", lambda x: [x[:, 1:, ::2, -3:], x[-1, :, None, 2], x.flip(1, 3), x.roll(2, 2), x.unfold(3, 3, 2)], IMAGE)
add("parts", lambda x: [*x.chunk(3, 2), *x.split([1, 4], 1), torch.stack(x.unbind(1), -1), x.repeat(1, 2, 1)], SERIES)
add("triangles", lambda x: [x.triu(1), x.tril(-2), x.repeat_interleave(2, 1), x[..., :5] + torch.eye(5)], SERIES)
add("ranges", lambda x: [torch.arange(x.shape[0]), torch.arange(1, 3, 0.3) + x, x.new_full((x.shape[0], 2), 3)], ROW)
add("gathers", lambda x: [x.gather(1, i := whole(x, 5)), x.index_select(2, i[0, 0]), x[:, i[0, 0], i[0, 1]]], SERIES)
add("scatters", lambda x: [x.scatter_add(1, whole(x, 5), x), x.scatter(1, whole(x, 5)[:, :1], 2.0)], SERIES)
add("scatter_folds", lambda x: [x.scatter_reduce(1, whole(x, 5), -x, f) for f in ("amax", "amin", "prod")], SERIES)
add("assignments", assigned, SERIES)
add("selections", lambda x: [x[x > 0], (x > 1).nonzero(), x.masked_fill(x < 0, 2), fn.one_hot(whole(x, 4), 4)], SERIES)
add("unique", lambda x: whole(x, 6).unique(return_inverse=True, return_counts=True), SERIES)
add("pads", lambda x: [fn.pad(x, (2, 1, 0, 3), mode) for mode in ("constant", "reflect", "replicate")], IMAGE)
add("wraps", lambda x: [fn.pad(x, (2, 1, 1, 3), "circular"), fn.pad(x, (-1, 2, 1, -2), value=3.0)], IMAGE)
add("shuffles", lambda x: [y := fn.pixel_shuffle(x, 2), fn.pixel_unshuffle(y, 2)], IMAGE)
add("patches", lambda x: [y := fn.unfold(x, 3, 1, 1, 2), fn.fold(y, (7, 9), 3, 1, 1, 2)], IMAGE)
add("max_pools", lambda x: [fn.max_pool2d(x, 3, 2, 1), fn.max_pool2d(x, 2, 3, ceil_mode=True)], IMAGE)
add("dilated_pools", lambda x: [*fn.max_pool2d(x, 2, 2, 1, 2, return_indices=True), fn.lp_pool2d(x, 2, 2)], IMAGE)
add(
    "mean_pools",
    lambda x: [fn.avg_pool2d(x, 3, 2, 1, ceil, pads) for ceil in (False, True) for pads in (False, True)],
    (4, 8, 10),
)
add("adaptive_pools", lambda x: [fn.adaptive_avg_pool2d(x, (1, 3)), fn.adaptive_avg_pool2d(x, 1)], IMAGE)
add("other_pools", lambda x, y: [fn.avg_pool1d(x, 3, 2, 1), fn.max_pool3d(y, 2, ceil_mode=True)], SERIES, VOLUME)
add("unpool", lambda x: [fn.max_unpool2d(*fn.max_pool2d(x, 2, return_indices=True), 2, output_size=(7, 9))], IMAGE)
add(
    "nearest",
    lambda x: [fn.interpolate(x, scale_factor=s) for s in (2, 0.6, 1.7)] + [fn.interpolate(x, (5, 13))],
    IMAGE,
)
add("nearest_exact", lambda x: [fn.interpolate(x, (5, 13), mode="nearest-exact")], IMAGE)
add("antialias", lambda x: [fn.interpolate(x, (3, 4), mode=m, antialias=True) for m in ("bilinear", "bicubic")], IMAGE)
for mode, shape in {"linear": SERIES, "bilinear": IMAGE, "bicubic": IMAGE, "trilinear": VOLUME}.items():
    for corners in False, True:
        sizes: list[dict[str, float]] = [*({"scale_factor": s} for s in (2, 0.6, 1.7)), {"size": 5}, {"size": 1}]
        layers = [nn.Upsample(mode=mode, align_corners=corners, **size) for size in sizes]
        each(mode + "_corners" * corners, shape, layers.copy)
add(
    "grid_sample",
    lambda x, grid: [
        fn.grid_sample(x, grid, mode, padding, corners)
        for mode in ("bilinear", "nearest")
        for padding in ("zeros", "border", "reflection")
        for corners in (False, True)
    ],
    IMAGE,
    (3, 5, 2),
)
add(
    "cubic_sample",
    lambda x, grid: [fn.grid_sample(x, grid, "bicubic", p) for p in ("zeros", "reflection")],
    IMAGE,
    (3, 5, 2),
)
add("affine_grid", lambda x: [fn.affine_grid(x, [x.shape[0], 1, 4, 5], corners) for corners in (False, True)], (2, 3))
add("spectrum", lambda x: [torch.view_as_real(y := torch.fft.rfft(x)), torch.fft.irfft(y)], SERIES)
add("short_time", lambda x: [torch.stft(x, 16, 4, window=torch.ones(16), center=False, return_complex=False)], (64,))
add("losses", lambda x, y: [fn.mse_loss(x, y), fn.binary_cross_entropy_with_logits(x, y.sigmoid())], ROW, ROW)
add("cross_entropy", lambda x: [fn.cross_entropy(x, whole(x[:, 0], 5), ignore_index=1)], SERIES)
add(
    "attention",
    lambda q, k: [fn.scaled_dot_product_attention(q, k, -k, is_causal=c) for c in (False, True)],
    *[IMAGE] * 2,
)
add("masked_attention", lambda q, m: [fn.scaled_dot_product_attention(q, q, q, m)], IMAGE, (1, 7, 7))
add("grouped_attention", lambda q, k: [fn.scaled_dot_product_attention(q, k, k, enable_gqa=True)], IMAGE, (2, 5, 9))
each("linear_layers", SERIES, lambda: [nn.Linear(8, 3), nn.Linear(8, 40, False), nn.PReLU(5), nn.Dropout()])
each(
    "conv1d",
    SERIES,
    lambda: [nn.Conv1d(5, 3, 3, 2, 1), nn.Conv1d(5, 10, 2, 1, 2, 3, 5), nn.ConvTranspose1d(5, 2, 4, 3)],
)
each("conv2d", IMAGE, lambda: [nn.Conv2d(4, 6, (3, 2), (1, 2), (2, 0), groups=2), nn.Conv2d(4, 3, 4, padding="same")])
each("conv3d", VOLUME, lambda: [nn.Conv3d(2, 3, 3, 2, 1), nn.ConvTranspose3d(2, 2, 2, 2), nn.InstanceNorm3d(2)])
each("transposed", IMAGE, lambda: [nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, 2), nn.ConvTranspose2d(4, 2, 2, dilation=2)])
each("image_norms", IMAGE, lambda: [nn.BatchNorm2d(4), nn.InstanceNorm2d(4, affine=True), nn.GroupNorm(2, 4)])
each("row_norms", SERIES, lambda: [nn.LayerNorm(8), nn.LayerNorm(SERIES, bias=False), nn.LocalResponseNorm(3)])
each("rms_norm", SERIES, lambda: [nn.RMSNorm(8, 1e-6)])
each("encoder", SERIES, lambda: [nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True).eval()])
each("block", (32, 12, 12), lambda: [nn.Sequential(nn.Conv2d(32, 32, 3, 1, 1), nn.BatchNorm2d(32), nn.SiLU())])
add("embeddings", lambda table, x: [table(whole(x, 11))], ROW, layers=lambda: [nn.Embedding(11, 4, 0)])
add("bags", lambda bag, x: [bag(whole(x, 11))], ROW, layers=lambda: [nn.EmbeddingBag(11, 4)])
add("heads", lambda heads, x: heads(x, x, x), SERIES, layers=lambda: [nn.MultiheadAttention(8, 2, batch_first=True)])
add("rnn", lambda rnn, x: rnn(x), SERIES, layers=lambda: [nn.RNN(8, 6, nonlinearity="relu", batch_first=True)])
add("gru", lambda gru, x: gru(x), SERIES, layers=lambda: [nn.GRU(8, 6, 2, batch_first=True, bidirectional=True)])
add("lstm", lambda lstm, x: [(y := lstm(x))[0], *y[1]], SERIES, layers=lambda: [nn.LSTM(8, 6, 2, batch_first=True)])
add("packed_lstm", ragged, SERIES, layers=lambda: [nn.LSTM(8, 6, bidirectional=True)])
