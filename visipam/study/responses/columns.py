"""Which column of an export holds what, and a guess at that from the columns' names."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from visipam.errors import UserError
from visipam.io import headers
from visipam.study import responses
from visipam.study.responses.data_files import FILE_NAME, Export
from visipam.study.study import Study

PLACE = ("x", "y", "no_analogy")
_SYNONYMS = {
    "participant": "participant_id subject subject_id prolific_pid sona_id worker_id pid id",
    "item": "item_id item_number stimulus_id stim_name stim stimulus",
    "marker": "marker_name colour color",
    "no_analogy": "refused",
    "response_time": "rt reaction_time response_time_ms rt_ms reaction_time_ms",
}


@dataclass(frozen=True)
class ColumnMap:
    columns: Mapping[str, str]
    """A column for each role. Either `marker`, `x` and `y`, or, for a trial a row, `red.x`, `red.y` and so on."""
    edges: tuple[float, float, float, float] | None = None
    """The target picture's left, top, right and bottom, in the file's own x and y. None if those are the frame's."""
    milliseconds: bool = False
    where: Mapping[str, str] = field(default_factory=dict)
    """Only rows with these values in these columns are trials."""
    sheets: tuple[str, ...] | None = None
    """Which of the export's sheets to read. None for all."""
    image_size: tuple[float, float] | None = None
    """The width and height of the images or dots whose corners jsPsych saved. None to take them from the file."""
    instead: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each sheet or file that lacks some of the `columns`, those that it has for their roles."""

    @property
    def wide(self) -> bool:
        """Whether a row is a whole trial."""
        return any(is_place(role) and "." in role for role in self.columns)


def is_place(role: str) -> bool:
    return role.rpartition(".")[2] in PLACE and not role.startswith(responses.ABOUT)


def roles(study: Study, *, wide: bool) -> list[str]:
    """A column may also have any role that begins with `question.` or `link.`."""
    if wide:
        places = [f"{marker}.{part}" for marker in study.markers["marker"].unique() for part in PLACE]
    else:
        places = ["marker", *PLACE, *(["choice"] if len(study.choices) else [])]
    return ["participant", "item", *places, *responses.DETAILS, *responses.LABELS, *responses.personal(study)]


def guess(
    study: Study,
    export: Export,
    given: Mapping[str, str] | None = None,
    *,
    wide: bool | None = None,
    sheets: Sequence[str] | None = None,
) -> ColumnMap:
    """The `given` columns ("" for none), and for other roles those whose names say so.

    Unless `sheets` are given, each is read that has a column for the item and one for a place.
    """
    given = given or {}
    if sheets is None and export.sheets:
        sheets = [each for each in export.sheets if _holds_responses(study, export, each, given, wide)] or export.sheets
    export = export.only(sheets)
    found = _guess(
        study, export.kind, [column for column in export.table if (export.table[column] != "").any()], given, wide
    )
    alone = functools.cache(lambda titles: _guess(study, export.kind, titles, {}, found.wide).columns)
    columns, instead = dict(found.columns), dict[str, dict[str, str]]()
    for part, titles in export.filled.items() if len(export.parts) > 1 else ():
        for role, column in alone(titles).items():
            if role not in given:
                columns.setdefault(role, column)
            if role in columns and not export.has(part, columns[role]):
                instead.setdefault(part, {})[role] = column
    if export.kind != "table":
        columns.setdefault("participant", FILE_NAME)
    times = {columns.get("response_time"), *(own.get("response_time") for own in instead.values())} - {None}
    in_ms = {
        headers.key(column).endswith("ms") or (export.kind, headers.key(column)) == ("jsPsych", "rt")
        for column in map(str, times)
    }
    if len(in_ms) > 1:
        raise UserError(f"{export.name}: some times are in milliseconds and some are not. Import one kind at a time.")
    return ColumnMap(
        columns, milliseconds=any(in_ms), sheets=None if sheets is None else tuple(sheets), instead=instead
    )


def _holds_responses(study: Study, export: Export, sheet: str, given: Mapping[str, str], wide: bool | None) -> bool:
    alone = Export(export.name, {sheet: export.parts[sheet]})
    given = {role: column for role, column in given.items() if not column or column in alone.table}
    found = _guess(study, alone.kind, alone.filled[sheet], given, wide).columns
    return "item" in found and any(is_place(role) or role == "choice" for role in found)


def _guess(study: Study, kind: str, titles: Sequence[str], given: Mapping[str, str], wide: bool | None) -> ColumnMap:
    """A place's column may have more words, as in `mouse.x` or `response.red.x`."""
    keys = {column: headers.key(column) for column in titles}
    words = {column: re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column).lower()) for column in keys}
    markers = list(study.markers["marker"].unique())

    def find(role: str) -> str | None:
        marker, _, part = role.rpartition(".")
        names = [role, *_SYNONYMS.get(role, "").split()]
        if kind == "jsPsych" and part in ("x", "y"):  # image-click-response: a dot for each marker, in order
            names.append(f"points[{markers.index(marker) + 1 if marker else 1}].{part}")
        if exact := headers.find(titles, names):
            return exact
        if not is_place(role):
            return None
        near = [
            column
            for column, said in words.items()
            if (part in said or ("_" in part and keys[column].endswith(headers.key(part))))
            and (not marker or marker.lower() in said)
            and not keys[column].startswith(("initlocations", "moves"))
        ]
        return near[0] if len(near) == 1 else None

    if wide is None:
        alone = len(markers) == 1 and (given.keys() & {"x", "choice"} or find("x") or find("choice"))
        wide = ColumnMap(given).wide or not (given.get("marker", find("marker")) or alone)
    found = {role: find(role) for role in roles(study, wide=wide)}
    if kind == "table":
        spelled = zip(headers.respelled(titles, responses.ABOUT), titles, strict=True)
        found |= {role: column for role, column in spelled if role.startswith(responses.ABOUT)}
    return ColumnMap({role: column for role, column in {**found, **given}.items() if column})
