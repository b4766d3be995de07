"""Open a picture file safely, as upright RGB of a workable size."""

import io
import struct
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mnist_app.errors import UserError

FORMATS = ["PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF"]
MAX_BYTES = 40_000_000
MAX_PIXELS = 64_000_000
MAX_SIDE = 30_000  # every row costs memory, however short it is
WORKING_PIXELS, WORKING_SIDE = 1_200_000, 4_000  # larger pictures are shrunk to this


def open_picture(data: bytes) -> Image.Image:
    import pillow_heif  # only here, so that reading strokes does not depend on its codecs

    pillow_heif.register_heif_opener(thumbnails=False)
    if len(data) > MAX_BYTES:
        raise UserError(f"The picture is larger than {MAX_BYTES // 10**6} MB.")
    too_many_pixels = UserError(f"The picture has more than {MAX_PIXELS // 10**6} megapixels.")
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow's own, higher, size warning
            picture: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS:  # only the header has been read
            raise too_many_pixels
        if max(picture.size) > MAX_SIDE:
            raise UserError(f"The picture has a side of more than {MAX_SIDE:,} pixels.")
        picture.draft(None, _working_size(picture))  # JPEG can shrink while decoding
        picture.load()
        picture = _upright(_shrink_to_eight_bits(picture), _orientation(picture))
    except Image.DecompressionBombError:
        raise too_many_pixels from None
    except UnidentifiedImageError:
        raise UserError(
            "This is not a picture in PNG, JPEG, WebP, BMP, GIF, TIFF, AVIF or HEIC format, "
            "or its start is damaged."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error):
        raise UserError("The picture is truncated or damaged.") from None
    return _on_background(picture)


def _orientation(picture: Image.Image) -> int:
    """The one thing that we need from the EXIF block. A broken block does not spoil the pixels."""
    try:
        with warnings.catch_warnings(action="ignore"):
            orientation = picture.getexif().get(ExifTags.Base.Orientation)
    except (OSError, ValueError, SyntaxError, TypeError, struct.error):
        return 1
    return orientation if isinstance(orientation, int) else 1


def _upright(picture: Image.Image, orientation: int) -> Image.Image:
    picture.info.clear()  # Pillow would write the rest of the EXIF block back, and may choke on it
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(picture, in_place=True)
    return picture


def _working_size(picture: Image.Image) -> tuple[int, int]:
    scale = min(
        1,
        (WORKING_PIXELS / (picture.width * picture.height)) ** 0.5,
        WORKING_SIDE / max(picture.size),
    )
    return max(1, round(picture.width * scale)), max(1, round(picture.height * scale))


def _shrink_to_eight_bits(picture: Image.Image) -> Image.Image:
    is_deep = picture.mode.startswith(("I", "F"))  # 16-bit or float, which RGB would clip
    mode = "F" if is_deep else "RGBA" if picture.has_transparency_data else "RGB"
    if picture.mode != mode:
        picture = picture.convert(mode)
    picture = picture.resize(_working_size(picture), Image.Resampling.BOX)
    if not is_deep:
        return picture
    values = np.nan_to_num(np.asarray(picture)).clip(min=0)
    return Image.fromarray((values / max(values.max(), 1e-9) * 255).round().astype(np.uint8))


def _on_background(picture: Image.Image) -> Image.Image:
    """Fill transparency with whatever shows the ink: white behind dark ink, black behind light."""
    if picture.mode != "RGBA":
        return picture.convert("RGB")
    alpha = np.asarray(picture.getchannel("A")) / 255
    brightness = (np.asarray(picture.convert("L")) * alpha).sum() / max(alpha.sum(), 1e-9)
    is_paper = alpha.mean() > 0.5  # then the opaque part is the page itself, not the ink
    light = brightness > 128
    background = Image.new("RGBA", picture.size, "white" if light == is_paper else "black")
    return Image.alpha_composite(background, picture).convert("RGB")
