"""Picture files as people have them, read as the upright RGB pixels that a viewer shows."""

import contextlib
import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageFilter, ImageOps

from visipam.errors import UserError
from visipam.io.files import naming
from visipam.stimuli import svg
from visipam.stimuli.picture import Picture

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif", ".heic", ".heif", ".svg")
MAX_MEGAPIXELS = 120

_PALE = 225
"""A colour whose every channel reaches this is lost on white."""
_PALE_EDGE = 0.25
"""A figure with more than this share of its edge pale is set on `_DARK_GROUND`."""
_DARK_GROUND = (96, 96, 96)
_WHOLE_PICTURE = 0.9
"""Alpha that covers more of the picture than this only trims it, as on a screenshot with round corners."""
_LINE_ART = 0.9
"""A figure with more than this share of itself at its edge is made of lines, which don't say what is inside."""
_SKETCH_SIDE = 256


def read_picture(data: bytes, name: str) -> Picture:
    """The picture in a file's bytes. Its content decides the format; `name` is for messages."""
    too_large = UserError(f"{name} is past the limit of {MAX_MEGAPIXELS} megapixels. Scale it down first.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = _opened(data)
            ImageOps.exif_transpose(image, in_place=True)
        if image.has_transparency_data and not image.mode.startswith("I"):
            return _cut_out(image.convert("RGBA"))
        return Picture(np.asarray(_as_rgb(image)))
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise UserError(f"{name} is not a picture that can be read. Save it as JPEG, PNG, WebP or TIFF.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, ImageCms.PyCMSError) as error:
        raise UserError(f"{name} is damaged or cut off ({' '.join(str(error).split())}).") from None


def with_mask(picture: Picture, file: Path) -> Picture:
    """The file is a picture of the same size that is white on the object."""
    with naming(file):
        mask = read_picture(file.read_bytes(), str(file)).pixels.min(-1) > 127
    if mask.shape != picture.pixels.shape[:2] or not mask.any():
        raise UserError(
            "The mask {} must be {} × {} like its picture, and white on the object.".format(file, *picture.size)
        )
    return Picture(picture.pixels, mask)


def mask_png(mask: np.ndarray) -> bytes:
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def upright_size(file: Path) -> tuple[int, int]:
    """The width and height that `read_picture` would give. For most files the header is enough."""
    with contextlib.suppress(OSError, SyntaxError, ValueError), Image.open(file, formats=("JPEG", "PNG")) as image:
        if "exif" not in image.info and "xmp" not in image.info:
            return image.size
    return read_picture(file.read_bytes(), file.name).size


def _opened(data: bytes) -> Image.Image:
    formats: tuple[str, ...] = FORMATS
    if svg.is_svg(data):
        drawing = svg.parsed(data)
        _check_size(*svg.size(drawing))
        data = svg.as_png(drawing)
    elif data[4:8] == b"ftyp":
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats += ("HEIF",)
    image = Image.open(io.BytesIO(data), formats=formats)
    _check_size(*image.size)
    return image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise Image.DecompressionBombError


def _cut_out(image: Image.Image) -> Picture:
    """An RGBA figure on a ground that shows it, with its alpha as the mask."""
    mask = _opaque(image)
    ground, solid = (255, 255, 255), False
    if 0 < mask.mean() <= _WHOLE_PICTURE:
        crop = image.crop(Image.fromarray(mask).getbbox())
        size = np.ceil(np.multiply(crop.size, _SKETCH_SIDE / max(crop.size))).astype(int)
        sketch = ImageOps.expand(crop.resize(tuple(size), Image.Resampling.NEAREST), 2)
        figure = _opaque(sketch)
        inner = Image.fromarray(figure).convert("L").filter(ImageFilter.MinFilter(5))
        edge = figure & (np.asarray(inner) == 0)
        solid = edge.sum() <= _LINE_ART * figure.sum()
        darkest = np.asarray(sketch)[..., :3].min(-1)
        if (darkest[edge] >= _PALE).sum() > _PALE_EDGE * edge.sum():
            ground = _DARK_GROUND
    page = Image.new("RGB", image.size, ground)
    page.paste(image, mask=image)
    return Picture(np.asarray(page), mask if solid else None)


def _opaque(image: Image.Image) -> np.ndarray:
    alpha = np.asarray(image.getchannel("A"))
    return alpha > alpha.max() // 2


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _as_8_bits(image)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        inks = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if inks.profile.xcolor_space == "CMYK":
            transform = ImageCms.buildTransform(inks, ImageCms.createProfile("sRGB"), "CMYK", "RGB")
            return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _as_8_bits(image: Image.Image) -> Image.Image:
    """Deep grey, which Pillow's own conversion clips. 32-bit files state no white, so their range decides it."""
    grey = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    top = float(grey.max())
    white = (
        65535 if image.mode.startswith("I;16") else min(level for level in (1, 255, max(top, 65535)) if level >= top)
    )
    return Image.fromarray((grey * (255 / white)).round().clip(0, 255).astype(np.uint8))
