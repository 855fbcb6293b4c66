"""The Studio's two ends of collecting with no server: publishing in the Collect step, and its results in Bring data."""

from typing import Any

import streamlit as st

from visipam.collect.online import importing, publishing
from visipam.collect.online.importing import Delivery
from visipam.errors import UserError
from visipam.progress import Progress
from visipam.study import task
from visipam.study.responses import prolific
from visipam.study.responses.store import FILE, task_key
from visipam.ui.session import session
from visipam.ui.session.studio import ImportChoices
from visipam.ui.studio import actions
from visipam.ui.studio.saved import Chosen
from visipam.ui.widgets import bound
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain, progress_bar
from visipam.ui.widgets.results import errors_here, show_warnings

_SERVICES: dict[publishing.Service, tuple[str, str]] = {
    "jatos": ("JATOS", "One file that your lab's JATOS imports. Each answer is saved as it is given."),
    "datapipe": ("DataPipe", "A folder for any host, such as GitHub Pages. Answers go to your OSF project at the end."),
    "offline": ("A tablet", "A page that needs no network. Answers stay on the device until you save them as a file."),
}


def show_publishing(chosen: Chosen) -> None:
    page = session().studio.publishing

    def settings() -> tuple[publishing.Service, str, bool]:
        """As they are now: a click may come in one message with the last letters typed."""
        if page.service == "datapipe":
            return page.service, page.experiment.strip(), page.plain_ids
        return page.service, "", False

    def current(name: str) -> tuple[object, ...]:
        """All that the files depend on, so that none are offered that are out of date."""
        its_task = task.read(chosen.folder if chosen.folder.exists() else chosen.study.folder)
        return name, task_key(its_task), settings()

    def publish(progress: Progress) -> str:
        if settings()[:2] == ("datapipe", ""):
            raise UserError("First give the experiment's ID, from its page in DataPipe.")
        destination = publishing.Destination(*settings())
        page.made = publishing.publish(chosen.prepare(progress), destination, progress)
        page.made_for = current(chosen.kept_as)
        return "The files are ready to download."

    with st.container(border=True), errors_here():
        st.markdown("**With no server of your own**")
        options: dict[str, Any] = {"label_visibility": "collapsed", "format_func": lambda each: _SERVICES[each][0]}
        service = bound.bind(st.segmented_control, page, "service", "Publish for", _SERVICES, required=True, **options)
        st.caption(_SERVICES[service][1])
        if service == "datapipe":
            bound.bind(st.text_input, page, "experiment", "Experiment ID", width=300)
            words = "They are encrypted otherwise, since DataPipe's files can be public."
            bound.bind(st.checkbox, page, "plain_ids", "Leave participants' ids readable", help=words)
        if (made := page.made) is None or page.made_for != current(chosen.name):
            actions.button("Make the files", "publish", publish, on=chosen.name, icon=":material/publish:")
            return
        file = f"{chosen.folder.name}.jzip" if service == "jatos" else f"{chosen.folder.name}-{service}.zip"
        offer(plain(f"Download {file}"), file, made.archive, type="primary", key="save-published")
        steps = made.steps if service == "jatos" else ["Unzip the download into a folder.", *made.steps]
        st.markdown("\n".join(f"- {plain(step)}" for step in steps))


def show_delivery(chosen: Chosen, delivery: Delivery, choices: ImportChoices) -> None:
    def add(progress: Progress) -> str:
        added = importing.bring(chosen.prepare(progress), delivery, progress)
        session().studio.imports.pop(chosen.name, None)
        return f"Added {added}. See them under Items and Statistics." if delivery.results else "Kept Prolific's list."

    changed = [file.stat().st_mtime_ns for name in (FILE, prolific.FILE) if (file := chosen.folder / name).exists()]
    if choices.outcome is None or choices.outcome[0] != changed:
        with progress_bar() as progress:
            choices.outcome = changed, importing.bring(chosen.folder, delivery, progress, keep=False)
    outcome = choices.outcome[1]
    if delivery.results:
        st.markdown(f"#### {outcome}" if outcome.participants else "#### Nothing new to add")
    show_warnings(outcome.notes)
    label = "Add them to the study" if delivery.results else "Leave those people out"
    actions.button(label, "add-responses", add, on=id(choices), type="primary", icon=":material/add:")
    if len(outcome.people):
        hidden = {"group": "group" if any(outcome.people["group"]) else None, "new": "new responses"}
        show_table(outcome.people, "results", column_config=hidden)
