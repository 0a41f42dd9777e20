"""weft's ops by their names, as NumPy, JAX and PyTorch do them."""

import functools
import operator
from typing import Any

Names = dict[str, Any]

TORCH_PADDING = {"edge": "replicate", "wrap": "circular"}


def functions_of(module: Any) -> Names:
    return {name: value for name, value in vars(module).items() if callable(value) and not name.startswith("_")}


def add_n(*terms: Any) -> Any:
    return functools.reduce(operator.add, terms)


def of_array_api(xp: Any) -> Names:
    """Return the functions for NumPy or jax.numpy."""

    def softmax(x: Any, axis: int) -> Any:
        e = xp.exp(x - x.max(axis=axis, keepdims=True))
        return e / e.sum(axis=axis, keepdims=True)

    def top_k(x: Any, k: int) -> Any:
        return [xp.flip(xp.sort(xp.partition(x, -k)[..., -k:]), -1)]

    def updated(update: Any) -> Any:
        def apply(x: Any, *args: Any, **options: Any) -> Any:
            y = x.copy()
            update(y, *args, **options)
            return y

        return apply

    return functions_of(xp) | {
        "add_n": add_n,
        "astype": lambda x, dtype: x.astype(dtype),
        "assign": lambda z, x: xp.broadcast_to(x, z.shape).astype(z.dtype, copy=True),
        "clone": lambda x: xp.array(x, order="C"),
        "diagonal": lambda x: xp.diagonal(x).copy(),
        "put": updated(xp.put),
        "put_along_axis": updated(xp.put_along_axis),
        "relu": lambda x: xp.maximum(x, 0),
        "softmax": softmax,
        "squared_difference": lambda x, y: xp.square(x - y),
        "top_k": top_k,
        "vector_norm": xp.linalg.vector_norm,
    }


def of_torch() -> Names:
    """Return the functions for PyTorch."""
    import torch
    from torch.nn import functional as f

    layers = {
        "attention": lambda q, k, v, causal=False: f.scaled_dot_product_attention(q, k, v, is_causal=causal),
        "avg_pool": lambda x, size, stride=None, padding=0: f.avg_pool2d(x, size, stride, padding, False, False),
        "batch_moments": lambda x: torch.var_mean(x, [0, 2, 3], correction=0)[::-1],
        "batch_norm": f.batch_norm,
        "binary_cross_entropy_with_logits": f.binary_cross_entropy_with_logits,
        "conv": f.conv2d,
        "conv_transpose": f.conv_transpose2d,
        "gelu_tanh": lambda x: f.gelu(x, approximate="tanh"),
        "group_norm": f.group_norm,
        "hard_sigmoid": f.hardsigmoid,
        "hard_swish": f.hardswish,
        "layer_norm": lambda x, weight=None, bias=None: f.layer_norm(x, x.shape[-1:], weight, bias),
        "max_pool": f.max_pool2d,
        "mean_squared_error": f.mse_loss,
        "one_hot": lambda x, n: f.one_hot(x, n).float(),
        "rms_norm": lambda x, weight=None: f.rms_norm(x, x.shape[-1:], weight, 1e-5),
    }
    arrays = {
        "add_n": add_n,
        "astype": lambda x, dtype: x.to(getattr(torch, dtype), copy=True),
        "assign": lambda z, x: torch.empty_like(z).copy_(x),
        "bitwise_invert": torch.bitwise_not,
        "clone": lambda x: x.clone(memory_format=torch.contiguous_format),
        "cumulative_prod": torch.cumprod,
        "cumulative_sum": torch.cumsum,
        "diagonal": lambda x: torch.diagonal(x).clone(),
        "equal": torch.eq,
        "flip": lambda x, axis: torch.flip(x, axis if isinstance(axis, list) else [axis]),
        "log_softmax": lambda x, axis: torch.log_softmax(x, axis),
        "max": lambda x, axis=(): torch.amax(x, axis),
        "min": lambda x, axis=(): torch.amin(x, axis),
        "nonzero": lambda x: torch.nonzero(x, as_tuple=True),
        "pad": lambda x, width, mode: f.pad(x[None], [width] * 4, TORCH_PADDING.get(mode, mode)),
        "put_along_axis": lambda x, at, values, axis: torch.scatter(x, axis, at, values),
        "repeat": lambda x, times, axis: torch.repeat_interleave(x, times, axis),
        "matrix_transpose": lambda x: x.mT,
        "median": lambda x, axis: torch.median(x, axis).values,
        "permute_dims": torch.permute,
        "softmax": lambda x, axis: torch.softmax(x, axis),
        "sort": lambda x, axis=-1: torch.sort(x, axis).values,
        "std": lambda x, axis: torch.std(x, axis, correction=0),
        "take": lambda x, at, axis: torch.index_select(x, axis, at),
        "take_along_axis": lambda x, at, axis: torch.gather(x, axis, at),
        "top_k": torch.topk,
        "trunc_divide": lambda x, y: torch.div(x, y, rounding_mode="trunc"),
        "unique_values": torch.unique,
        "var": lambda x, axis, keepdims=False: torch.var(x, axis, correction=0, keepdim=keepdims),
        "vector_norm": lambda x, axis: torch.linalg.vector_norm(x, dim=axis),
    }
    return functions_of(f) | functions_of(torch) | arrays | layers
