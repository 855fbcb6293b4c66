"""The Studio's part of the session. A draft and a task are on disk from their first change, and have no copy here."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from visipam.collect.online.importing import Delivery, Outcome
from visipam.collect.online.publishing import Published, Service
from visipam.progress import Progress
from visipam.stimuli.camera import Camera
from visipam.study.builder import drafts
from visipam.ui.session.part import Part, Private


class Removed(NamedTuple):
    """The keypoint that was removed last, until it is put back."""

    draft: str
    object: str
    number: int
    name: str
    place: tuple[float, ...]


@dataclass(eq=False)
class ImportChoices(Part):
    """Files of responses, and each of the user's answers about them. None is the importer's own guess."""

    files: tuple[tuple[str, bytes], ...] = ()
    sheets: tuple[str, ...] | None = None
    layout: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    milliseconds: bool | None = None
    where: str | None = None
    equals: str | None = None
    frame: str | None = None
    left: float = -0.4
    top: float = 0.3
    right: float = 0.4
    bottom: float = -0.3
    image_width: float | None = None
    image_height: float | None = None
    replace: bool = False
    same: dict[str, bool] = field(default_factory=dict)
    """Whether an id that the study already has is the same person."""
    item: str | None = None
    delivery: Delivery | None = None
    """What the files hold, if they are from a published study or from Prolific."""
    outcome: tuple[object, Outcome] | None = None
    """The state of the study's files, and what the delivery would add to them."""


@dataclass(eq=False)
class PublishChoices(Part):
    service: Service = "jatos"
    experiment: Private[str] = ""
    plain_ids: Private[bool] = False
    made: Private[Published | None] = None
    made_for: Private[object] = None
    """The study, task and settings that those files were made for."""


@dataclass(eq=False)
class PlanChoices(Part):
    section: str = "Rehearsal"
    model: str | None = None
    rivals: tuple[str, ...] | None = None
    participants: int = 40
    at: tuple[str, ...] = ()
    """Where the stated effect is, as `factor=level`."""
    change: Literal["answer", "spread", "location"] | None = None
    spread: float = 1.2
    shift: float = 10.0
    answer: str | None = None
    share: int = 50
    baseline: int = 75
    """The percentages of placements on that answer: where the effect is, and elsewhere."""
    seed: int = 0
    contrasts: str = ""
    worked_out: bool = False
    """Whether a result is on show. A link starts no long work, and says so."""
    hypotheses: Private[str] = ""
    pressed: Private[str | None] = None
    """The button that has just been pressed."""
    requested: Private[dict[str, Callable[[Progress], Any]]] = field(default_factory=dict)
    """The work that has been asked for, by a digest of all that it depends on."""


@dataclass(eq=False)
class StudioPage(Part):
    step: str = "Objects"
    draft: str | None = None
    """A draft's name, or an example's."""
    spare: Private[str] = field(default_factory=drafts.new_name)
    """The name that an example takes at its first change."""
    job: Private[Callable[[Progress], str] | None] = None
    """Long work that was asked for. It stays until it ends, so that a click meanwhile doesn't drop it."""

    object: str | None = None
    azimuth: float = Camera.azimuth
    elevation: float = Camera.elevation
    click: str | None = None
    """What a click on a picture does, if not add a keypoint."""
    category: Private[str] = "object"
    """Of the next files to be added."""
    alike: Private[dict[tuple[str, str], tuple[str, ...]]] = field(default_factory=dict)
    """By draft and object: the others that are to be made like it."""
    removed: Private[Removed | None] = None

    editing: bool = False
    """Whether a written item's editor is open, on the `row` of that number."""
    row: int = 1
    marker: int = 1
    answer_name: str = "correct"
    draw: Literal["place", "region"] = "place"
    """With the `marker` and the `answer_name`: what a click on the target names."""
    corners: Private[tuple[tuple, list[Any]] | None] = None
    """An item, and the corners so far of a region on its target."""

    preview: str | None = None
    predict: bool = False
    predictors: tuple[str, ...] | None = None
    disputed: int = 1
    save_as: Private[dict[str, str]] = field(default_factory=dict)
    """By draft."""

    task_of: Literal["draft", "study"] = "draft"
    words: bool = False
    """Whether every word of the participants' page is shown."""
    phase: int = 1
    spoken: str = "instructions"
    """The words whose recording is shown."""
    resumed: Private[bool] = False
    """Whether this visit has been taken to where the last left off."""

    plan: PlanChoices = field(default_factory=PlanChoices)

    publishing: PublishChoices = field(default_factory=PublishChoices)
    participant: Private[str] = ""
    link: Private[tuple[str, str, str] | None] = None
    """The study, the participant, and the new link that was made for them."""
    imports: Private[dict[str, ImportChoices]] = field(default_factory=lambda: defaultdict(ImportChoices))
    """By study."""
    with_responses: bool = True
    zip: Private[tuple[str, bytes] | None] = None
    zip_as: Private[str] = ""
    upload: bool = False
    """Whether the step shows uploaded files. Their names, which may hold participants' ids, stay out of the address."""

    def shows_upload(self, study: str) -> bool:
        return bool({"Bring data": self.imports[study].files, "Share": self.zip}.get(self.step))
