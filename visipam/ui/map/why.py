"""The tabs under the board, which show how the model came to its answers."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from visipam.models.engine.explanations import WORDS
from visipam.models.map_markers import MarkerMap, map_markers
from visipam.models.protocol import Explanation
from visipam.plots import mapping as plots
from visipam.plots import terms as term_plots
from visipam.plots.panels import Panel, Pin, Sheet
from visipam.plots.svg import svg
from visipam.ui.map.state import page
from visipam.ui.widgets import bound
from visipam.ui.widgets.display import show_figure, show_table
from visipam.ui.widgets.feedback import plain, progress_bar
from visipam.ui.widgets.svg import show_svg

TABS = ("Parts", "Terms", "Matrices", "Across seeds", "Coordinates")
_SEEDS = range(10)
_AGREES = 0.05
"""Two answers agree if they are within this share of the target's diameter (a picture's diagonal)."""


def depends_on_markers(shapes: bool) -> bool:
    """Whether the open tab changes when a marker moves. On a picture, it may move the mask, and so the parts."""
    return not shapes or page().why not in ("Parts", "Matrices")


def show_why(results: list[MarkerMap], names: Sequence[str]) -> None:
    if not results:
        return
    st.subheader("Why")
    name, tab = bound.tabs(page(), "why", TABS)
    show = (_parts, _terms, _matrices, _seeds, partial(_coordinates, names))[TABS.index(name)]
    if name == "Terms" and (count := len(results[0].points)) > 1:
        with tab:
            bound.bind(st.selectbox, page(), "explained", "Marker to explain", range(1, count + 1), width=200)
    for number, result in enumerate(results):
        with tab:
            if len(results) > 1:
                st.markdown(f"**{plain(result.label)}**")
            show(result, "-second" if number else "")


def _explanation(result: MarkerMap) -> Explanation | None:
    explanation = result.explain()
    if explanation is None:
        st.caption("This model has no parts to show.")
    return explanation


def _parts(result: MarkerMap, suffix: str) -> None:
    if explanation := _explanation(result):
        st.caption(
            "Each object is a graph of parts, whose edges are their spatial relations. Where PAM matched many nodes, "
            "they are gathered here into a few parts, and in a scene the parts are the figures. "
            "A target part has the colour of the source part that maps to it, and is grey if none does."
            + (" Drag to rotate." if explanation.source.points.shape[1] == 3 else "")
        )
        views = {"source": result.problem.source, "target": result.problem.target}
        for column, (side, view) in zip(st.columns(2), views.items(), strict=True):
            with column:
                show_figure(plots.parts_figure(explanation, view, target=side == "target"), f"{side}-parts{suffix}")


def _terms(result: MarkerMap, suffix: str) -> None:
    explanation = result.explain()
    if explanation is None or explanation.terms is None or explanation.maps is None:
        st.caption("This model reads its answer straight from the mapping, and has no terms.")
        return
    marker = page().explained if 1 <= page().explained <= len(result.points) else 1
    own = explanation.terms[explanation.terms["marker"] == marker]
    st.caption(
        f"Each heatmap shows the places that one term favours for marker {marker}. The number is the log-odds by which "
        "that term preferred the answer to its rival, the likeliest place elsewhere, which is the small mark. A term "
        "with no heatmap favours no place here."
    )
    show_svg(svg(term_plots.heatmaps(result, explanation, marker - 1)), f"term-maps{suffix}")
    show_table(own.assign(contribution=own["contribution"].round(2), meaning=own["term"].map(WORDS)), f"terms{suffix}")


def _matrices(result: MarkerMap, suffix: str) -> None:
    if explanation := _explanation(result):
        st.caption(
            "PAM starts from how alike the parts are (left) and anneals towards a mapping that also keeps their "
            "relations (right). Dots mark the final matches. The entries rank the matches; they are not confidences."
        )
        left, right = st.columns(2)
        with left:
            show_figure(plots.matrix_figure(explanation.node_similarity, "Node similarity"), f"similarity{suffix}")
        with right:
            show_figure(plots.annealing_figure(explanation), f"mapping{suffix}")


def _seeds(result: MarkerMap, suffix: str) -> None:
    if "seed" not in result.settings:
        st.caption("This model has no seed: it always gives the same answer.")
        return
    source, target = result.problem.source, result.problem.target
    others = []
    with progress_bar() as progress:
        for seed in _SEEDS:
            progress(seed / len(_SEEDS), "Trying other seeds")
            settings = {**result.choice.given, "seed": seed}
            others.append(map_markers(source, target, result.source_points, result.choice.card, **settings))
    answers = [each.prediction.markers for each in (result, *others)]
    places = np.array(
        [each.pixels / np.hypot(*target.size) if each.points is None else each.points for each in answers]
    )
    apart = np.linalg.norm(places[1:] - places[0], axis=-1)
    table = pd.DataFrame(
        {
            "marker": np.arange(apart.shape[1]) + 1,
            f"seeds that agree, of {len(_SEEDS)}": (apart <= _AGREES).sum(0),
            "mean distance, %": (100 * apart.mean(0)).round(1),
            "greatest, %": (100 * apart.max(0)).round(1),
        }
    )
    left, right = st.columns(2)
    with left:
        pins = [
            Pin(x, y, index, "mode", hint=f"marker {index + 1}, seed {seed}")
            for seed, each in zip(_SEEDS, others, strict=True)
            for index, (x, y) in enumerate(each.pixels.tolist())
        ]
        show_svg(svg(Sheet([[Panel(target.picture, pins)]], "Answers across seeds"), 500), f"seeds{suffix}")
    with right:
        st.caption(
            f"The answers of seeds 0 to {_SEEDS[-1]}. Distances are from the answer on the board, as a share of the "
            f"target's diameter. A seed agrees if it is within {_AGREES:.0%}."
        )
        show_table(table, f"seeds{suffix}")


def _coordinates(names: Sequence[str], result: MarkerMap, suffix: str) -> None:
    st.caption("In each file's own units and origin; for a picture, in pixels from the top left.")
    table = result.table()
    if any(names):
        table.insert(1, "name", list(names))
    show_table(table.assign(model=result.label, encoder=result.encoder), f"markers{suffix}")
