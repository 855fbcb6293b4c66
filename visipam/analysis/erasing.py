"""Erasing a participant from a study, and from its saved analyses."""

from pathlib import Path

from visipam.analysis import saved
from visipam.study.responses import changes, people


def erase(folder: Path, participant: str, only: changes.Source | None = None) -> str:
    """Returns a sentence on what was done. The analyses come first, so that an attempt that fails can be made again."""
    found = changes.named(folder, participant, only)
    everyone = changes.named(folder, next(iter(found.values())))
    ids = [name + people.COLLECTED for source, name in found.items() if source == "collected"]
    if len(found) == len(everyone):  # or else a namesake stays, and the plain id is theirs
        ids += found.values()
    analyses = saved.forget(folder, ids)
    erased = " and ".join(changes.delete_participant(folder, participant, only))
    return f"Erased {erased}{', also from the saved analyses ' * bool(analyses)}{', '.join(analyses)}."
