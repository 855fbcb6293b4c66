"""Which way up a shape of unknown pose stands, judged by lining it up with built-in objects."""

from visipam import parallel
from visipam.models.engine.readings import Reading, line_up
from visipam.planning.proposals import turned_axes
from visipam.progress import Progress, silent
from visipam.stimuli.objects import built_in
from visipam.stimuli.orientation import suggest
from visipam.stimuli.shape import Axis, Shape

REFERENCES = ("Horse", "Pig", "Chair", "Table", "Person", "Bird", "Aeroplane")
CLEARLY_ALIKE = 0.13
"""The misfit under which a reference is believed on its own."""


def standing_axes(shape: Shape, progress: Progress = silent) -> tuple[Axis, Axis]:
    """The up and front of the likest reference, if it is clearly alike or the shape's base and symmetry agree on up.

    Otherwise they are the shape's own: a teddy is most like a pig, and must not be put on all fours.
    """

    def compare(name: str) -> Reading:
        return line_up(built_in(name).shape, shape, up=False).readings[0]

    readings = parallel.each(compare, REFERENCES, progress, "comparing it with familiar objects")
    name, likest = min(zip(REFERENCES, readings, strict=True), key=lambda each: each[1].misfit)
    axes, own = turned_axes(built_in(name).shape, likest.rotation), (shape.up, shape.front)
    return axes if likest.misfit < CLEARLY_ALIKE or axes[0] == (suggest(shape) or own)[0] != shape.up else own
