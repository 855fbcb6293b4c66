"""Pictures as people have them."""

import base64
import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw

import visipam
from visipam.errors import UserError
from visipam.stimuli.picture_files import read_picture

T = Image.Transpose
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}
"""For each EXIF orientation, how a camera stores the upright picture."""


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def turned(image, orientation, kind, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(image.transpose(STORED_AS[orientation]), kind, exif=exif.tobytes(), **options)


def error(data, expected):
    pixels = read_picture(data, "photo").pixels
    assert (pixels.shape, pixels.dtype) == (np.shape(expected), np.uint8)
    return np.abs(pixels.astype(int) - np.asarray(expected)).mean()


@pytest.fixture(scope="module")
def plain(spotted):
    return Image.fromarray(spotted(0)[0].pixels)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_turned_photo_is_read_upright(plain, orientation, kind):
    assert error(turned(plain, orientation, kind), plain) < 5


@pytest.mark.parametrize(
    ("kind", "mode", "options", "tolerance"),
    [
        ("JPEG", "CMYK", {"quality": 95}, 2),
        ("JPEG", "RGB", {"quality": 95, "progressive": True}, 4),
        ("PNG", "RGBA", {}, 0),
        ("PNG", "P", {}, 0),
        ("WEBP", "RGBA", {"lossless": True}, 0),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}, 0),
        ("TIFF", "CMYK", {}, 0),
        ("GIF", "P", {}, 0),
        ("BMP", "RGB", {}, 0),
    ],
)
def test_each_format_gives_the_plain_picture(plain, kind, mode, options, tolerance):
    assert error(saved(plain.quantize() if mode == "P" else plain.convert(mode), kind, **options), plain) <= tolerance


@pytest.mark.parametrize(
    ("kind", "dtype", "white"),
    [("PNG", "<u2", 65535), ("TIFF", "<u2", 65535), ("TIFF", ">u2", 65535), ("TIFF", "f4", 1), ("TIFF", "i4", 255)],
)
def test_deep_grey_is_scaled_and_not_clipped(plain, kind, dtype, white):
    grey = plain.convert("L")
    deep = Image.fromarray((np.asarray(grey) * (white / 255)).astype(dtype))
    assert error(saved(deep, kind), grey.convert("RGB")) == 0


def test_what_is_transparent_is_white_whatever_lies_under_it():
    clear_half_solid = Image.fromarray(np.array([[(0, 9, 0, 0), (0, 0, 0, 128), (10, 20, 30, 255)]], np.uint8))
    assert error(saved(clear_half_solid, "PNG"), [[(255, 255, 255), (127, 127, 127), (10, 20, 30)]]) == 0
    palette = clear_half_solid.convert("RGB").quantize()
    pixels = read_picture(saved(palette, "PNG", transparency=palette.getpixel((0, 0))), "photo").pixels
    assert pixels.tolist() == [[[255, 255, 255], [0, 0, 0], [10, 20, 30]]]


def disc(**style):
    image = Image.new("RGBA", (200, 150))
    ImageDraw.Draw(image).ellipse((50, 25, 150, 125), **style)
    return image


@pytest.mark.parametrize("colour", ["white", "ivory", "black", "dimgrey", "red"])
def test_a_cut_out_of_any_colour_shows_and_keeps_its_alpha_as_the_mask(colour):
    image = disc(fill=colour)
    picture = read_picture(saved(image, "PNG"), "disc")
    assert_array_equal(picture.mask, np.asarray(image)[..., 3] > 0)
    assert np.abs(picture.pixels[75, 100].astype(int) - picture.pixels[0, 0]).max() > 100
    assert picture.digest != visipam.Picture(picture.pixels).digest


@pytest.mark.parametrize("colour", ["white", "black"])
def test_line_art_shows_and_has_no_mask(colour):
    picture = read_picture(saved(disc(outline=colour), "PNG"), "ring")
    assert picture.mask is None
    assert np.ptp(picture.pixels) > 100


def test_alpha_that_only_rounds_the_corners_is_no_mask():
    image = Image.new("RGBA", (200, 150))
    ImageDraw.Draw(image).rounded_rectangle((0, 0, 200, 150), 20, "white")
    assert read_picture(saved(image, "PNG"), "screenshot").mask is None


def test_a_phone_photo_gives_the_small_pictures_result_in_its_own_pixels(spotted, tiny, tmp_path):
    (source, source_points), (target, points) = spotted(0), spotted(1)
    large = Image.fromarray(target.pixels).resize((8000, 6000), Image.Resampling.NEAREST)
    (tmp_path / "IMG_0001.JPG").write_bytes(turned(large, 6, "JPEG"))
    photo = visipam.load(tmp_path / "IMG_0001.JPG")
    assert photo.size == (8000, 6000)
    assert_array_equal(
        visipam.match_parts(source, source_points, photo, 50 * points, encoder=tiny).assignment, range(8)
    )
    small, large = (visipam.map_markers(source, one, source_points, encoder=tiny).points for one in (target, photo))
    assert np.abs(large / 50 - small).max() < 4


