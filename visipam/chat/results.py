"""A chat model's samples: as predictions, as a group of participants, and against people."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from visipam.analysis import exclusions, location
from visipam.chat.coordinates import DOTS, Pointing
from visipam.chat.replies import NO_ANALOGY
from visipam.study.study import Factor, Study

RESPONSES = "responses.csv"
ANSWERED, UNREADABLE = "answered", "unreadable"
RESPONDENT = "respondent"
"""The factor whose levels are people and the model."""


@dataclass(frozen=True, eq=False)
class Results:
    """`table` has `item`, `marker`, `sample`, `outcome`, `x` and `y` in the study's frame, `reply` and `date`."""

    study: Study
    model: str
    table: pd.DataFrame
    coordinates: str | None
    pointing: Pointing | None

    @property
    def predictions(self) -> pd.DataFrame:
        """A row a sample. One with no place stays as a blank, so that it counts against the model."""
        outcome = self.table["outcome"]
        refused = (outcome == NO_ANALOGY).astype("Int64").mask(outcome == UNREADABLE)
        return self.table[["item", "marker", "x", "y"]].assign(no_analogy=refused, outcome=outcome, model=self.model)

    @property
    def responses(self) -> pd.DataFrame:
        """Tidy, without the unreadable replies. A sample is a participant: one for each group that has its own items.

        They are labelled simulated, which keeps them from ever joining a study's real responses.
        """
        rows = self.table[self.table["outcome"] != UNREADABLE]
        who = f"{self.model} sample " + rows["sample"].astype("str")
        for factor in (name for name in self.study.between if name in self.study.item_factors):
            who += " " + rows["item"].map(self.study.items[factor]).astype("str")
        tidy = rows.assign(participant=who, no_analogy=rows["outcome"] == NO_ANALOGY)
        return tidy[["participant", "item", "marker", "x", "y", "no_analogy"]].assign(
            model=self.model, data="simulated"
        )

    @cached_property
    def against_people(self) -> location.Location | None:
        """The location test between the samples and the people whom the default exclusions keep, if any."""
        if self.study.responses.empty:
            return None
        factor = Factor(RESPONDENT, (f"{'simulated ' * self.study.simulated}people", f"the model {self.model}"), True)
        groups = exclusions.apply(self.study).placements, self.responses.query("not no_analogy")
        rows = pd.concat(
            own[["item", "marker", "x", "y"]].assign(participant=f"{level} " + own["participant"], respondent=level)
            for level, own in zip(factor.levels, groups, strict=True)
        )
        return location.test(replace(self.study, factors=(factor,)), rows.astype({"x": float, "y": float}), factor)

    @property
    def summary(self) -> dict[str, Any]:
        counts = self.table["outcome"].value_counts()
        outcomes = {name.replace(" ", "_"): int(counts.get(name, 0)) for name in (ANSWERED, NO_ANALOGY, UNREADABLE)}
        dots = self.pointing and {"error": self.pointing.error, "dots": len(DOTS), "readable": self.pointing.readable}
        dates = {"first_reply": self.table["date"].min(), "last_reply": self.table["date"].max()}
        facts = {"model": self.model, "samples": int(self.table["sample"].max()), "replies": len(self.table)}
        return {**facts, **outcomes, "coordinates": self.coordinates, "pointing": dots, **dates}

    @property
    def sentences(self) -> list[str]:
        said = [
            "Of {replies:,} replies by {model}, {answered:,} gave a place, {no_analogy:,} said “no analogy”, and "
            "{unreadable:,} were unreadable.".format(**self.summary)
        ]
        if self.pointing:
            said.append(
                f"Its coordinates are read as {self.coordinates}. On {len(DOTS)} plain dots its median pointing error "
                f"was {self.pointing.error:.1f} px: so much of any distance from people may be pointing, not analogy."
            )
        if self.summary["samples"] > 1 and self.table.groupby(["item", "marker"])["reply"].nunique().max() == 1:
            said.append("Every sample gave the same replies, so they make no density. Set a temperature above 0.")
        return [*said, *([self.against_people.sentence] if self.against_people else [])]
