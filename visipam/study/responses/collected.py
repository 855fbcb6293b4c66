"""Collected responses, joined to those that a study already has."""

from dataclasses import replace
from pathlib import Path

from visipam.errors import UserError
from visipam.study import phases
from visipam.study.responses import people, places, with_known_ids
from visipam.study.responses.store import Store
from visipam.study.study import Study


def with_collected(study: Study, folder: Path, between: list[str]) -> Study:
    """The study with the responses collected in a folder added to its own. `between` are its design's factors."""
    store = Store(folder)
    if not store.exists() or (responses := store.responses()).empty:
        return study
    if study.simulated:
        raise UserError(f"{folder} holds both simulated and collected responses. Move responses.csv out of it.")
    responses, catch = places.without_catch(study, with_known_ids(study, responses, str(store.file), catch=True))
    ids = responses["participant"].unique()
    progress = store.progress().set_index("participant").reindex(ids)
    flags = progress[["serious", "finished"]].drop(columns=between, errors="ignore")
    about = flags.join(store.details(between).drop(columns="consent", errors="ignore"))
    if len(study.catch):
        about["catch"] = catch
    collected, warnings = study.answered_by(responses.reset_index(drop=True), about), list(study.warnings)
    if unfinished := int(progress["finished"].ne(True).sum()):
        warnings.append(f"{unfinished} of the {len(ids)} collected participants did not finish, or not yet.")
    if missed := int(progress["missed"].sum()):
        warnings.append(f"Markers that were not placed by the deadline have no response. There are {missed}.")
    warnings += phases.unknown(study, responses)

    shared = people.namesakes(ids, study.responses["participant"].unique())
    others = people.conflicts(study, collected, shared)
    same = {name: spelled for name, spelled in shared.items() if name not in others}
    if same:
        warnings.append(f"Both imported and collected, and counted as one person each: {', '.join(same)}.")
    if others:
        cause = "they answered the same markers or are in different groups"
        warnings.append(f"Both imported and collected, and counted as two people, since {cause}: {', '.join(others)}.")
    names = same | {name: name + people.COLLECTED for name in others if shared[name] == name}
    return replace(people.joined(study, people.renamed(collected, names)), warnings=tuple(warnings))
