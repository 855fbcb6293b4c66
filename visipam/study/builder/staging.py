"""A spec's objects as they are shown: from each side and in each pose, with the places where markers may go."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache as memoised
from functools import cached_property

import numpy as np

from visipam import cache
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.stimuli import figure, styles
from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.scenes import Scene
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import Markers, View
from visipam.study.builder import canvas
from visipam.study.pose import Pose
from visipam.study.spec import ObjectSpec, Spec
from visipam.study.study import ObjectLabels

Azimuth = float | None
"""None for a picture, which has one side."""

SCENE = "scene"
"""The category of a scene."""
_OFF_THE_SURFACE = 0.15
"""Of a shape's diameter: a keypoint farther than this from it is in other units."""
_PLAIN = Pose()
_canvases = Memo[View]()


@dataclass(frozen=True, eq=False)
class Places:
    """Where markers may go on one side of an object, each with its name and whether it shows."""

    names: list[str]
    markers: Markers
    visible: np.ndarray

    @cached_property
    def hidden(self) -> list[str]:
        return [name for name, shows in zip(self.names, self.visible, strict=True) if not shows]

    def some(self, chosen: list[int]) -> "Places":
        points = self.markers.points
        markers = Markers(self.markers.pixels[chosen], None if points is None else points[chosen])
        return Places([self.names[index] for index in chosen], markers, self.visible[chosen])


class Staged(ABC):
    """Pixels are those of the upright, unmirrored view."""

    pivot = _PLAIN.pivot
    note = ""
    """What was set aside from the file."""
    kind = "shape"
    own_size: tuple[int, int]
    """Of the picture in whose pixels a written item gives a place."""

    def __init__(self, name: str, labels: ObjectLabels, spec: Spec, content: str) -> None:
        self.name, self.labels, self.spec = name, labels, spec
        self.digest = cache.digest(content, spec.picture_size, spec.elevation, spec.vary.target_roll)
        self.keypoints, self.places = memoised(self._keypoints), memoised(self._places)
        self.contour = memoised(self._contour)

    def shown_at(self, pixels: np.ndarray) -> np.ndarray:
        """Where (N, 2) pixels that an item gives are in the upright view."""
        return pixels

    def own_pixels(self, shown: np.ndarray) -> np.ndarray:
        """The inverse of `shown_at`."""
        return shown

    def figure_at(self, pixel: np.ndarray) -> str | None:
        """The name of the scene's figure that shows at a pixel of the upright view."""
        return None

    def outline(self, name: str) -> np.ndarray | None:
        """(N, 2) corners, if the name is that of a whole figure and not of a keypoint."""
        return None

    def _contour(self, azimuth: Azimuth) -> np.ndarray:
        return figure.contour(self.figure(azimuth))

    @abstractmethod
    def view(self, azimuth: Azimuth, pose: Pose = _PLAIN) -> View: ...

    @abstractmethod
    def figure(self, azimuth: Azimuth) -> np.ndarray:
        """(height, width): the pixels that the object covers."""

    @abstractmethod
    def at_pixels(self, azimuth: Azimuth, pixels: np.ndarray) -> Markers: ...

    @abstractmethod
    def _keypoints(self, azimuth: Azimuth) -> Places: ...

    def _places(self, azimuth: Azimuth) -> Places:
        """As the spec's `marker_places` asks."""
        kind, count = self.spec.marker_places, self.spec.markers_per_item
        if kind == "keypoints":
            return self.keypoints(azimuth)
        along = kind == "contour"
        pixels = figure.along(self.contour(azimuth), count) if along else figure.over(self.figure(azimuth), count)
        return Places([kind] * count, self.at_pixels(azimuth, pixels), np.ones(count, bool))


