"""A scene whose figures a user drags, scales and mirrors. The caller keeps the scene."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from visipam.plots.panels import png
from visipam.stimuli.scenes import Scene
from visipam.ui.widgets import bound
from visipam.ui.widgets.edits import Edits
from visipam.ui.widgets.media import serve

_JS, _CSS = (Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".js", ".css"))
_SHOWN_SIDE, _SMALLEST = 700, 0.02


def board(key: str, scene: Scene, on_edit: Callable[[str, dict[str, Any]], None], *, on: Hashable) -> None:
    """`on_edit` gets a figure's name, and its new `x`, `y`, `size` and `mirror`. `on` names what is shown."""
    edits, figures = Edits(key, on, lambda edit: bound.action(on_edit)(edit["name"], edit["place"])), []
    for number, (name, each) in enumerate(scene.figures.items()):
        (small := each.image.copy()).thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
        url = serve(png(np.asarray(small)), f"{key}.{number}", "image/png")
        place = {"x": each.x, "y": each.y, "size": each.size, "mirror": each.mirror}
        figures.append({"name": name, "url": url, "width": each.image.width / max(each.image.size), **place})
    data = {"size": scene.size, "figures": figures, "smallest": _SMALLEST, "on": edits.thing, "done": edits.done}
    component = st.components.v2.component("visipam_scene", css=_CSS, js=_JS)
    component(key=key, data=data, on_edits_change=edits.receive)
