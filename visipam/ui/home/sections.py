"""The sections of the Home page."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import streamlit as st

import visipam
from visipam import device, paths
from visipam.models import registry
from visipam.models.map_markers import map_markers
from visipam.plots.panels import Panel, source_panel, target_panel
from visipam.report import surface_scene
from visipam.stimuli import objects
from visipam.stimuli.camera import Camera
from visipam.stimuli.view import View
from visipam.ui.map import surface
from visipam.ui.map.marks import Marked
from visipam.ui.navigation import PAGES
from visipam.ui.session import address, session
from visipam.ui.session.map import SURFACE, Marks, Slot
from visipam.ui.widgets import bound, markers
from visipam.ui.widgets.feedback import plain
from visipam.vision import picture_weights

_SOURCE, _TARGET, _KEYPOINTS = "Chair", "Horse", ("top_back", "left_front_leg", "seat")
_CAMERA = Camera(azimuth=120, distance=1.65, height=560)
_EXAMPLES = {
    "Chair → Horse": (120.0, 18.0),
    "Person → Tree": (20.0, 10.0),
    "Bird → Aeroplane": (35.0, 35.0),
    "Giraffe → Elephant": (60.0, 12.0),
}
"""Each with the azimuth and elevation that it opens from."""
_QUESTIONS = {
    "map": "Where does this point go on that object or photo, and why?",
    "schemas": "What do these objects have in common, and where is this landmark on all of them?",
    "items": "What did people do on this item, and what did the model do?",
    "statistics": "Do the paper's effects hold, under my exclusions, in my data?",
    "models": "Which model is closest to people, and is the difference real?",
    "studio": "How do I make stimuli and run my own study?",
    "triads": "How does SMERF, an earlier model, align two sets of figures?",
}


@functools.cache
def _view(name: str) -> View:
    return View.of(objects.built_in(name).shape, _CAMERA)


def show_example() -> None:
    """Whole surfaces once the encoder is on this machine, and until then markers, by a model that needs none."""
    if picture_weights.on_disk():
        _show_surfaces()
    else:
        _show_markers()
        st.button("See whole surfaces in 3D", on_click=bound.action(_explore), args=(_SOURCE, _TARGET), type="tertiary")


def _explore(source: str, target: str) -> None:
    state = session().map
    state.mode, state.source, state.target = SURFACE, source, target
    address.go_to("map")


def _show_surfaces() -> None:
    state, stage = session().home, st.container()

    def start_from_the_best() -> None:
        state.reading = Slot()

    with st.container(horizontal=True, vertical_alignment="center"):
        options: dict[str, Any] = {"required": True, "label_visibility": "collapsed", "then": start_from_the_best}
        example = bound.bind(st.pills, state, "example", "Example", _EXAMPLES, **options)
        names = example.split(" → ")
        bound.button("Try your own", "explore", lambda: _explore(*names), on=example, icon=PAGES["map"])
    choice = registry.choose(surface_scene.MODEL, "shapes")
    st.caption(f"{surface.INSTRUCTIONS} The model, {choice.card.name}, was taught no analogy.")
    with stage:
        shapes = [objects.built_in(name).shape for name in names]
        surface.show_surfaces("home-surfaces", shapes, names, choice, state.reading, _EXAMPLES[example])


@address.fragment
def _show_markers() -> None:
    keypoints, source, target = objects.built_in(_SOURCE).keypoints, _view(_SOURCE), _view(_TARGET)
    first = Marks.at(np.array([keypoints[name] for name in _KEYPOINTS]).round(5))
    marked = Marked(source, session().home.markers, lambda: first).checked()
    with st.spinner("Mapping the chair onto the horse"), ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: (source.picture, target.picture))  # the renderer starts while the model loads
        places = marked.marks.places
        result = map_markers(source, target, places, registry.OFFLINE) if len(places) else None
    words = "Click to mark a point, or drag a marker"
    panels = [Panel(source.picture, title=words), Panel(target.picture)]
    if result:
        panels = [source_panel(result, words), target_panel(result, f"The answer of {result.model}")]
    markers.board("home-board", panels, marked.apply, [markers.Controls(adds=True), markers.Controls(follows=result)])


def show_directory() -> None:
    columns = [*st.columns(4), *st.columns(3)]
    for column, (name, question) in zip(columns, _QUESTIONS.items(), strict=True):
        with column.container(border=True, height="stretch", gap=None):
            st.page_link(paths.bundled("pages") / f"{name}.py", label=f"**{name.title()}**", icon=PAGES[name])
            st.caption(question)


def show_footer() -> None:
    """Call it last: asking for the device loads torch, which a cached example does without."""
    st.caption(f"visiPAM {visipam.__version__} · computing on {device.device()}")
    if device.device().type == "cpu" and (note := device.note()):
        st.info(plain(note), icon=":material/memory:")
