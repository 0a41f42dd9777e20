"""Recipes for operators that read images between their pixels."""

from typing import Any

import numpy as np

from .builder import FLOAT32, INT64, Graph
from .recipe import FILLED, FINITE, MODEST, ROUNDS, recipe
from .value import require

SMOOTH = ROUNDS | FILLED | FINITE | MODEST


def coordinates(length: int) -> int:
    """The terms whose error is that of a position which is rounded to float32 on an axis of this length."""
    return (8 * length) ** 2


@recipe("Resize", SMOOTH, 5)
def resize(g: Graph, op: str) -> None:
    x = g.operand(op, 2, 4, kinds="f")
    mode = g.pick("nearest", "linear", "cubic" if g.opset >= 11 else "linear")
    axes = [x.rank - 2, x.rank - 1] if mode != "nearest" or g.chance(0.6) else list(range(x.rank))
    transforms = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
    transform = g.maybe(*transforms, *["half_pixel_symmetric"] * (g.opset >= 19)) if g.opset >= 11 else None
    options: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": transform}
    if mode == "nearest":
        options["nearest_mode"] = g.maybe("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    elif g.chance(0.25):
        options["antialias"] = 1
    if mode == "cubic":
        options |= {"cubic_coeff_a": g.maybe(-0.5), "exclude_outside": g.maybe(0, 1)}
    listed = g.some(axes, len(axes)) if g.opset >= 18 and g.chance(0.3) else list(range(x.rank))
    if len(listed) < x.rank or listed != sorted(listed):
        options["axes"] = listed
    roi: list[float] | None = [] if g.opset < 13 else None
    if transform == "tf_crop_and_resize":
        roi = [
            g.pick(*ends) if axis in axes else ends[0]
            for ends in [(0, 0.13, -0.21), (1, 0.83, 1.17)]
            for axis in listed
        ]
        options["extrapolation_value"] = g.maybe(5.0)
    if g.opset < 11 or g.chance(0.5):
        scales = [g.pick(0.5, 0.75, 1, 1.5, 2, 2, 3, 0.6, 1.7) if axis in axes else 1 for axis in listed]
        options["scales"] = g.given(scales, FLOAT32)
    else:
        sizes = [g.between(1, min(2 * x.least[axis] + 2, 200)) if axis in axes else x.shape[axis] for axis in listed]
        options |= {"sizes": g.sizes(sizes), "scales": g.given([], FLOAT32) if g.opset < 13 else None}
        if len(listed) == len(axes):
            options["keep_aspect_ratio_policy"] = g.maybe("stretch", "not_larger", "not_smaller")
    roi_input = None if roi is None else g.given(roi, FLOAT32)
    y = g.add(op, x, roi=roi_input, terms=coordinates(max(max(x.shape[axis]) for axis in axes)), **options)
    if roi:  # ONNX Runtime does not crop an axis that keeps its size.
        require(all(a != b for axis in axes for a, b in zip(x.shape[axis], y.shape[axis], strict=True)))


@recipe("Upsample", SMOOTH, 2)
def upsample(g: Graph, op: str) -> None:
    x = g.operand(op, 4, 4, kinds="f")
    scales = [1.0, 1.0, g.pick(1.0, 1.5, 2.0), g.pick(2.0, 3.0)]
    g.add(op, x, scales=scales, mode=g.maybe("nearest", "linear"), terms=coordinates(max(map(max, x.shape[2:]))))


@recipe("GridSample", SMOOTH)
def grid_sample(g: Graph, op: str) -> None:
    x = g.operand(op, 4, 5 if g.opset >= 20 else 4, kinds="f")
    grid = g.fresh(x.dtype, [x.shape[0], *(g.between(1, 5) for _ in x.shape[2:]), x.rank - 2], (-1.4, 1.4))
    mode = g.maybe(*(("linear", "nearest", "cubic") if g.opset >= 20 else ("bilinear", "nearest", "bicubic")))
    options = {"mode": mode, "padding_mode": g.maybe("zeros", "border", "reflection"), "align_corners": g.maybe(0, 1)}
    g.add(op, x, grid, terms=coordinates(max(map(max, x.shape[2:]))), **options)


@recipe("AffineGrid", SMOOTH, 0.5)
def affine_grid(g: Graph, op: str) -> None:
    rank = g.between(2, 3)
    theta = g.fresh(FLOAT32, [g.length, rank, rank + 1], constant=0)
    g.add(op, theta, g.sizes([g.length, 1, *(g.between(2, 6) for _ in range(rank))]), align_corners=g.maybe(0, 1))


@recipe("RoiAlign", SMOOTH, 0.5)
def roi_align(g: Graph, op: str) -> None:
    x, count = g.operand(op, 4, 4), g.between(1, 4)
    side = min(x.least[2:])
    corners = np.sort(g.rng.uniform(0, side, (count, 2, 2)), 1).reshape(count, 4)
    options = {
        "mode": g.maybe("avg", "max"),
        "output_height": g.between(1, 3),
        "output_width": g.between(1, 3),
        "sampling_ratio": g.maybe(0, 1, 2),
        "spatial_scale": g.maybe(0.5),
        "coordinate_transformation_mode": g.maybe("half_pixel", "output_half_pixel"),
    }
    images = g.fresh(INT64, [count], (0, x.least[0] - 1))
    g.add(op, x, g.given(corners, x.dtype), images, terms=coordinates(side), **options)


@recipe("MaxRoiPool", FILLED | FINITE, 0.3)
def roi_pool(g: Graph, op: str) -> None:
    x, count = g.operand(op, 4, 4), g.between(1, 4)
    require(x.dtype == FLOAT32)
    corners = np.sort(g.rng.uniform(0, min(x.least[2:]), (count, 2, 2)), 1).reshape(count, 4)
    rois = np.column_stack([g.rng.integers(x.least[0], size=count), corners])
    g.add(op, x, g.given(rois, FLOAT32), pooled_shape=[g.between(1, 3), g.between(1, 3)], spatial_scale=g.maybe(0.5))
