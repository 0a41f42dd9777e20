"""Records small image files, each with the upright pixels that Pillow reads from it.

usage: python pictures.py pictures.npz
"""

import io
import struct
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

random = np.random.default_rng(0)


def noise(mode: str, width: int = 7, height: int = 5) -> Image.Image:
    return Image.frombytes(mode, (width, height), random.bytes(4 * width * height))


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def deep_png(color_type: int, channels: int) -> bytes:
    """Returns a PNG of 3 by 2 pixels with 16 bits a sample, which Pillow does not write in color."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBxxx", 3, 2, 16, color_type),
        b"IDAT" + zlib.compress(b"".join(b"\0" + random.bytes(6 * channels) for _ in range(2))),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def files() -> Iterator[tuple[str, bytes]]:
    for width, height in (1, 1), (2, 2), (17, 9), (18, 20):
        yield f"lossy {width}x{height}.webp", saved(noise("RGB", width, height), "webp")
    yield "lossy alpha.webp", saved(noise("RGBA"), "webp", exact=True)
    yield "lossless.webp", saved(noise("RGB"), "webp", lossless=True)
    yield "lossless alpha.webp", saved(noise("RGBA"), "webp", lossless=True, exact=True)
    yield "animated.webp", saved(noise("RGB"), "webp", save_all=True, append_images=[noise("RGB")])
    yield "flat.webp", saved(Image.new("RGB", (1000, 1000), "teal"), "webp", lossless=True)
    for mode in "L", "CMYK":
        yield f"{mode}.jpeg", saved(noise(mode), "jpeg")
    for mode in "1", "L", "LA", "RGBA":
        yield f"{mode}.png", saved(noise(mode), "png")
    yield "gray with a clear level.png", saved(Image.new("L", (2, 1), 9), "png", transparency=9)
    yield "palette.png", saved(noise("RGB").quantize(9), "png")
    yield "palette alpha.png", saved(noise("RGB").quantize(9), "png", transparency=bytes([0, 1, 128]))
    for color_type, channels in (2, 3), (4, 2), (6, 4):
        yield f"16 bits in {channels} channels.png", deep_png(color_type, channels)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        for kind in "jpeg", "png", "webp":
            yield f"orientation {orientation}.{kind}", saved(noise("RGB"), kind, exif=exif, subsampling=0)
        yield f"lossless {orientation}.webp", saved(noise("RGBA", 3, 2), "webp", exif=exif, lossless=True)


def main() -> None:
    arrays: dict[str, Any] = {}
    for name, file in files():
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
        arrays[name] = np.frombuffer(file, np.uint8)
        arrays[f"{name} pixels"] = np.atleast_3d(image.convert(mode))
    np.savez_compressed(sys.argv[1], **arrays)


if __name__ == "__main__":
    main()