class StagedShape(Staged):
    """Depth maps come from copies of the views, so that they don't all stay in memory."""

    def __init__(self, own: ObjectSpec, shape: Shape, spec: Spec) -> None:
        for name, place in (places := own.places()).items():
            gaps = np.linalg.norm(shape.points - shape.to_canonical(place), axis=1) if len(place) == 3 else None
            if gaps is None or gaps.min() > _OFF_THE_SURFACE:
                which = f"The keypoint {name!r} of {own.name}"
                raise UserError(f"{which} must be an x, y and z on the shape, in its file's own units.")
        super().__init__(own.name, ObjectLabels(own.category, places), spec, shape.digest)
        self.note, self.own_size = shape.aside.note if shape.aside else "", spec.picture_size
        self.shape, self._views = shape, dict[tuple[Azimuth, Pose], View]()

    @cached_property
    def _mirrored(self) -> Shape:
        return self.shape.mirrored()

    def view(self, azimuth: Azimuth, pose: Pose = _PLAIN) -> View:
        """A mirrored shape from the mirrored side gives the mirrored picture, under a camera like any other."""
        (width, height), usual = self.spec.picture_size, Camera()
        focal = usual.fy * min(width, height) / usual.height
        side = turned(azimuth, pose) or 0.0
        side, shape = (-side % 360, self._mirrored) if pose.mirror else (side, self.shape)
        camera = Camera(side, self.spec.elevation, usual.distance, width, height, focal, focal, roll=pose.roll)
        return self._views.setdefault((side, replace(pose, turn=0)), View(shape, camera, style=pose.style))

    def figure(self, azimuth: Azimuth) -> np.ndarray:
        if not (shown := np.isfinite(replace(self.view(azimuth)).depth)).any():
            raise UserError(f"{self.name} can't be seen at {azimuth:g}°: it is edge-on. Leave out that view.")
        return np.asarray(shown)

    def at_pixels(self, azimuth: Azimuth, pixels: np.ndarray) -> Markers:
        return replace(self.view(azimuth)).at_pixels(pixels)

    def _keypoints(self, azimuth: Azimuth) -> Places:
        view, places = replace(self.view(azimuth)), self.labels.keypoints
        points = self.shape.to_canonical(np.array(list(places.values())).reshape(-1, 3))
        return Places(list(places), view.at_points(points), view.visible(points))


class StagedPicture(Staged):
    kind = "picture"

    def __init__(
        self, name: str, labels: ObjectLabels, picture: Picture, spec: Spec, mask: Callable[[], np.ndarray]
    ) -> None:
        self.original, self.canvas = picture, canvas.Canvas.fitting(picture, spec.picture_size, spec.vary.target_roll)
        self.own_size, self._mask = picture.size, mask
        for key, place in labels.keypoints.items():
            if len(place) != 2 or not picture.contains(place):
                within = "the picture's {} × {} pixels".format(*picture.size)
                raise UserError(f"The keypoint {key!r} of {name} must be an x and a y within {within}.")
        places = {key: self.shown_at(place) for key, place in labels.keypoints.items()}
        super().__init__(name, replace(labels, keypoints=places), spec, picture.digest)
        self.pivot = self.canvas.pivot

    def shown_at(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(pixels * self.canvas.scale + self.canvas.corner)

    def own_pixels(self, shown: np.ndarray) -> np.ndarray:
        return np.asarray((shown - self.canvas.corner) / self.canvas.scale)

    def view(self, azimuth: Azimuth, pose: Pose = _PLAIN) -> View:
        pose = replace(pose, pivot=self.pivot)
        return _canvases.get((self.digest, pose), lambda: View(given=self._picture(pose)))

    def _picture(self, pose: Pose) -> Picture:
        if pose.mirror or pose.roll:
            return canvas.posed(self.view(None, Pose(style=pose.style)).picture, pose)
        if pose.style in styles.FLAT:
            return styles.flat(self._figure, pose.style)
        return self.canvas.picture(self.original)

    def figure(self, azimuth: Azimuth) -> np.ndarray:
        return self._figure

    @cached_property
    def _figure(self) -> np.ndarray:
        if not (found := self.canvas.figure(self._mask())).any():
            raise UserError(f"This design needs the outline of {self.name}, which is too small to be drawn.")
        return found

    def at_pixels(self, azimuth: Azimuth, pixels: np.ndarray) -> Markers:
        return Markers(pixels)

    def _keypoints(self, azimuth: Azimuth) -> Places:
        places = self.labels.keypoints
        return Places(list(places), Markers(np.array(list(places.values())).reshape(-1, 2)), np.ones(len(places), bool))


class StagedScene(StagedPicture):
    """Its figures are its keypoints."""

    kind = "scene"

    def __init__(self, name: str, scene: Scene, spec: Spec, category: str = SCENE) -> None:
        try:
            labels = ObjectLabels(category, {each: scene.place(each) for each in scene.figures})
        except UserError as error:
            raise UserError(f"In the scene {name}: {error}") from error
        super().__init__(name, labels, scene.picture, spec, lambda: scene.labels > 0)
        self.scene, self._outline = scene, memoised(scene.outline)

    def figure_at(self, pixel: np.ndarray) -> str | None:
        column, row = self.own_pixels(pixel).clip(0, np.subtract(self.own_size, 1)).astype(int)
        return [None, *self.scene.figures][int(self.scene.labels[row, column])]

    def outline(self, name: str) -> np.ndarray:
        return self.shown_at(self._outline(name))

    def _contour(self, azimuth: Azimuth) -> np.ndarray:
        raise UserError(f"{self.name} is a scene, which has no one contour. Change marker_places or response.")


def turned(azimuth: Azimuth, pose: Pose) -> Azimuth:
    """The side of the target that shows, before any mirroring."""
    return None if azimuth is None else (azimuth + pose.turn) % 360
