"""Exporting an analysis, saving it, and opening a saved one."""

from collections.abc import Callable

import streamlit as st

from visipam.analysis import saved, sections
from visipam.analysis.exclusions import Exclusions
from visipam.errors import UserError
from visipam.io import tables
from visipam.report.downloads import ITEMS_IN_A_ZIP, Downloads
from visipam.study.study import Study
from visipam.ui.session import address, session
from visipam.ui.session.study import Upload
from visipam.ui.statistics.shown import Shown
from visipam.ui.widgets import bound, study_models
from visipam.ui.widgets.bound import bind
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain


def show_export(shown: Shown) -> None:
    state, page, analysis = session(), session().statistics, shown.analysis
    study, names = state.study, study_models.shown_names(analysis.study)
    bind(
        st.text_area, page, "notes", "Notes", placeholder="They go into the report, the archive and the saved analysis."
    )

    slow = tuple(name for name, section in sections.available().items() if section.slow)

    def files() -> Downloads:
        """Made at the click, so that notes typed just before it are in."""
        return Downloads(analysis, shown.models, page.notes, page.real_ids, slow if page.mixed else ())

    st.subheader("To pass on", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        _download("HTML report", "report.html", lambda: files().report(), "Figures, tables, settings and versions")
        words = "Data, stimuli, a README, a codebook, and scripts that redo the analysis"
        _download("Public archive", "archive.zip", lambda: files().archive(), words)
        for kind in ("pdf", "svg"):
            words = f"At a journal's size: every chart, and the first {ITEMS_IN_A_ZIP} items that pass the filters"
            _download(f"{kind.upper()} figures", f"figures-{kind}.zip", lambda kind=kind: files().figures(kind), words)  # type: ignore[misc]
        bind(st.checkbox, page, "real_ids", "Real ids in the report and the archive", help="Otherwise pseudonyms.")
        bind(st.checkbox, page, "mixed", "The mixed model in the report", help="It takes a few seconds to fit.")

    st.subheader("For yourself, with real ids", anchor=False)
    with st.container(horizontal=True):
        _download("Long CSV", "long.csv", lambda: files().long(), "A row for each response, for R")
        _download("Wide CSV", "wide.csv", lambda: files().wide(), "A row for each participant, for JASP")
        _download("Key to the pseudonyms", "key.csv", lambda: files().key(), "Keep it private")

    st.subheader("Save this analysis")
    st.caption("Keeps the study, the exclusions, the filters, the measure, the contrasts, the models and the notes.")

    def record() -> saved.Saved:
        return files().record(page.name.strip(), study, names)

    def save() -> None:
        """Replaces only the analysis that the button named, and never one whose name was typed since."""
        saved.save(record(), replace=page.name.strip() == taken)
        st.toast(plain(f"Saved “{page.name.strip()}”."))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = bind(st.text_input, page, "name", "Name", width=300).strip()
        taken = name if name in saved.names() else None
        bound.button("Replace" if taken else "Save", "save", save, on=taken, type="primary", icon=":material/save:")
        _download("As a file", "analysis.json", lambda: record().text(), "To send to a colleague")


def _download(label: str, file: str, make: Callable[[], str | bytes], words: str) -> None:
    offer(label, file, make, help=words, type="secondary")


def pick_saved() -> None:
    """In the sidebar. Opening one sets every control to what was saved."""
    page = session().statistics
    with st.sidebar.expander("Saved analyses"):
        name = bind(st.selectbox, page, "to_reopen", "Saved analysis", saved.names())
        bound.button("Reopen", "reopen", lambda: _reopen(saved.load(page.to_reopen or name)), disabled=name is None)
        bound.uploader(
            "Or from a file",
            "saved-file",
            lambda files: _reopen(saved.parse(files[0].getvalue(), files[0].name)),
            type="json",
            max_upload_size=10,
        )


def _reopen(record: saved.Saved) -> None:
    state, settings = session(), record.settings
    state.study = record.study
    page, choices, choice = state.statistics, state.choices, settings.exclusions or Exclusions()
    page.measure, page.notes, page.name, page.reopened = settings.measure, record.notes, record.name, record
    page.contrasts, page.about = settings.contrasts, settings.chosen
    choices.catch = 100 * choice.catch
    choices.uploads |= {name: Upload(name, tables.to_csv(record.points(name)).encode()) for name in record.predictions}
    choices.models, choices.only = tuple(record.models), dict(settings.filters)
    choices.exclusions = choice.basis if settings.exclusions else None
    choices.minimum, choices.drop, choices.keep = 100 * choice.minimum, choice.drop, choice.keep
    address.visit().from_link = True  # so that the page says what the record names and this machine lacks


def reopening_warnings(study: Study) -> list[str]:
    """Until something is changed, after an analysis was opened."""
    record = session().statistics.reopened
    if not (record and record.study == session().study and address.visit().from_link):
        return []
    warnings = [record.warning(study)]
    try:
        saved.check(record, study)
    except UserError as error:
        warnings.append(f"{error} What is shown does without it.")
    return list(filter(None, warnings))
