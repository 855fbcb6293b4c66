"""A visitor's own objects. Each joins both menus, and stays there for as long as the session."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from visipam.report.mapping_file import Origin
from visipam.stimuli import files
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.ui.map.state import page
from visipam.ui.session import address
from visipam.ui.widgets import bound

_TAG = " (uploaded "
_HELP = (
    "A mesh (OBJ, GLB, glTF, FBX, DAE, STL, PLY, OFF) with any MTL, textures or buffers; points (PTS, XYZ, TXT, CSV, "
    "NPY); or a picture."
)


@dataclass(frozen=True, eq=False)
class Upload:
    stimulus: Shape | Picture
    origin: Origin


def listed_as(origin: Origin) -> str:
    """A file's name in the menus and in links. The same content keeps the name by which it was first asked for."""
    ending = f"{_TAG}{(origin.sha256 or '')[:8]})"
    known = (name for name in (*page().uploads, page().source, page().target) if name.endswith(ending))
    return next(known, origin.name + ending)


def file_of(name: str) -> str | None:
    """The file's own name, if `name` is an upload's."""
    return name.rpartition(_TAG)[0] or None


def awaited(side: str) -> str | None:
    """The name of the file that a link or a saved mapping needs on this side, until it is here."""
    name = getattr(page(), side)
    return None if name in page().uploads else file_of(name)


def offer(side: str) -> None:
    label = f"Or drop your own {side}"
    bound.uploader(label, f"{side}-upload", partial(_take, side), accept_multiple_files=True, help=_HELP)


def _take(side: str, given: list[Any]) -> None:
    """Every object that can be read is kept, and the last is chosen. One that can't be changes nothing.

    A side that waits for a file takes no other, which would discard the mapping's markers.
    """
    state, content = page(), {file.name: file.getvalue() for file in given}
    earlier, needed = state.dropped.get(side, {}), awaited(side)
    if all(any(name.encode() in data for data in earlier.values()) for name in content):
        content = earlier | content  # the materials, textures or buffers that the last files name
    state.dropped[side] = content
    for name, stimulus in files.read_each(content, address.notify):
        origin = Origin.of_file(name, content[name])
        state.uploads[listed := listed_as(origin)] = Upload(stimulus, origin)
        if not needed:
            setattr(state, side, listed)
        elif listed not in (state.source, state.target):
            address.notify(
                f"{name} is not the file that this mapping was made with, {needed}: their contents differ. It is in "
                "the menus, if you would rather start afresh with it."
            )
