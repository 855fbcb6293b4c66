"""The Items page's three views: one item, the gallery and the table."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from visipam.analysis import heatmaps, listings
from visipam.analysis.results import Analysis
from visipam.evaluation import answer_shares
from visipam.evaluation.predictions import StudyPredictions
from visipam.io import tables
from visipam.plots import items as plots
from visipam.plots.svg import svg
from visipam.report import captions
from visipam.study.study import Study
from visipam.ui.session import address, session
from visipam.ui.session.study import StudyChoices
from visipam.ui.widgets import bound, jobs, pager
from visipam.ui.widgets.bound import bind
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import show_result
from visipam.ui.widgets.studies import object_names

_ORDERS = {"Item number": None, "People's spread": "distance", "No analogy": "no_analogy_rate"}
_EVERYONE = "(everyone)"
_COLUMNS, _ROWS = 3, 4


@dataclass(frozen=True, eq=False)
class Browser:
    """The items that pass the filters, with people's and the models' answers."""

    analysis: Analysis
    models: Mapping[str, StudyPredictions]

    @cached_property
    def markers(self) -> pd.DataFrame:
        return listings.markers(self.analysis, {name: each.points for name, each in self.models.items()})

    @cached_property
    def items(self) -> pd.DataFrame:
        return listings.items(self.analysis, self.markers)

    def figure(
        self,
        item: str,
        kernel: heatmaps.Kernel,
        layers: Collection[str] = plots.LAYERS,
        groups: Mapping[str, str] | None = None,
    ) -> str:
        return svg(plots.item_sheet(self.analysis, item, self.models, kernel, layers, groups))


def warnings(analysis: Analysis) -> list[str]:
    nobody = analysis.kept.responses.empty and not analysis.study.responses.empty
    return [*analysis.study.warnings, *["The exclusions drop every participant. Choose others to see them."] * nobody]


def pick_order(browser: Browser) -> pd.DataFrame:
    """The items in the chosen order, the largest first."""
    orders = _ORDERS | {f"Error of {name}": listings.model_column(name) for name in browser.models}
    page, choices = session().items, session().choices

    def rewind() -> None:
        choices.item, page.page = None, 1

    order = bind(st.selectbox, page, "sort", "Sort items by", orders, then=rewind, help="The largest comes first.")
    column = orders[order]
    return browser.items.sort_values(column, ascending=False, kind="stable") if column else browser.items


def _open(choices: StudyChoices, item: str) -> None:
    choices.item, session().items.view = item, "Item"


def opener(models: tuple[str, ...] | None = None) -> Callable[[str], None]:
    """For a callback on another page, which opens an item of this study, with these models if any are given."""
    choices = session().choices

    def go_to(item: str) -> None:
        _open(choices, item)
        choices.models = models or choices.models
        address.go_to("items")

    return go_to


def show_item(browser: Browser, listed: pd.DataFrame) -> None:
    study, page = browser.analysis.study, session().items
    groups = _pick_groups(browser.analysis)
    with st.sidebar.expander("Drawing"):
        layers = bind(st.pills, page, "show", "Show", plots.LAYERS, selection_mode="multi", default=plots.LAYERS)
        percent = bind(
            st.number_input, page, "bandwidth", "Bandwidth (% of the frame)", 0.5, 10.0, step=0.5, format="%g",
            default=100 * heatmaps.DEFAULT_BANDWIDTH,
        )  # fmt: skip
    kernel = heatmaps.Kernel(study.frame, percent / 100 * max(study.frame))

    def html(item: str) -> str:
        table = _item_table(browser, item)
        shown = captions.as_text(table.drop(columns="item")).to_html(index=False, border=0)
        links = pager.downloads(f"item-{item}", tables.to_csv(listings.labelled(browser.analysis, table)))
        return _heading(study, item) + browser.figure(item, kernel, layers, groups) + shown + links

    def pdf(item: str) -> bytes:
        from visipam.plots.paper_figure import paper_figure

        return paper_figure(plots.item_sheet(browser.analysis, item, browser.models, kernel, layers, groups), "pdf")

    pager.show_pager(pager.Pages(listed["item"].tolist(), html, pdf), session().choices, "item")
    st.caption(
        "Distances are to people's mean placement; a model with none gave no answer. Every heatmap has the same colour "
        "scale, and a model's density is blurred by the same kernel as people's placements. Its star is its mean."
    )


def _pick_groups(analysis: Analysis) -> Mapping[str, str] | None:
    """Each participant's group, if people are to have a colour and a heatmap for each."""
    if analysis.responses.empty:
        return None
    words = {_EVERYONE: "Everyone together"} | {
        by: f"By {captions.heading(by)}" if by in analysis.study.between else "By kind of person"
        for by in analysis.groupings
    }
    by = bind(
        st.segmented_control, session().items, "split", "People", words, required=True, label_visibility="collapsed",
        format_func=lambda by: plain(words[by]),
    )  # fmt: skip
    if by == _EVERYONE:
        return None
    groups = jobs.ready(
        ("groups", analysis, by), "Telling people apart", lambda _: analysis.grouping(by), slot="groups"
    )
    if groups is not None and len(set(groups.values())) < 2:
        st.caption("These participants are all of one kind, so they are drawn together.")
        return None
    if groups and (others := analysis.responses["participant"].nunique() - len(groups)):
        st.caption(f"Not drawn: {others} of the participants, who could not be put in any group.")
    return groups


