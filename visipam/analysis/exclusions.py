"""Which responses count, and who was dropped and why."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from visipam.errors import UserError
from visipam.study.study import Study

Basis = Literal["published", "rules", "none"]
KEYS = ["participant", "item", "marker"]
PAPER_MINIMUM = 0.3
CATCH_MINIMUM = 0.5
UNFINISHED = "did not finish"


@dataclass(frozen=True)
class Exclusions:
    """A basis, and any participants that the user drops or keeps whatever it says.

    `published` is the lists that came with the responses. `rules` is the paper's: not serious, under `minimum` of the
    markers moved, or none moved in some condition. It also drops whoever got under `catch` of the catch trials right.
    Both drop whoever did not finish.
    """

    basis: Basis = "rules"
    minimum: float = PAPER_MINIMUM
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    catch: float = CATCH_MINIMUM

    def __str__(self) -> str:
        words = {
            "published": "the published list",
            "rules": f"the paper's rules (at least {100 * self.minimum:g}% of markers moved)",
            "none": "none",
        }[self.basis]
        changes = [f"{verb} {', '.join(ids)}" for verb, ids in (("dropping", self.drop), ("keeping", self.keep)) if ids]
        if self.basis == "rules" and self.catch != CATCH_MINIMUM:
            changes.insert(0, f"at least {100 * self.catch:g}% of catch trials right")
        return "; ".join([words, *changes])


def bases(study: Study) -> list[Basis]:
    """The choices that this study offers, its default first."""
    listed = study.excluded_participants or study.excluded_placements
    return ["published", "rules", "none"] if listed else ["rules", "none"]


@dataclass(frozen=True, eq=False)
class Kept:
    choice: Exclusions
    responses: pd.DataFrame
    """The kept rows of `Study.analysed`, "no analogy" included, with each item's columns and the between factor."""
    dropped: pd.DataFrame
    """`participant`, `reason`, and the share of markers `moved`."""
    dropped_placements: pd.DataFrame
    """Single rows of kept participants that the published list leaves out."""

    @cached_property
    def placements(self) -> pd.DataFrame:
        """The kept rows that put a marker on the target."""
        return self.responses[~self.responses["no_analogy"]].reset_index(drop=True)


def apply(study: Study, choice: Exclusions | None = None) -> Kept:
    """Apply a choice. The default is the published lists where the responses have them, else the paper's rules."""
    choice = choice or Exclusions(bases(study)[0])
    if choice.basis not in bases(study):
        raise UserError(f"These responses have no {choice.basis!r} exclusions. Choose from: {', '.join(bases(study))}.")
    rows = with_design(study, study.analysed)
    moved = (~rows["no_analogy"]).groupby(rows["participant"], sort=False).mean()
    everyone = set(study.responses["participant"].unique())
    if unknown := [name for name in (*choice.drop, *choice.keep) if name not in everyone]:
        raise UserError(f"There is no participant {unknown[0]!r} in these responses.")
    reasons = _reasons(study, rows, moved, choice)
    dropped = pd.DataFrame(
        [(name, reason, moved.get(name)) for name, reason in reasons.items()],
        columns=["participant", "reason", "moved"],
    )
    rows = rows[~rows["participant"].isin(list(reasons))]
    listed = pd.Series(False, rows.index)
    if choice.basis == "published" and study.excluded_placements:
        listed[:] = pd.MultiIndex.from_frame(rows[KEYS]).isin(study.excluded_placements)
    return Kept(choice, rows[~listed].reset_index(drop=True), dropped, rows.loc[listed, [*KEYS, "x", "y"]])


def with_design(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows with their item's objects and levels and, if they are a participant's, the between factor."""
    between = study.participants.reindex(columns=study.between if "participant" in rows else [])
    rows = rows.drop(columns=[*study.items.columns, *between.columns], errors="ignore").join(study.items, on="item")
    return rows.assign(**{name: rows["participant"].map(between[name]) for name in between.columns})


def unfinished(study: Study) -> list[str]:
    """Those who are known to have stopped half-way. On Prolific, that is to withdraw."""
    if "finished" not in study.participants or "finished" in study.between:
        return []
    stopped = study.participants.index[~study.participants["finished"].astype("boolean").fillna(True)]
    return list(stopped.intersection(study.responses["participant"].unique()))


def _reasons(study: Study, rows: pd.DataFrame, moved: pd.Series, choice: Exclusions) -> dict[str, str]:
    reasons = {}
    if choice.basis == "rules":
        reasons = _broken_rules(study, rows, moved, choice)
    elif choice.basis == "published":
        broken = _broken_rules(study, rows, moved, Exclusions())
        for name in study.excluded_participants:
            why = broken.get(name, "breaks no rule that can be computed" if name in moved.index else "has no responses")
            reasons[name] = f"on the published list: {why}"
    if choice.basis != "none":
        reasons |= dict.fromkeys(unfinished(study), UNFINISHED)
    return {name: why for name, why in reasons.items() if name not in choice.keep} | dict.fromkeys(
        choice.drop, "your choice"
    )


def _broken_rules(study: Study, rows: pd.DataFrame, moved: pd.Series, choice: Exclusions) -> dict[str, str]:
    """The first rule that each participant breaks.

    The conditions are those of the first two within factors, and one counts if anyone was shown it. With more factors,
    a condition holds so few markers that a careful person may refuse them all, or never be shown one.
    """
    reasons: dict[str, str] = {}
    if (factors := study.within[:2]) and len(rows):
        cells = (~rows["no_analogy"]).groupby([rows[name] for name in ("participant", *factors)]).any()
        for condition, answered in cells.unstack(factors, fill_value=False).items():
            label = ", ".join(condition) if isinstance(condition, tuple) else condition
            reasons |= dict.fromkeys(answered.index[~answered], f"moved no marker in a condition ({label})")
    too_few = moved.index[moved < choice.minimum]
    reasons |= dict.fromkeys(too_few, f"moved under {100 * choice.minimum:g}% of the markers")
    if "catch" in study.participants and "catch" not in study.between:
        failed = study.participants.index[study.participants["catch"].astype(float) < choice.catch]
        reasons |= dict.fromkeys(failed, f"got under {100 * choice.catch:g}% of the catch trials right")
    if "serious" in study.participants:
        not_serious = ~study.participants["serious"].astype("boolean").fillna(True)
        reasons |= dict.fromkeys(study.participants.index[not_serious], "said they were not serious")
    return {name: reasons[name] for name in moved.index if name in reasons}