@pytest.mark.parametrize("model", ["visipam-dense", "visipam-2022"])
@pytest.mark.parametrize("size", [(6000, 12), (1, 3000)])
def test_a_strip_is_matched_with_itself(tiny, size, model):
    bands = np.array([[(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)]], np.uint8)
    image = Image.fromarray(bands if size[0] > size[1] else bands.swapaxes(0, 1)).resize(size, Image.Resampling.NEAREST)
    strip, points = read_picture(saved(image, "PNG"), "strip"), np.array([1, 3, 5, 7])[:, None] / 8 * size
    assert visipam.match_parts(strip, points, strip, points[::-1], model, encoder=tiny).assignment.tolist() == [
        3,
        2,
        1,
        0,
    ]


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_picture_past_the_limit_is_refused_by_its_header(side):
    data = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UserError, match=r"huge.png is past the limit of 120 megapixels"):
        read_picture(bytes(data), "huge.png")


def test_the_content_decides_the_format(plain, tmp_path):
    (tmp_path / "really-png.jpg").write_bytes(saved(plain, "PNG"))
    assert_array_equal(visipam.load(tmp_path / "really-png.jpg").pixels, plain)
    (tmp_path / "page.jpg").write_text("<html>404</html>")
    with pytest.raises(UserError, match=r"page.jpg is not a picture"):
        visipam.load(tmp_path / "page.jpg")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@given(share=st.floats(0, 0.9))
def test_a_file_that_is_cut_off_is_refused(plain, kind, share):
    data = saved(plain, kind)
    with pytest.raises(UserError, match="photo is"):
        read_picture(data[: int(share * len(data))], "photo")


def test_an_iphone_photo_is_read_upright(plain):
    import pillow_heif

    pillow_heif.register_heif_opener()
    assert error(turned(plain, 6, "HEIF", quality=95), plain) < 6


def drawing(body, size='width="200" height="100"'):
    names = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return read_picture(f'<?xml version="1.0"?>\n<svg {names} {size}>{body}</svg>'.encode(), "a.svg")


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ('width="200" height="100" viewBox="0 0 200 100"', (200, 100)),
        ('width="100%" viewBox="0,0,200,100"', (200, 100)),
        ('width="4in" viewBox="0 0 200 100"', (384, 192)),
        ('width="24" height="12" viewBox="0 0 200 100"', (800, 400)),
    ],
)
def test_a_line_drawing_has_the_size_that_a_browser_gives_it(size, expected):
    picture = drawing('<path d="M50 10V90H150" fill="none" stroke="black" stroke-width="2"/>', size)
    assert picture.size == expected
    assert picture.pixels[expected[1] // 2, [expected[0] // 4, expected[0] // 2], 0].tolist() == [0, 255]


def test_a_drawing_shows_its_own_pictures_and_no_other_file(tmp_path, monkeypatch):
    (tmp_path / "secret.png").write_bytes(data := saved(Image.new("RGB", (4, 4), "red"), "PNG"))
    monkeypatch.chdir(tmp_path)

    def shows(reference, form='<image width="200" height="100" xlink:href="{}"/>'):
        return drawing(form.format(reference)).pixels[50, 100].tolist() == [255, 0, 0]

    assert shows(f"data:image/png;base64,{base64.b64encode(data).decode()}")
    in_filter = '<filter id="f"><feImage href="{}"/></filter><rect width="200" height="100" filter="url(#f)"/>'
    for reference in ("secret.png", tmp_path / "secret.png", (tmp_path / "secret.png").as_uri()):
        assert not shows(reference)
        assert not shows(reference, in_filter)


def test_a_vast_or_broken_drawing_is_refused():
    with pytest.raises(UserError, match="megapixels"):
        drawing("", 'width="1e9" height="1e9"')
    with pytest.raises(UserError, match="damaged"):
        drawing("<g>")


@pytest.mark.parametrize("dark", ["rgb(60, 40, 0)", "var(--dark, rgb(60, 40, 0))"])
def test_an_svg_with_two_colour_schemes_is_drawn_in_the_light_one(dark):
    from visipam.stimuli.files import read

    rectangle = f'<rect width="200" height="100" style="fill: light-dark(rgb(255, 224, 160), {dark});"/>'
    picture = read({"a.svg": f'<svg width="200" height="100">{rectangle}</svg>'.encode()})
    assert picture.pixels[50, 100].tolist() == [255, 224, 160]
