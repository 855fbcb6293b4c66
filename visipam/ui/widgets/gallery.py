"""Many objects side by side, with their landmarks, and one of them large.

The browser orbits and points with no word to the server. It reports a click on an object, a landmark that was picked or
dragged, and a name that was clicked.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from visipam.plots.meshes import CROWDING_REACH
from visipam.report.schema_scene import Gallery
from visipam.ui.widgets import bound, media

_HERE = Path(__file__).parent
_JS = "".join((_HERE / name).read_text("utf-8") for name in ("solids.js", "gallery.js"))
_CSS = (_HERE / "gallery.css").read_text("utf-8")
_HTML = """<div class="gallery" tabindex="0" aria-label="The objects in matching colours. The arrow keys turn them.">
<canvas class="solids"></canvas><canvas class="marks"></canvas><div class="names"></div><p class="message">Loading…</p>
<button class="save" title="Save this view as a picture">PNG</button></div>"""


def show(
    key: str,
    gallery: Gallery,
    titles: Sequence[str],
    pins: Sequence[Sequence[dict[str, Any]]],
    chosen: tuple[int, str | None],
    colouring: int,
    act: Callable[[int, str | None, list[float] | None], None],
) -> None:
    """A pin has a `name`, a `point`, a `colour`, and whether it is `missing`. `chosen` is the large tile and its pin.

    `act` hears a tile's number, with the pin's name if one was touched, and with a point if one was clicked or reached.
    """

    def receive() -> None:
        done = (bound.held(key) or {}).get("done")
        if done and done["titles"] == list(titles):
            bound.action(act)(done["tile"], done.get("name"), done.get("point"))

    data = {
        "scene": gallery.digest,
        "tiles": [media.serve_arrays(tile, f"{key}.{number}") for number, tile in enumerate(gallery.tiles)],
        "stances": gallery.stances.tolist(),
        "titles": list(titles),
        "pins": pins,
        "chosen": chosen,
        "colouring": colouring,
        "reach": CROWDING_REACH,
    }
    component = st.components.v2.component("visipam_gallery", html=_HTML, css=_CSS, js=_JS)
    component(key=key, data=data, on_done_change=receive)
