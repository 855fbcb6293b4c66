"""An analysis as it may be published. It is rebuilt from lists of what is safe, and participants get numbers."""

import hmac
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace

from visipam import paths
from visipam.analysis.results import Analysis
from visipam.io import files
from visipam.study.study import Study

_OF_RESPONSES = (
    *("participant", "item", "marker", "x", "y", "no_analogy", "response_time", "confidence"),
    *("trial", "trial_block", "trial_phase", "trial_session", "marker_order"),
)
_OF_PARTICIPANTS = ("serious", "catch", "finished")
_NAMING = r"\b(?:participants?|subjects?|ids?|pp?\.?) ?#?\d+(?:(?:, | and |, and | or | & )\d+)*"
"""Words after which even a number of one or two digits is an id."""


def key(study: Study) -> dict[str, str]:
    """Each id's pseudonym: P001, P002, … in an order that only this user's secret gives.

    The ids of the published study's own participants are public already, and stand for themselves.
    """
    listed = (*study.excluded_participants, *(name for name, _, _ in study.excluded_placements))
    ids = list(dict.fromkeys([*study.responses["participant"].unique(), *listed]))
    if study.reported:
        return {name: name for name in ids}
    secret = _secret()
    ids.sort(key=lambda name: hmac.digest(secret, f"{study.digest} {name}".encode(), "sha256"))
    return {name: f"P{number:0{max(3, len(str(len(ids))))}}" for number, name in enumerate(ids, 1)}


def _secret() -> bytes:
    file = paths.data_dir() / "pseudonyms.secret"
    if not file.exists():
        files.write(file, secrets.token_hex(32), secret=True)
    return file.read_bytes()


def applied(analysis: Analysis, notes: str = "", *, real_ids: bool = False) -> tuple[Analysis, str]:
    """The same numbers under pseudonyms, and the notes with the ids in them replaced.

    Rows are in the pseudonyms' order. Whatever the ids, answers to the lab's questions, links' parameters and devices
    are left out. So are the warnings, which quote the names of files, sheets and people.
    """
    study, choice, count = analysis.study, analysis.kept.choice, len(analysis.study.warnings)
    warning = f"Warnings from reading the data: {count}. They may name files or people, so they are left out here."
    study = replace(
        study,
        responses=study.responses.filter(_OF_RESPONSES),
        participants=study.participants.filter(dict.fromkeys([*study.between, *_OF_PARTICIPANTS])),
        warnings=(warning,) if count else (),
    )
    if real_ids or study.reported:
        return replace(analysis, study=study), notes
    names = key(study)

    def renamed(ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names[name] for name in ids))

    responses = study.responses.assign(participant=study.responses["participant"].map(names))
    study = replace(
        study,
        responses=responses.sort_values("participant", kind="stable", ignore_index=True),
        participants=study.participants[study.participants.index.isin(list(names))].rename(index=names).sort_index(),
        excluded_participants=renamed(study.excluded_participants),
        excluded_placements=tuple(sorted((names[name], *rest) for name, *rest in study.excluded_placements)),  # type: ignore[misc]
    )
    settings = replace(
        analysis.settings, exclusions=replace(choice, drop=renamed(choice.drop), keep=renamed(choice.keep))
    )
    ids = {pseudonym: name for name, pseudonym in names.items()}
    return replace(analysis, study=study, settings=settings, real_ids=ids), rewritten(notes, names)


def rewritten(text: str, names: Mapping[str, str]) -> str:
    """With whole ids, in any letter case, replaced. One or two digits count only where they are named as an id."""
    loose = {name.lower(): new for name, new in names.items()}
    certain = sorted((name for name in loose if not re.fullmatch(r"\d{1,2}", name)), key=len, reverse=True)
    ids = "|".join([*map(re.escape, certain), _NAMING])

    def replaced(found: re.Match[str]) -> str:
        return loose.get(found[0].lower()) or re.sub(r"\d+", lambda number: loose.get(number[0], number[0]), found[0])

    return re.sub(rf"(?<![^\W_])(?<!\d\.)(?:{ids})(?![^\W_]|\.\d)", replaced, text, flags=re.IGNORECASE)
