"""Records what transformers' image processors, and so Pillow, make of synthetic photos.

usage: python record.py small|large OUT.npz

The answers to each config, for each photo in turn, lie end to end in one vector.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import transformers
from PIL import Image

Config = dict[str, Any]

FAMILIES = """Beit Bit CLIP ConvNext DeiT EfficientNet Levit MobileNetV1 MobileNetV2 MobileViT PoolFormer Pvt
Segformer Siglip ViT""".split()  # noqa: SIM905
# Heights and widths. Some are tall enough that Pillow resizes them vertically first.
SHAPES = {
    "small": [(1, 1), (3, 2), (9, 9), (23, 37), (41, 30), (45, 8), (2, 150)],
    "large": [(480, 641), (1001, 750), (900, 130), (97, 120)],
}


def photo(height: int, width: int) -> npt.NDArray[np.uint8]:
    """Returns waves with noise, which are clipped so that filters overshoot."""
    random = np.random.default_rng([height, width])
    y, x, color = np.indices((height, width, 3))
    waves = 128 + 170 * np.sin(9 * x / width + color) * np.cos(7 * y / height - 2 * color)
    return np.asarray(np.clip(waves + random.normal(0, 40, waves.shape), 0, 255), np.uint8)


def of(family: str, **settings: Any) -> Config:
    return {"image_processor_type": f"{family}ImageProcessor", **settings}


def small() -> Iterator[Config]:
    for resample in range(6):
        yield of("ViT", size=[6, 9], resample=resample, do_normalize=False, do_rescale=False)
        yield of("Bit", size=7, crop_size={"height": 4, "width": 5}, resample=resample)
    for family in "Beit", "CLIP", "DeiT", "Levit", "MobileNetV1", "MobileNetV2", "MobileViT", "PoolFormer":
        yield of(family, size=7, crop_size=4)
    for family in "ConvNext", "EfficientNet", "Pvt", "Segformer":
        yield of(family, size=4)
    yield of("Siglip", size={"height": 3, "width": 5}, image_mean=0.25, image_std=[1, 2, 3])
    yield of("MobileViT", size=3, crop_size=6, do_flip_channel_order=False)
    yield of("DeiT", do_resize=False, crop_size=[6, 5])
    yield of("DeiT", size=4, do_center_crop=None, image_mean=None)
    yield of("EfficientNet", size=5, rescale_offset=True, rescale_factor=1 / 127.5, include_top=False)
    yield of("Levit", size=[5, 6], crop_size=4)
    for size, crop_pct in ([5, 5], 0.8), ([5, 7], 0.8), (5, None):
        yield of("PoolFormer", size=size, crop_size=4, crop_pct=crop_pct)
    yield {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 5, "crop_pct": 1.5, "resample": 3}
    yield {"size": 4, "do_resize": True}


def large() -> Iterator[Config]:
    for family in FAMILIES:
        yield of(family)
        # With every setting, as transformers saves it.
        yield json.loads(getattr(transformers, f"{family}ImageProcessor")().to_json_string())
    for resample in range(6):
        yield of("ConvNext", size=224, resample=resample)
    yield of("MobileNetV2", do_center_crop=False)


def main() -> None:
    scale, path = sys.argv[1:]
    configs = list(small() if scale == "small" else large())
    photos = [photo(*shape) for shape in SHAPES[scale]]
    answers = []
    for config in configs:
        name = config.get("image_processor_type") or config.get("feature_extractor_type") or "ViTImageProcessor"
        processor = getattr(transformers, name).from_dict(config)
        for pixels in photos:
            answers.append(processor(Image.fromarray(pixels), input_data_format="channels_last").pixel_values[0])
    arrays: dict[str, Any] = {f"photo {i}": pixels for i, pixels in enumerate(photos)}
    arrays["configs"] = [json.dumps(config) for config in configs]
    arrays["shapes"] = np.reshape([a.shape for a in answers], (len(configs), len(photos), 3))
    arrays["answers"] = np.concatenate([a.ravel() for a in answers], dtype=np.float32)
    (np.savez_compressed if scale == "small" else np.savez)(path, **arrays)


if __name__ == "__main__":
    main()
