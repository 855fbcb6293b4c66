"""The Surface view: where the whole of one shape goes on another, in each reading of the pair."""

from collections.abc import Sequence
from functools import partial

from visipam.models.card import Choice
from visipam.models.engine import colours
from visipam.report import surface_scene
from visipam.stimuli.shape import Shape
from visipam.ui.session import address
from visipam.ui.session.map import Slot
from visipam.ui.widgets import jobs, surfaces
from visipam.ui.widgets.downloads import offer

INSTRUCTIONS = (
    "**Point at either object** to light its counterpart, click to hold it, and drag to orbit. "
    "Like colours correspond. Each **reading** is one coherent way to line the two up."
)


@address.fragment
def show_surfaces(
    key: str,
    shapes: Sequence[Shape],
    names: Sequence[str],
    choice: Choice,
    reading: Slot[int],
    angles: tuple[float, float],
    standing: int = 0,
) -> None:
    """`reading` counts from 1."""
    source, target = shapes
    work = partial(surface_scene.scene, source, target, choice, standing)
    asked = "surfaces", source, target, choice.label, standing
    scene = jobs.wait(asked, "Lining up the two surfaces", work, slot=key)
    if reading.value not in (None, *(rank + 1 for rank in scene.ranks)):
        address.notify(f"This pair has no reading {reading.value}, so its best is shown.")
        reading.value = None
    surfaces.theatre(key, scene, names, angles, (reading.value or 1) - 1, lambda n: reading.set(n + 1 if n else None))


def offer_pair(shapes: Sequence[Shape], choice: Choice, reading: Slot[int]) -> None:
    def file(file_type: str) -> bytes:
        found = surface_scene.line_up(shapes[0], shapes[1], choice)
        return colours.pair_file(found.readings[(reading.value or 1) - 1], shapes, file_type)

    for name in ("glb", "ply"):
        words = "Both objects, in this reading's colours"
        offer(name.upper(), f"pair.{name}", partial(file, name), help=words, type="secondary")
