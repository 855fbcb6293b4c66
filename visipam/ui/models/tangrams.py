"""The Models page's section on tangrams."""

from functools import partial
from typing import get_args

import streamlit as st

from visipam.datasets import tangrams
from visipam.evaluation.benchmarks import tangrams as benchmark
from visipam.models import registry
from visipam.plots.part_matches import joined
from visipam.ui.map.settings import ready
from visipam.ui.session import session
from visipam.ui.widgets import jobs
from visipam.ui.widgets.bound import bind
from visipam.ui.widgets.display import show_figure, show_table
from visipam.ui.widgets.feedback import plain


def show() -> None:
    st.caption(
        "A model sees two black silhouettes, and maps the centre of a piece. It is right if it lands on a piece that "
        f"people tended to give the same name, in KiloGram (Ji et al., 2022). {benchmark.CAVEAT}"
    )
    if not (folder := tangrams.default_folder()).is_dir():
        st.info(
            "This needs dense.json and the folder tangrams-svg from [KiloGram](https://github.com/lil-lab/kilogram), "
            f"which visiPAM may not pass on. Put them in {plain(folder)}."
        )
        return
    page = session().models
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = bind(st.selectbox, page, "tangram_model", "Model", registry.names("pictures"))
        words = "visiPAM's settings were chosen on the development half, so quote the other."
        half = bind(st.selectbox, page, "half", "Tangrams", get_args(tangrams.Half), help=words, then=page.rewind)
    pairs, choice, answers = tangrams.pairs(tangrams.read(folder, half)), registry.choose(name, "pictures"), None
    if ready([choice]):
        key = "tangrams", choice.label, folder, half
        answers = jobs.ready(key, "Mapping the tangrams", partial(benchmark.stored_answers, choice, pairs), slot=key[0])
    scores = benchmark.table(pairs, {choice.name: answers} if answers else {})
    st.subheader("Percent of markers right", anchor=False)
    st.caption("With 95% intervals from resampling tangrams. The gain is over the same place in the box.")
    show_table(scores.round(1).assign(half=half), "tangrams", column_config={"half": None})
    if answers:
        number = bind(st.number_input, page, "pair", "Pair", 1, len(pairs), width=140) - 1
        (source, target, asked, _), found = pairs[number], answers[number]
        ends = zip(asked, target.nearest_piece(found), strict=True)
        names = [(source.usual_names[start], target.usual_names[end]) for start, end in ends]
        st.caption(
            plain(f"Source: {source.name}. Target: {target.name}. Point at a marker for its piece's usual name.")
        )
        sides = [source.picture, target.picture], [source.centres[asked], found]
        show_figure(joined(*sides, pairs[number].is_right(found), names), "tangram-pair")
