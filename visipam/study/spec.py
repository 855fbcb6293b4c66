"""A study's recipe: its objects, and its items or how to pair them. The Studio edits one, and the builder reads it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.io.documents import Record
from visipam.stimuli import files, marker_files, objects, picture_files
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.stimuli.styles import Style
from visipam.study import tasks
from visipam.study.spec_items import MAX_MARKERS, ItemSpec, Name, SceneSet, SceneSpec, unused
from visipam.study.task import Task

VERSION = 3
MARKER_NAMES = ("red", "green", "blue", "orange", "purple", "cyan", "pink")
MAX_OBJECTS = 200
MAX_SCENES = 500
MAX_LEVELS = 24
MAX_CHOICES = 8

_USUAL_KEYPOINTS = (
    *("head", "spine", "left_front_knee", "right_front_knee", "tail"),
    *("back", "seat", "left_front_leg", "right_front_leg", "leg"),
)
_USUAL_OF_KIND = {"bird": ("head", "body", "left_wing", "right_wing", "tail")}

Role = Literal["source", "target", "both"]
Pairing = Literal["all", "same", "different"]
Places = Literal["keypoints", "contour", "surface"]
Response = Annotated[str, AfterValidator(lambda name: tasks.named(name).name())]
Side = Annotated[int, Field(ge=200, le=2048)]


class ObjectSpec(Record):
    name: Name
    category: Name
    role: Role = "both"
    file: str | None = None
    """Relative to the spec's folder."""
    built_in: str | None = None
    up: str | None = None
    front: str | None = None
    keep_all: bool = False
    """Whether a floor, a pedestal or far specks in the file stay, where they would be set aside."""
    mask: str | None = None
    """For a picture: another of its size that is white on the object, relative to the spec's folder."""
    faces: Literal["left", "right"] | None = None
    """For a picture in generated scenes: the way that it faces. Left out, left."""
    keypoints: dict[Name, tuple[float, float, float] | tuple[float, float]] | None = None
    """In the file's own coordinates. Left out, a built-in object has its main ones."""
    keypoints_file: str | None = None
    """A file of more keypoints, relative to the spec's folder: a table, or MeshLab's, 3D Slicer's or TPS."""
    attributes: dict[Name, Name] = Field(default_factory=dict)
    """Such as {"familiarity": "novel"}. Each can be a factor, as `source_familiarity` or `target_familiarity`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.file is None) == (self.built_in is None):
            raise ValueError(f'{self.name} needs either a "file" or a "built_in"')
        if self.built_in and (self.up or self.front):
            raise ValueError(f"{self.name} is built in, so it has no up or front to set")
        if (self.mask or self.faces) and not self.is_picture:
            raise ValueError(f"{self.name} is a shape, so it has no {'mask' if self.mask else 'faces'} to set")
        return self

    @property
    def is_picture(self) -> bool:
        return str(self.file).lower().endswith(picture_files.SUFFIXES)

    def load(self, folder: Path) -> Shape | Picture:
        if self.file is None:
            return objects.built_in(str(self.built_in)).shape
        stimulus = _load(*_stamped(folder, self.file), self.up, self.front, self.keep_all)
        return (
            _masked(stimulus, *_stamped(folder, self.mask)) if self.mask and isinstance(stimulus, Picture) else stimulus
        )

    def places(self) -> dict[str, np.ndarray]:
        if self.keypoints is not None or self.built_in is None:
            return {name: np.array(place) for name, place in (self.keypoints or {}).items()}
        known = objects.built_in(self.built_in).keypoints
        wanted = _USUAL_OF_KIND.get(objects.BUILT_IN[self.built_in][0], _USUAL_KEYPOINTS)
        usual = {name: known[name] for name in wanted if name in known}
        return usual if len(usual) > 2 else dict(known)

    def with_keypoints_read(self, folder: Path) -> Self:
        if self.keypoints_file is None:
            return self
        file, specimen = folder / Path(self.keypoints_file).expanduser(), Path(self.file or self.name).name
        read = marker_files.read_markers(file, on=self.load(folder), specimen=specimen).as_dict()
        own = self.model_copy(update={"keypoints_file": None})
        own.set_places({name: np.array(place) for name, place in (self.keypoints or {}).items()} | read)
        return own

    def set_places(self, places: Mapping[str, np.ndarray]) -> None:
        self.keypoints = {name: tuple(place.tolist()) for name, place in places.items()}


def _stamped(folder: Path, name: str) -> tuple[Path, int]:
    file = folder / Path(name).expanduser()
    return file.resolve(), file.stat().st_mtime_ns if file.exists() else 0


@memoized
def _masked(picture: Picture, file: Path, changed: int) -> Picture:
    return picture_files.with_mask(picture, file)


@memoized
def _load(file: Path, changed: int, up: str | None, front: str | None, keep_all: bool) -> Shape | Picture:
    return files.load(file, up=up, front=front, keep_all=keep_all)


class Between(Record):
    """Groups that see the same items, and differ in their instructions, say."""

    name: Name
    levels: Annotated[list[Name], Field(min_length=2, max_length=20)]


class Vary(Record):
    """Every item is shown under each combination of these. A list of one value sets it, and makes no factor."""

    target_turn: Annotated[list[float], Field(min_length=1, max_length=MAX_LEVELS)] = Field(default=[0.0])
    target_roll: Annotated[list[float], Field(min_length=1, max_length=MAX_LEVELS)] = Field(default=[0.0])
    mirror: Annotated[list[bool], Field(min_length=1)] = Field(default=[False])
    style: Annotated[list[Style], Field(min_length=1)] = Field(default=["shaded"])

    @model_validator(mode="after")
    def _check(self) -> Self:
        shown: dict[str, list] = {
            "target_turn": [angle % 360 for angle in self.target_turn],
            "target_roll": [angle % 360 for angle in self.target_roll],
            "mirror": self.mirror,
            "style": ["shaded" if style == "textured" else style for style in self.style],
        }
        for name, values in shown.items():
            if len(set(values)) < len(values):
                raise ValueError(f"two levels of {name} would look the same")
        return self


class LeftOut(Record):
    """Names items by what they show, so that it still holds when they are numbered anew."""

    source: Name
    target: Name
    azimuth: float | None = None
    """Left out, any."""
    levels: dict[str, str] = Field(default_factory=dict)
    keypoints: list[str] | None = None
    """The marked ones. Left out, any."""


def _listed(value: object) -> object:
    """Version 1 had one between factor or none."""
    return [] if value is None else value if isinstance(value, list) else [value]


class Spec(Record):
    version: int = VERSION
    title: Name = "My study"
    objects: Annotated[list[ObjectSpec], Field(max_length=MAX_OBJECTS)] = Field(default_factory=list)
    scenes: Annotated[list[SceneSpec], Field(max_length=MAX_SCENES)] = Field(default_factory=list)
    """An item shows one as it would a picture."""
    items: list[ItemSpec] | None = None
    """With these, an `items_file` or `scene_sets`, objects are not paired, and the fields about pairs are not read."""
    items_file: str | None = None
    """A table of more items, relative to the spec's folder."""
    scene_sets: Annotated[list[SceneSet], Field(max_length=20)] = Field(default_factory=list)
    answer_radius: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    """How near a placement must be to a named place, as a share of the picture's width."""
    azimuths: Annotated[list[float], Field(min_length=1, max_length=360)] = Field(
        default=[float(azimuth) for azimuth in range(0, 360, 30)]
    )
    elevation: Annotated[float, Field(ge=-90, le=90)] = 25.0
    views_per_pair: Annotated[int, Field(ge=1)] = 3
    markers_per_item: Annotated[int, Field(ge=1, le=MAX_MARKERS)] = 2
    marker_places: Places = "keypoints"
    """Named keypoints, or places spread evenly along the source's contour or over what shows of its surface."""
    pairs: Pairing | list[tuple[str, str]] = "all"
    """Which categories may meet, or the very (source, target) pairs."""
    balance: bool = True
    """Whether to leave out pairs until every condition has as many. A list of pairs is always kept whole."""
    balance_parts: bool = True
    """Whether views and markers are chosen so that each part is marked as often in every condition."""
    factors: list[Name] | None = None
    """Those that follow from a pair's objects. Left out, the published two, as far as they vary and cross."""
    keypoint_factors: dict[Name, Annotated[dict[Name, list[Name]], Field(min_length=2)]] = Field(default_factory=dict)
    """For each factor, each level's keypoints by name. All the markers of one item have one level."""
    vary: Vary = Field(default_factory=Vary)
    between: Annotated[list[Between], BeforeValidator(_listed)] = Field(default_factory=list)
    between_items: list[Name] = Field(default_factory=list)
    """The items' factors of which each participant sees only one level."""
    response: Response = tasks.DEFAULT
    choices: Annotated[int, Field(ge=2, le=MAX_CHOICES)] = 3
    """How many places a forced choice offers."""
    foil_models: list[Name] = Field(default_factory=list)
    """The models whose answers are among them. With none, the target's keypoints are."""
    catch_items: Annotated[int, Field(ge=0, le=20)] = 0
    leave_out: list[LeftOut] = Field(default_factory=list)
    picture_size: tuple[Side, Side] = (800, 600)
    frame: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] | None = None
    """Left out, half the pictures' size."""
    seed: Annotated[int, Field(ge=0)] = 0
    task: Task = Field(default_factory=Task)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"two objects or scenes are named {twice[0]!r}")
        spelled: dict[str, str] = {}
        for each in self.objects:
            each.category = spelled.setdefault(each.category.casefold(), each.category)
            each.keep_all |= self.version == 1 and each.file is not None  # which set nothing aside
        if self.version == 1 or (self.version == 2 and any(each.azimuth is not None for each in self.leave_out)):
            self.balance_parts = False  # so that the views stay those that were built, or picked among
        self.version = VERSION
        return self

    @property
    def names(self) -> list[str]:
        """Of all that an item can show."""
        return [each.name for each in self.objects] + [each.name for each in self.scenes]

    @property
    def is_written(self) -> bool:
        return self.items is not None or bool(self.items_file or self.scene_sets)

    def scene(self, name: str) -> SceneSpec:
        for each in self.scenes:
            if each.name == name:
                return each
        raise UserError(f"There is no scene {name!r}.")

    def named(self, name: str) -> ObjectSpec:
        for each in self.objects:
            if each.name == name:
                return each
        raise UserError(f"There is no object {name!r}. The objects are: {', '.join(o.name for o in self.objects)}.")

    def unused_name(self, wanted: str) -> str:
        return unused(wanted.strip()[:90] or "object", self.names)

    def rename(self, old: str, new: str | None) -> None:
        """Rename an object or a scene, wherever it is named; or, with None, remove it and the items that show it."""

        def renamed(names: list[str]) -> list[str]:
            return [new or name if name == old else name for name in names if new or name != old]

        own = self.scene(old) if any(each.name == old for each in self.scenes) else self.named(old)
        own.name = old if new is None else new
        if new is None:
            self.objects = [each for each in self.objects if each is not own]
            self.scenes = [each for each in self.scenes if each is not own]
            self.items = self.items and [item for item in self.items if old not in item.objects]
        for item in self.items or ():
            *item.sources, item.target = renamed(item.objects)
        for scene in self.scenes:
            scene.figures = [each for each in scene.figures if new or each.object != old]
            for figure in scene.figures:
                (figure.object,) = renamed([figure.object])
        for each_set in self.scene_sets:
            each_set.objects = renamed(each_set.objects)
        if not isinstance(self.pairs, str):
            pairs = [(new if a == old else a, new if b == old else b) for a, b in self.pairs]
            self.pairs = [(a, b) for a, b in pairs if a is not None and b is not None]
        self.leave_out = [
            each.model_copy(update={side: new for side in ("source", "target") if getattr(each, side) == old})
            for each in self.leave_out
            if new is not None or old not in (each.source, each.target)
        ]

    def rename_place(self, name: str, old: str, new: str) -> None:
        """In the written items, follow the renaming of an object's keypoint or a scene's figure."""
        for item in self.items or ():
            for index, marker in enumerate(item.markers):
                places = [marker.on(number) for number in range(len(item.sources))]
                marker.at = [
                    new if (own, at) == (name, old) else at for own, at in zip(item.sources, places, strict=True)
                ]
                item.markers[index] = marker.shortened()
                for answers in marker.answers.values() if item.target == name else ():
                    answers[:] = [new if each == old else each for each in answers]


def built_in(name: str, role: Role = "both") -> ObjectSpec:
    kind = objects.BUILT_IN[name][0]
    return ObjectSpec(name=name, built_in=name, category="animal" if kind in objects.ANIMALS else kind, role=role)


def example() -> Spec:
    """The published design in small: two animals and two chairs, each mapped onto two other animals and two chairs."""
    sources = [built_in(name, "source") for name in ("Horse", "Dog", "Chair", "Armchair")]
    targets = [built_in(name, "target") for name in ("Camel", "Cow", "Spindle chair", "Office chair")]
    return Spec(title="Animals and chairs", objects=[*sources, *targets], views_per_pair=1)
