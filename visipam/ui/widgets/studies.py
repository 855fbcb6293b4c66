"""The sidebar's choice of a study, its exclusions and its filters. They carry across pages."""

import functools
import os
from pathlib import Path

import streamlit as st

from visipam.analysis import exclusions
from visipam.analysis.exclusions import Exclusions
from visipam.analysis.results import Analysis
from visipam.analysis.selection import filter_options
from visipam.analysis.settings import Settings
from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.report.captions import heading
from visipam.study import sources
from visipam.study.published import fetch
from visipam.study.study import Study
from visipam.ui.session import address, session
from visipam.ui.widgets.bound import bind, control
from visipam.ui.widgets.feedback import plain, progress_bar

_BASES = {
    "published": "The list that came with the data",
    "rules": "The paper's rules, applied here",
    "none": "Keep everyone",
}


def pick_study() -> Study:
    state, known = session(), sources.available()

    def change(typed: str) -> None:
        state.study = typed.strip().strip('"') or state.study

    name = control(
        st.sidebar.selectbox,
        "study",
        state.study,
        change,
        "Study",
        dict.fromkeys([*known, *state.folders, state.study]),
        accept_new_options=True,
        help="**demo** is built in, with simulated participants. **published** is the experiment of Webb et al. Your "
        "own studies follow. Or type the path of a folder, ours or in the authors' layout.",
    )
    if name not in known and name.replace("\\", "/").startswith("//"):
        raise UserError("A link may not name a network folder. Start the app with `visipam app --study FOLDER`.")
    study = _published() if name == "published" else _open(name)
    if name not in (*known, *state.folders):
        state.folders.append(name)
    people = " · simulated participants" if study.simulated else ""
    st.sidebar.caption(plain(f"{study.title} · {len(study.items)} items{people}"))
    return study


def _open(name: str) -> Study:
    folder = sources.locate(name)
    return _opened(name, _state(folder) if folder else None)


@memoized
def _opened(name: str, state: object) -> Study:
    with st.spinner("Opening the study"):
        return sources.open_study(name)


def _state(folder: Path) -> int:
    """Changes when a file does, as while responses are being collected. Reading SQLite touches its -shm file."""
    facts = []
    for root, _, names in os.walk(folder):
        for name in names:
            try:
                status = os.stat(f"{root}/{name}")  # noqa: PTH116 (three times as fast, on every rerun)
            except OSError:
                continue
            if status.st_size and not name.endswith("-shm"):
                facts.append((root, name, status.st_size, status.st_mtime_ns))
    return hash(tuple(facts))


def _published() -> Study:
    try:
        return _open("published")
    except UserError as error:
        if sources.locate("published") not in (None, fetch.folder()):
            raise
        _offer_download(error)
        return st.stop()


def _offer_download(error: UserError) -> None:
    st.subheader("The published study")
    st.write(
        "192 items and the placements of 58 people, from Webb, Fu, Bihl, Holyoak and Lu. The data are theirs, so "
        "visiPAM downloads them (23 MB) from the authors' repository on GitHub, and checks each file."
    )
    if fetch.folder().is_dir():
        st.warning(plain(error))
    if st.button("Download", type="primary", icon=":material/download:"):
        with progress_bar() as progress:
            fetch.fetch(progress)
        st.rerun()


def pick_exclusions(study: Study) -> Exclusions:
    choices, bases, people = session().choices, exclusions.bases(study), _participants(study)
    basis = bind(st.sidebar.radio, choices, "exclusions", "Exclusions", bases, captions=[_BASES[b] for b in bases])
    own = choices.drop or choices.keep or choices.minimum != choices.default("minimum")
    with st.sidebar.expander("Your own exclusions", bool(own)):
        minimum = bind(
            st.number_input, choices, "minimum", "Least markers moved (%)", 0.0, 100.0, step=5.0, format="%g",
            disabled=basis != "rules", help="One of the rules. The others: not serious, or none moved in a condition.",
        )  # fmt: skip
        catch = choices.default("catch")
        if "catch" in study.participants:
            catch = bind(
                st.number_input, choices, "catch", "Least catch trials right (%)", 0.0, 100.0, step=5.0, format="%g",
                disabled=basis != "rules",
            )  # fmt: skip
        drop = bind(st.multiselect, choices, "drop", "Also drop", people, placeholder="Nobody")
        keep = bind(st.multiselect, choices, "keep", "Keep anyway", people, placeholder="Nobody")
    rules = {"minimum": minimum / 100, "catch": catch / 100} if basis == "rules" else {}
    return Exclusions(basis, drop=drop, keep=keep, **rules)


@memoized
def _participants(study: Study) -> list[str]:
    return study.responses["participant"].unique().tolist()


def pick_filters(study: Study) -> dict[str, tuple[str, ...]]:
    choices, options, chosen = session().choices, filter_options(study), {}

    def change(column: str, values: tuple[str, ...]) -> None:
        choices.only = choices.only | {column: values}

    if unknown := [column for column in choices.only if column not in options]:
        address.notify(f"This study has no {', '.join(unknown)} to filter by.")
    with st.sidebar.expander("Filters", any(choices.only.values())):
        for column, values in options.items():
            label = heading(column)
            chosen[column] = control(
                st.multiselect,
                f"only-{column}",
                choices.only.get(column),
                functools.partial(change, column),
                plain(label[:1].upper() + label[1:]),
                values,
                on=id(choices),
                format_func=object_names(study).__getitem__ if column.endswith("_object") else str,
                placeholder="All",
            )
    return {column: values for column, values in chosen.items() if values}


@memoized
def object_names(study: Study) -> dict[str, str]:
    """How each object is shown. The published chairs' own names are long hashes."""
    names = {*study.items["source_object"], *study.items["target_object"]}
    return {name: (name in study.objects and study.objects[name].label) or name for name in names}


def analysis_of(
    study: Study, choice: Exclusions, filters: dict[str, tuple[str, ...]], measure: str = "mean"
) -> Analysis:
    """The same object for the same choices, so that what it has computed serves every rerun and every visitor."""
    return _analysis(study, choice, tuple(filters.items()), measure)


@memoized
def _analysis(study: Study, choice: Exclusions, filters: tuple, measure: str) -> Analysis:
    return Analysis(study, Settings(choice, measure, dict(filters)))
