"""The saved study that the later steps work on."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from visipam.errors import UserError
from visipam.progress import Progress
from visipam.study import sources
from visipam.study.builder import drafts
from visipam.study.responses import changes
from visipam.study.study import MANIFEST, Study
from visipam.ui.session import address, session
from visipam.ui.widgets import studies
from visipam.ui.widgets.feedback import plain, show_error


@dataclass(frozen=True, eq=False)
class Chosen:
    name: str
    study: Study
    folder: Path
    """Where its task and new responses are kept. For a copy, it may not exist yet."""

    @property
    def is_copied(self) -> bool:
        return self.study.folder is None or self.study.folder.resolve() != self.folder

    @property
    def kept_as(self) -> str:
        """The name of the study that holds the new responses."""
        return self.folder.name if self.is_copied else self.name

    def prepare(self, progress: Progress) -> Path:
        """Make the copy, if one is needed, and go on in it."""
        folder = changes.prepare(self.name, self.study, progress)
        if session().study == self.name:
            session().study = self.kept_as
        return folder


def resume() -> None:
    """On first coming to the Studio, go on with the user's own study, unless a link or they chose another."""
    state, page = session(), session().studio
    resumed, page.resumed = page.resumed, True
    if resumed or state.study != "demo" or address.visit().from_link:
        return
    own = [manifest.parent for manifest in sources.studies_dir().glob(f"[!.]*/{MANIFEST}")]
    if not own:
        return
    latest, draft = max(own, key=lambda folder: folder.stat().st_mtime_ns), next(iter(drafts.names()), None)
    state.study = latest.name if sources.available().get(latest.name) == latest.name else str(latest)
    newer = draft and (drafts.folder(draft) / drafts.FILE).stat().st_mtime_ns > latest.stat().st_mtime_ns
    page.task_of = "draft" if newer and draft not in drafts.saved_as(latest) else "study"


def pick_saved(*, changing: bool = True) -> Chosen:
    """A fault in the responses blocks nothing here, where they can be replaced or erased."""
    name = session().study
    try:
        study = studies.pick_study()
    except UserError as error:
        if name not in (*sources.available(), *session().folders):
            raise
        study = sources.open_design(name)
        show_error(error)
    chosen = Chosen(name, study, changes.folder_for(name, study))
    if changing and chosen.is_copied:
        st.info(plain(f"Your task and responses are kept apart from {name}, in a copy: the study {chosen.kept_as}."))
    return chosen
