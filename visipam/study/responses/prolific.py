"""Prolific's export of a study's submissions, which says who returned the study or ran out of time.

A study folder keeps the ids and statuses in `prolific.csv`, and none of the export's demographics.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from visipam.errors import UserError
from visipam.io import headers, tables
from visipam.study.responses.people import identity
from visipam.study.study import Study

FILE = "prolific.csv"
_COLUMNS = ["submission_id", "participant_id", "status"]
_LEFT_OUT = ["returned", "timedout"]


def read_export(data: bytes, name: str) -> pd.DataFrame | None:
    """The submissions, or None if this is some other file. Earlier exports call a submission a session."""
    for submission in ("submission_id", "session_id"):
        required = [submission, *_COLUMNS[1:]]
        try:
            table = tables.stacked(tables.read_sheets(data, name, required=required)[0])
        except UserError:
            continue
        if table["status"].map(headers.key).isin([*_LEFT_OUT, "approved", "awaitingreview", "active"]).any():
            tables.check_filled(table, name, required)
            return table[required].set_axis(_COLUMNS, axis=1)
    return None


def merged(folder: Path, *exports: pd.DataFrame) -> pd.DataFrame:
    """The submissions that the folder knows, with these too. A submission has the status that came last."""
    known = [tables.read_table(file, str(file), required=_COLUMNS) for file in [folder / FILE] if file.exists()]
    table = pd.concat([pd.DataFrame(columns=_COLUMNS, dtype="str"), *known, *exports], ignore_index=True)
    return table[_COLUMNS].drop_duplicates(_COLUMNS[:2], keep="last")


def keep(folder: Path, submissions: pd.DataFrame) -> None:
    if len(submissions):
        tables.write_csv(submissions, folder / FILE)
    else:
        (folder / FILE).unlink(missing_ok=True)


def erase(folder: Path, participant: str) -> None:
    submissions = merged(folder)
    keep(folder, submissions[submissions["participant_id"].map(identity) != identity(participant)])


def left_out(submissions: pd.DataFrame) -> set[str]:
    """The `identity` of each person all of whose submissions were returned or timed out."""
    gone = submissions["status"].map(headers.key).isin(_LEFT_OUT)
    always = gone.groupby(submissions["participant_id"].map(identity)).all()
    return set(always.index[always])


def without_left_out(study: Study, folder: Path) -> Study:
    """Their answers stay in the folder. To return a study is to withdraw, so no page, figure or table has them."""
    if not (folder / FILE).exists():
        return study
    ids = pd.Series(ids := study.responses["participant"].unique(), ids, dtype="str")
    for column in study.participants:
        if column.lower() == "link.prolific_pid":  # the link had another id, which came first
            ids = study.participants[column].reindex(ids.index).fillna(ids)
    if not len(gone := ids.index[ids.map(identity).isin(left_out(merged(folder)))]):
        return study
    return replace(
        study,
        responses=study.responses[~study.responses["participant"].isin(gone)].reset_index(drop=True),
        participants=study.participants.drop(gone, errors="ignore"),
        warnings=(
            *study.warnings,
            f"Left out {len(gone)} of the {len(ids)} participants, whom Prolific lists as returned or timed out.",
        ),
    )
