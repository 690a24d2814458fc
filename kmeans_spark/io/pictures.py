"""Reads a picture as its distinct colours, and writes pictures of a few colours."""

from __future__ import annotations

import io
import warnings
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location

MAX_COLORS = 256  # what a PNG's palette, or a grey label map, can tell apart
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "BMP", "PPM", "JPEG2000")
_PREVIEW_SIDE = 640


@dataclass(frozen=True)
class Picture:
    """An upright picture. A photograph has far fewer colours than pixels, so the colours are clustered."""

    image: Image.Image  # 8 bits a channel, for show
    codes: np.ndarray  # (height, width): each pixel's colour as one integer
    alpha: Image.Image | None  # None if all is opaque
    distinct: np.ndarray  # (n,) the codes of the visible pixels, ascending
    colors: np.ndarray  # (n, 3), or (n, 1) for grey, from 0 to 255
    counts: np.ndarray  # (n,) pixels of each
    profile: bytes | None  # the ICC profile that the colours are in

    def spread(self, labels: np.ndarray) -> np.ndarray:
        """Each pixel's label (height, width), given one for each distinct colour."""
        label_of_code = np.zeros(1 << 24, np.uint8)
        label_of_code[self.distinct] = labels
        return label_of_code[self.codes]

    def painted(self, labels: np.ndarray, palette: np.ndarray) -> Image.Image:
        """The pixels' `labels` in the colours of `palette` (k, 3), as transparent as the original."""
        image = Image.fromarray(labels)
        image.putpalette(palette.tobytes())
        if self.alpha is not None:
            image = image.convert("RGB")
            image.putalpha(self.alpha)
        image.info["icc_profile"] = self.profile
        return image

    def label_map(self, labels: np.ndarray, k: int) -> Image.Image:
        """The pixels' `labels` as evenly spaced greys; an invisible pixel has none and stays invisible."""
        image = Image.fromarray(labels * np.uint8(255 // max(k - 1, 1)))
        if self.alpha is not None:
            image.putalpha(self.alpha.point(lambda opacity: 255 if opacity else 0))
        return image


def read_picture(file: Location) -> Picture:
    if not file.exists() or file.is_dir():
        raise InputError(f"{file} is a folder, not a picture" if file.is_dir() else f"{file} does not exist")
    try:
        image = _decode(file.read_bytes())
    except Image.UnidentifiedImageError:
        raise InputError(f"{file} is not a picture in one of these formats: {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read {file}: {error}") from None

    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    is_grey, is_deep = Image.getmodebase(image.mode) == "L" and image.mode != "P", image.mode[0] in "IF"
    image, codes = _deep_grey(image) if is_deep else _eight_bit(image, is_grey)
    alpha = image.getchannel("A") if "A" in image.getbands() else None
    if alpha is not None and alpha.getextrema()[0] == 255:
        alpha = None

    distinct, counts = np.unique(codes if alpha is None else codes[np.asarray(alpha) > 0], return_counts=True)
    if not len(distinct):
        raise InputError(f"{file} is wholly transparent")
    if is_grey:
        colors = distinct[:, None] / (257.0 if is_deep else 1.0)
    else:
        colors = ((distinct[:, None] >> [0, 8, 16]) & 255).astype(float)
    return Picture(image, codes, alpha, distinct, colors, counts, profile)


def png_bytes(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    # A few colours make long runs, which run-length matching packs far sooner than the default search.
    image.save(buffer, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def preview_bytes(image: Image.Image, smooth: bool = False) -> bytes:
    """A small PNG. Unless it is `smooth`, it has no colour that the picture lacks."""
    scale = min(1.0, _PREVIEW_SIDE / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return png_bytes(image.resize(size, Image.Resampling.BOX if smooth else Image.Resampling.NEAREST))


def _decode(content: bytes) -> Image.Image:
    Image.init()
    with warnings.catch_warnings():
        # Pillow warns from half the size that it refuses, and cameras take pictures that large.
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        # Formats are listed because some of Pillow's others, such as EPS, run an outside program.
        image = Image.open(io.BytesIO(content), formats=[name for name in _FORMATS if name in Image.OPEN])
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _eight_bit(image: Image.Image, is_grey: bool) -> tuple[Image.Image, np.ndarray]:
    """The picture as grey or RGB, with any alpha, and its pixels' codes."""
    mode = ("L" if is_grey else "RGB") + ("A" if image.has_transparency_data else "")
    image = image if image.mode == mode else image.convert(mode)
    if is_grey:
        return image, np.asarray(image.getchannel("L")).astype(np.uint32)
    words = np.frombuffer(image.tobytes("raw", "RGBA" if mode == "RGBA" else "RGBX"), "<u4")
    return image, (words & 0xFFFFFF).reshape(image.height, image.width)


def _deep_grey(image: Image.Image) -> tuple[Image.Image, np.ndarray]:
    """The same for grey of over 8 bits, which Pillow's own conversion would clip to white. Codes keep 16."""
    levels = np.asarray(image)
    visible = np.isfinite(levels) & (levels != image.info.get("transparency", np.nan))
    known = levels[visible]
    if known.size and (image.mode == "F" or known.min() < 0 or known.max() > 65535):
        # These have no fixed black and white, so their own range stands in.
        low, high = float(known.min()), float(known.max())
        levels = np.rint((levels.astype(float) - low) * (65535 / (high - low or 1)))
    codes = np.where(visible, levels, 0).astype(np.uint32)
    shown = Image.fromarray(((codes + 128) // 257).astype(np.uint8))
    shown.putalpha(Image.fromarray(visible))
    return shown, codes
