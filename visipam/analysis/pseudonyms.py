"""An analysis as it may be published: participants under numbers, and nothing else that could tell who they are."""

import hmac
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from visipam import paths
from visipam.analysis.results import Analysis
from visipam.io import files
from visipam.study.study import Study

_SERIAL = re.compile(r"[A-Za-z]?\d{1,3}")
_OF_RESPONSES = ("participant", "item", "marker", "x", "y", "no_analogy", "trial", "trial_block", "marker_order")
_MEASURED = ("trial_phase", "trial_session", "response_time", "confidence")


def key(study: Study) -> dict[str, str]:
    """Each id's pseudonym: P001, P002, … in an order that only this user's secret gives, so that no roster undoes it.

    Ids that are all serial numbers already, such as 7 or p12, stand for themselves.
    """
    listed = (*study.excluded_participants, *(name for name, _, _ in study.excluded_placements))
    ids = list(dict.fromkeys([*study.responses["participant"].unique(), *listed]))
    if all(_SERIAL.fullmatch(name) for name in ids):
        return {name: name for name in ids}
    secret = _secret()
    ids.sort(key=lambda name: hmac.digest(secret, f"{study.digest} {name}".encode(), "sha256"))
    return {name: f"P{number:0{max(3, len(str(len(ids))))}}" for number, name in enumerate(ids, 1)}


def _secret() -> bytes:
    file = paths.data_dir() / "pseudonyms.secret"
    if not file.exists():
        files.write(file, secrets.token_hex(32), secret=True)
    return file.read_bytes()


def applied(analysis: Analysis, notes: str = "") -> tuple[Analysis, str]:
    """The same numbers under pseudonyms, and the notes with the ids in them replaced.

    Rows are in the pseudonyms' order. Answers to the lab's questions, links' parameters and devices are left out.
    """
    study, choice, names = analysis.study, analysis.kept.choice, key(analysis.study)
    rewritten = _rewriter(names)

    def renamed(ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names[name] for name in ids))

    responses = study.responses.filter([*_OF_RESPONSES, *_MEASURED])
    participants = study.participants.filter([*study.between, "serious", "catch", "finished"])
    if all(name == pseudonym for name, pseudonym in names.items()):
        return replace(analysis, study=replace(study, responses=responses, participants=participants)), notes
    responses = responses.assign(participant=responses["participant"].map(names))
    study = replace(
        study,
        responses=responses.sort_values("participant", kind="stable", ignore_index=True),
        participants=participants[participants.index.isin(list(names))].rename(index=names).sort_index(),
        excluded_participants=renamed(study.excluded_participants),
        excluded_placements=tuple(sorted((names[name], *rest) for name, *rest in study.excluded_placements)),  # type: ignore[misc]
        warnings=tuple(map(rewritten, study.warnings)),
        reported={},
    )
    choice = replace(choice, drop=renamed(choice.drop), keep=renamed(choice.keep))
    real_ids = {pseudonym: name for name, pseudonym in names.items()}
    settings = replace(analysis.settings, exclusions=choice)
    return replace(analysis, study=study, settings=settings, real_ids=real_ids), rewritten(notes)


def _rewriter(names: Mapping[str, str]) -> Callable[[str], str]:
    """Replaces whole ids in any letter case. A short number is left, since in a sentence it is rarely an id."""
    loose = {name.lower(): pseudonym for name, pseudonym in names.items() if not re.fullmatch(r"\d{1,3}", name)}
    if not loose:
        return str
    ids = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, sorted(loose, key=len, reverse=True)))})(?!\w)", re.IGNORECASE)
    return lambda text: ids.sub(lambda found: loose.get(found[0].lower(), "a participant"), text)
