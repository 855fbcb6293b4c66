"""An analysis's summary, and any of its sections, on the page."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from visipam.analysis import design, sections
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Choice, Detail, Figure, Note, Section, Sentence, Table
from visipam.errors import UserError
from visipam.plots.panels import Sheet
from visipam.report import captions, drawing
from visipam.ui.items import views
from visipam.ui.session import session
from visipam.ui.statistics.shown import Shown
from visipam.ui.widgets import jobs, study_models
from visipam.ui.widgets.bound import control
from visipam.ui.widgets.display import show_figure
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import show_result
from visipam.ui.widgets.svg import show_sheet


def show_summary(analysis: Analysis) -> None:
    factor, measure = next(iter(analysis.factors), None), analysis.measure
    means = {"all": analysis.means["all"]}
    if factor:
        means = {
            design.level_words(factor.name, each): analysis.mean_of(factor.name, each) for each in factor.levels[:4]
        }
    with st.container(horizontal=True):
        st.metric("Participants", analysis.responses["participant"].nunique())
        st.metric("Placements", f"{len(analysis.distances):,}")
        st.metric("No analogy", f"{analysis.responses['no_analogy'].mean():.1%}")
        name = captions.heading(measure.column).split(" (")[0].capitalize()
        for level, mean in means.items():
            st.metric(plain(f"{name}: {level}"), f"{mean:.1%}" if measure.binary else f"{mean:.2f} {measure.unit}")
    st.caption(plain(" · ".join(f"{name}: {words}" for name, words in captions.settings(analysis).items())))


def tabs() -> dict[str, Callable[[Shown], None]]:
    return {section.title: partial(_show_section, section) for section in sections.available().values()}


def _show_section(section: Section, shown: Shown) -> None:
    analysis, key, blocks = _work(section, shown)
    st.subheader(plain(section.heading(analysis)), anchor=False)
    try:
        _show(key, blocks, analysis)
    except UserError:
        if not study_models.waiting():  # or else the section may only lack a model that is on its way
            raise
    if section.order == 0:
        _show_findings(sections.available()["location"], shown)


def _work(section: Section, shown: Shown) -> tuple[Analysis, tuple, Callable[[], Iterable[Block]]]:
    """The analysis that the section is of, all that its blocks depend on, and what gives them."""
    analysis = shown.analysis if section.of_measure else shown.base
    return analysis, (section, analysis, *shown.models.items()), partial(section.blocks, analysis, shown.points)


def _show_findings(section: Section, shown: Shown) -> None:
    """Its sentences alone, once they are ready. Groups who point far apart can scatter alike."""
    _, key, blocks = _work(section, shown)
    found = jobs.ready(key, "Analysing", lambda _: list(blocks())) or []
    if sentences := [block.text for block in found if isinstance(block, Sentence)]:
        st.subheader(section.title, anchor=False)
        st.code("\n\n".join(sentences), language=None, wrap_lines=True)


def _show(key: tuple, blocks: Callable[[], Iterable[Block]], analysis: Analysis) -> None:
    for number, block in enumerate(jobs.wait(key, "Analysing", lambda _: list(blocks()))):
        match block:
            case Sentence():
                if block.title:
                    st.markdown(f"**{block.title}**")
                st.code(block.text, language=None, wrap_lines=True)  # which has a button that copies it
            case Note():
                st.write(plain(block.text))
            case Table() if len(block.rows):
                st.markdown(f"**{plain(block.title)}**")
                show_result(analysis, block.rows, block.key.replace("_", "-"))
            case Figure():
                _show_figure(block, analysis)
            case Detail():
                _show((*key, number), block.blocks, analysis)
            case Choice():
                page, change = session().statistics, partial(_pick, block.name)
                option = control(
                    st.selectbox, block.name, page.pick.get(block.name), change, block.label, block.options, width=300
                )
                _show((*key, number, option), partial(block.blocks, option), analysis)
        if isinstance(block, Figure) or (isinstance(block, Table) and len(block.rows)):
            st.caption(plain(block.caption))


def _pick(name: str, option: str) -> None:
    page = session().statistics
    page.pick = page.pick | {name: option}


def _show_figure(block: Figure, analysis: Analysis) -> None:
    figure, name = drawing.draw(block, analysis), drawing.file_name(block.name)
    if isinstance(figure, Sheet):
        show_sheet(figure, name)
    elif block.picks:
        show_figure(figure, name, on_pick=views.opener() if block.picks == "item" else partial(_pick, block.picks))
        st.caption("Click a dot to see its item.")
    else:
        show_figure(figure, name)
