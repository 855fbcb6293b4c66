"""SVG drawings as PNG, at the size at which a browser shows them. resvg draws them."""

import re
from xml.etree import ElementTree

import numpy as np

_SVG = "{http://www.w3.org/2000/svg}"
_PIXELS_PER = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "em": 16}
_EMBEDDED = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,[\w\s+/=]*", re.ASCII)
_FRAGMENT = re.compile(r"#[^/\\]*")
_ARGUMENT = r"(?:[^(),]|\((?:[^()]|\([^()]*+\))*+\))*+"
_CHOICE = re.compile(rf"light-dark\(({_ARGUMENT}),{_ARGUMENT}\)|var\([^(),]*+,({_ARGUMENT})\)", re.IGNORECASE)
"""CSS that resvg draws in black: a colour for each scheme, and a variable with its fallback."""
_ICON_PX, _USEFUL_PX = 64, 800
"""A drawing that states no size, or whose longer side is at most the first, is drawn at the second."""


def is_svg(data: bytes) -> bool:
    start = data[:10_000].replace(b"\0", b"")
    return bool(re.match(rb"[^<]{0,9}<", start) and re.search(rb"<(\w+:)?svg[\s>]", start)) and b"<html" not in start


def parsed(data: bytes) -> ElementTree.Element:
    """The drawing without its links to other files, which resvg would read, and in its light colours."""
    root = ElementTree.fromstring(data.lstrip())
    for element in root.iter():
        if not element.tag.startswith("{"):
            element.tag = _SVG + element.tag
        for name, value in list(element.attrib.items()):
            if name.endswith("href") and not (_EMBEDDED.fullmatch(value) or _FRAGMENT.fullmatch(value)):
                del element.attrib[name]
            else:
                element.set(name, _light(value))
        if element.tag == f"{_SVG}style":
            element.text = _light(element.text or "")
    return root


def _light(css: str) -> str:
    return _CHOICE.sub(lambda found: _light((found[1] or found[2] or "").strip()), css)


def size(root: ElementTree.Element) -> tuple[int, int]:
    """Width and height in pixels: as stated, or else the view box's."""
    stated = np.array([_length(root.get(side, "")) for side in ("width", "height")])
    box = np.array(root.get("viewBox", "").replace(",", " ").split()[2:] or (0, 0), float)
    if not stated.all():
        stated = box * (stated / box).max() if stated.any() and box.all() else box
    if not (stated > 0).all():
        return _USEFUL_PX, _USEFUL_PX
    width, height = np.rint(stated * (_USEFUL_PX / stated.max() if stated.max() <= _ICON_PX else 1)).clip(1, 2**31)
    return int(width), int(height)


def _length(text: str) -> float:
    """0 for a percentage or none."""
    found = re.fullmatch(r"\s*([\d.]+(?:e[+-]?\d+)?)\s*([a-z]*)\s*", text)
    return float(found[1]) * _PIXELS_PER.get(found[2], 0) if found else 0


def as_png(root: ElementTree.Element) -> bytes:
    import resvg_py

    width, height = size(root)
    text, has_words = ElementTree.tostring(root, "unicode"), root.find(f".//{_SVG}text") is not None
    return bytes(resvg_py.svg_to_bytes(text, width=width, height=height, dpi=96, skip_system_fonts=not has_words))
