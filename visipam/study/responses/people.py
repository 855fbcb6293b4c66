"""Who is who. Ids that differ only in letter case are one person's, collected or imported, unless the answers under
them can't be: where both answered the same marker, or they are in different groups.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from visipam.study.study import Study

COLLECTED = " (collected)"
"""Ends the name of a collected participant whose id an imported one has too, and who is someone else."""


def trial_keys(responses: pd.DataFrame) -> list[str]:
    """The columns that tell responses apart: a person answers a marker once in each phase and session."""
    return ["participant", "item", "marker", *(name for name in ("trial_session", "trial_phase") if name in responses)]


def identity(participant: str) -> str:
    return unicodedata.normalize("NFC", participant.strip()).lower()


def namesakes(ids: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of `ids` that is among the `known` ones, how it is spelled there."""
    exact = dict.fromkeys(known)
    spellings = {identity(name): name for name in reversed(exact)}
    return {name: name if name in exact else spellings[identity(name)] for name in ids if identity(name) in spellings}


def conflicts(first: Study, second: Study, same: Mapping[str, str]) -> list[str]:
    """Those of the `second` study's ids that can't be the people of the `first` whom `same` takes them for."""
    rows = second.responses[second.responses["participant"].isin(list(same))]
    rows = rows.assign(own=rows["participant"], participant=rows["participant"].map(same).astype("str"))
    keys = [key for key in trial_keys(rows) if key in first.responses]
    found = set(rows.merge(first.responses, on=keys)["own"]) | set(rows.loc[rows.duplicated(keys), "own"])
    for factor in set(first.between) & set(first.participants) & set(second.participants):
        theirs, ours = first.participants[factor], second.participants[factor]
        found |= {name for name, other in same.items() if other in theirs and theirs[other] != ours.get(name)}
    return [name for name in same if name in found]


def renamed(study: Study, names: Mapping[str, str]) -> Study:
    ids = study.responses["participant"]
    return replace(
        study,
        responses=study.responses.assign(participant=ids.mask(ids.isin(list(names)), ids.map(names).astype("str"))),
        participants=study.participants.rename(index=dict(names)),
    )


def joined(first: Study, second: Study) -> Study:
    """The first study with the second's responses too. Someone in both is `serious` only if they always were."""
    if first.responses.empty:
        return replace(first, responses=second.responses, participants=second.participants)
    people = pd.concat([first.participants, second.participants]).rename_axis("participant")
    if people.index.has_duplicates:
        grouped, rules = people.groupby(level=0, sort=False), {"serious": "min", "finished": "min", "catch": "mean"}
        people = people[~people.index.duplicated()].assign(
            **{name: grouped[name].agg(rules.get(name, "first")) for name in people}
        )
    responses = pd.concat([first.responses, second.responses], ignore_index=True)
    return replace(first, responses=responses, participants=people)
