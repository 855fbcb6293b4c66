"""Brings the results of a published study, and Prolific's export, into the study's folder. It takes no options."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from visipam.collect.online import publication, results
from visipam.collect.online.replay import Replay
from visipam.collect.online.results import Results, Run, counted
from visipam.collect.plans import Planner
from visipam.errors import UserError
from visipam.io import files, headers, tables
from visipam.progress import Progress, silent
from visipam.study import format, sources
from visipam.study.responses import people, prolific
from visipam.study.responses.changes import some
from visipam.study.responses.kept_file import KeptFile
from visipam.study.responses.store import Store
from visipam.study.study import MANIFEST

_SERVICES = {"jatos": "JATOS", "datapipe": "DataPipe", "offline": "a tablet"}


@dataclass(frozen=True, eq=False)
class Delivery:
    """What was in some files: a published study's `results`, Prolific's `submissions`, or both."""

    results: Results | None
    submissions: list[pd.DataFrame]

    @property
    def kind(self) -> str:
        services = {_SERVICES[run.joined.service]: None for run in (self.results.runs if self.results else ())}
        return " and ".join([*services, *["Prolific"] * bool(self.submissions)])


@dataclass(eq=False)
class Outcome:
    """`people` has a row for each one in the results: how many screens they have `done`, and their `new` placements."""

    people: pd.DataFrame
    participants: int = 0
    """How many of them something new came from."""
    notes: list[str] = field(default_factory=list)

    @property
    def responses(self) -> int:
        return int(self.people["new"].sum())

    def __str__(self) -> str:
        return f"{counted(self.responses, 'new response')} by {counted(self.participants, 'participant')}"


def read(named: Mapping[str, bytes]) -> Delivery | None:
    """None if these are other files, such as tidy tables."""
    ours = {name: data for name, data in named.items() if results.holds_results(data, name)}
    rest = {name: prolific.read_export(data, name) for name, data in named.items() if name not in ours}
    submissions = [table for table in rest.values() if table is not None]
    if not (ours or submissions):
        return None
    if others := [name for name, table in rest.items() if table is None]:
        raise UserError(
            f"Unlike the other files, {some(others)} is not from a published study or Prolific. Import it apart."
        )
    if sum(map(len, ours.values())) > tables.MAX_MB * 1e6:
        raise UserError(f"The files are larger than {tables.MAX_MB} MB together. Import them a part at a time.")
    return Delivery(results.read(ours) if ours else None, submissions)


def bring(folder: Path, delivery: Delivery, progress: Progress = silent, *, keep: bool = True) -> Outcome:
    """Add what is new, all or nothing. Without `keep`, only say what that would be."""
    outcome = Outcome(pd.DataFrame(columns=["participant", "group", "done", "trials", "finished", "new"]))
    with files.locked(folder / format.RESPONSES) if keep else contextlib.nullcontext():
        submissions = prolific.merged(folder, *delivery.submissions)
        if delivery.results:
            outcome = _replayed(folder, delivery.results, progress, keep)
        if delivery.submissions:
            if keep:
                prolific.keep(folder, submissions)
            known = [
                *Store(folder).ids(),
                *KeptFile(folder / format.RESPONSES).counts(),
                *outcome.people["participant"],
            ]
            outcome.notes += _prolific_notes(submissions, known)
    return outcome


def _replayed(folder: Path, found: Results, progress: Progress, keep: bool) -> Outcome:
    if not (folder / MANIFEST).exists():
        raise UserError(_other_version(found.runs))
    planner = Planner(format.read_design(folder))
    ours = [run for run in found.runs if run.joined.study == planner.study.digest]
    made = {key: publication.find(planner, key) for key in {run.joined.publication for run in ours}}
    known = [(run, each) for run in ours if (each := made[run.joined.publication])]
    notes = list(found.notes)
    if others := [run for run in found.runs if run.joined.study != planner.study.digest]:
        notes.append(_other_version(others))
    if len(known) < len(ours):
        notes.append(
            f"Refused the results of {counted(len(ours) - len(known), 'participant')}, who had another version of this "
            f"study's task. Copy in the folder {publication.FOLDER} from where it was published."
        )
    if not known:
        raise UserError(" ".join(notes))
    with _store(folder, keep) as store, store.writing() as database:
        replay = Replay(planner, database)
        for done, (run, each) in enumerate(known):
            progress(done / len(known), "Reading the results")
            replay.add(run, each)
        table = replay.store.progress().rename(columns={"level": "group"})
        if not keep:
            database.rollback()
    table = table.loc[
        table["participant"].isin(list(replay.people)), ["participant", "list", "group", "done", "trials", "finished"]
    ]
    table["new"] = table["participant"].map(replay.added).fillna(0).astype(int)
    return Outcome(table.reset_index(drop=True), len(replay.added), [*notes, *replay.notes, *_counter_notes(known)])


@contextlib.contextmanager
def _store(folder: Path, keep: bool) -> Iterator[Store]:
    """The folder's. To look makes no file there."""
    with tempfile.TemporaryDirectory() as elsewhere:
        store = Store(folder if keep or Store(folder).exists() else Path(elsewhere))
        if not store.exists():
            store.create()
        yield store


def _other_version(runs: list[Run]) -> str:
    keys = {run.joined.publication for run in runs}
    homes = {
        file.parts[-3] for key in keys for file in sources.studies_dir().glob(f"*/{publication.FOLDER}/{key}.json")
    }
    where = (
        f"They were published from {some(sorted(homes))}."
        if homes
        else "Import them into the study as it was published."
    )
    cause = "who had another study or another version of this one"
    return f"Refused the results of {counted(len(runs), 'participant')}, {cause}. {where}"


def _counter_notes(known: list[tuple[Run, publication.Publication]]) -> list[str]:
    """A counter that is set too low leaves the last lists and groups empty, and nothing else would say so."""
    rotated = [(run, made) for run, made in known if run.joined.assigned_by == "counter"]
    given = Counter(run.joined.assignment for run, _ in rotated)
    if rotated and len(given) < (count := len(rotated[-1][1].assignments)) <= len(rotated) / 2:
        return [
            f"No one got {count - len(given)} of the {count} lists and groups. "
            f"In DataPipe, is the number of conditions {count}?"
        ]
    return []


def _prolific_notes(submissions: pd.DataFrame, known: list[str]) -> list[str]:
    ids, gone = {people.identity(name): name for name in known}, prolific.left_out(submissions)
    here = [name for identity, name in ids.items() if identity in gone]
    notes = [f"Prolific lists {counted(len(gone), 'participant')} as returned or timed out, whom the study leaves out."]
    if here:
        notes.append(f"Of those, these have answers in it: {some(here)}.")
    done = submissions[submissions["status"].map(headers.key).isin(["approved", "awaitingreview"])]
    if lacking := [name for name in done["participant_id"].unique() if people.identity(name) not in ids]:
        notes.append(f"These finished on Prolific, and the study has no results under their id: {some(lacking)}.")
    return notes