def _heading(study: Study, item: str) -> str:
    row = study.items.loc[item]
    names = object_names(study)
    sources = " and ".join(names.get(name, name) for name in (row["source_object"], *study.more_objects.get(item, ())))
    pair = f"{sources} → {names[row['target_object']]}".replace("_", " ")
    levels = " · ".join(f"{captions.heading(name)}: {row[name]}" for name in study.item_factors if name in study.within)
    return f"<p><b>Item {escape(item)}: {escape(pair)}</b><span>{escape(levels)}</span></p>"


def _item_table(browser: Browser, item: str) -> pd.DataFrame:
    rows = browser.markers[browser.markers["item"] == item]
    scores = ["distance", *map(listings.model_column, browser.models)]
    table = rows[["item", "marker", "part", "placements", "no_analogy", *scores]].rename(
        columns={"distance": "people (px)"}
    )
    for name, each in browser.models.items():
        if "no_analogy" in each.points:
            refusals = each.points[each.points["item"] == item].set_index("marker")["no_analogy"]
            table[f"{name}: p(no analogy)"] = table["marker"].map(refusals)
    study, placed = browser.analysis.study, browser.analysis.placements
    if any((item, marker) in study.answers for marker in table["marker"]) and (placed["item"] == item).any():
        shares = answer_shares.by_marker(study, placed[placed["item"] == item]).droplevel("item")
        table = table.join(shares.dropna(axis=1, how="all").add_prefix("share on "), on="marker")
    return table


def show_gallery(browser: Browser, listed: pd.DataFrame) -> None:
    size = _COLUMNS * _ROWS
    page = bind(st.pagination, session().items, "page", -(-len(listed) // size))
    shown = listed.iloc[(page - 1) * size : page * size].set_index("item")
    cards = [card for _ in range(_ROWS) for card in st.columns(_COLUMNS)]
    for card, (item, row) in zip(cards, shown.iterrows(), strict=False):
        with card.container(border=True, gap="xsmall"):
            st.image(svg(plots.item_overview(browser.analysis, item), 480), width="stretch")
            scores = {"people": row["distance"]} | {name: row[listings.model_column(name)] for name in browser.models}
            st.caption(
                plain(" · ".join(f"{name} {score:.0f} px" for name, score in scores.items() if np.isfinite(score)))
            )
            label, choices = plain(f"Item {item}: {row['part']}"), session().choices
            bound.button(label, "open", partial(_open, choices, item), on=(id(choices), item), width="stretch")


def show_listing(browser: Browser, listed: pd.DataFrame) -> None:
    st.caption(
        "Click a heading to sort, and a row's box to open its item. Distances are means over the item's markers."
    )
    design = list(browser.analysis.study.items.columns[::-1])
    table = listed[[*listed.columns.drop(design), *design]].rename(columns={"distance": "people (px)"})
    on_pick = partial(_open, session().choices)
    show_result(browser.analysis, table, "items", picks=listed["item"].tolist(), on_pick=on_pick, height=600)
