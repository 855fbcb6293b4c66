"""Changes to a written item, as they are made by pointing at its pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from visipam.study.builder.cast import Cast
from visipam.study.builder.choosing import target_side
from visipam.study.builder.staging import Azimuth, Staged
from visipam.study.spec_items import ItemSpec, MarkerSpec, Pixel, Place, Region

_SNAP = 0.02
"""A click within this share of the picture's width of a keypoint means that keypoint."""


@dataclass(frozen=True, eq=False)
class Editor:
    """Pixels are those of the upright views. Each method changes `row`, whose view must be chosen."""

    row: ItemSpec
    cast: Cast

    @property
    def shown(self) -> list[tuple[Staged, Azimuth]]:
        """The sources and then the target, each with the side that shows."""
        sides = [self.row.azimuth] * len(self.row.sources) + [target_side(self.row, self.row.azimuth, 0)]
        return list(zip(map(self.cast.staged, self.row.objects), sides, strict=True))

    def add_marker(self, source: int, pixel: np.ndarray) -> None:
        """On the other sources it goes to the namesake or, to be dragged from there, to the same pixel."""
        place = self._place(source, pixel, figures=True)
        places = [
            place if place in each.labels.keypoints or number == source else _own_pixel(each, pixel)
            for number, (each, _) in enumerate(self.shown[:-1])
        ]
        if all(marker.at[0] != places[0] for marker in self.row.markers):
            self.row.markers.append(MarkerSpec(at=places).shortened())

    def move_marker(self, index: int, source: int, pixel: np.ndarray) -> None:
        marker = self.row.markers[index]
        marker.at = [marker.on(number) for number in range(len(self.row.sources))]
        marker.at[source] = self._place(source, pixel, figures=False)
        self.row.markers[index] = marker.shortened()

    def add_answer(self, marker: int, name: str, pixels: Sequence[np.ndarray]) -> None:
        """One pixel is a figure, a keypoint or a place, and more are a region. It loses any name that it had."""
        target, answers = self.shown[-1][0], self.row.markers[marker].answers
        corners = [_own_pixel(target, pixel) for pixel in pixels]
        place = Region(corners=corners) if len(pixels) > 1 else self._place(-1, pixels[0], figures=True)
        self._keep(marker, [*(each for each in listed(answers) if each[1] != place), (name, place)])

    def move_answer(self, marker: int, index: int, start: np.ndarray, end: np.ndarray) -> None:
        target, answers = self.shown[-1][0], listed(self.row.markers[marker].answers)
        name, place = answers[index]
        if isinstance(place, Region):
            corners = target.shown_at(np.array(place.corners)) + end - start
            answers[index] = name, Region(corners=[_own_pixel(target, each) for each in corners])
        else:
            answers[index] = name, self._place(-1, end, figures=True)
        self._keep(marker, answers)

    def remove_answer(self, marker: int, index: int) -> None:
        self._keep(marker, [each for n, each in enumerate(listed(self.row.markers[marker].answers)) if n != index])

    def set_sources(self, sources: list[str]) -> None:
        """On a new source each marker goes to its namesake or, to be dragged from there, near the middle."""
        before = {name: number for number, name in enumerate(self.row.sources)}

        def place(index: int, marker: MarkerSpec, name: str) -> Place:
            if name in before or marker.at[0] in self.cast.staged(name).labels.keypoints:
                return marker.on(before.get(name, 0))
            width, height = self.cast.staged(name).own_size
            return width * (index + 1) / (len(self.row.markers) + 1), height / 2

        for index, marker in enumerate(self.row.markers):
            marker.at = [place(index, marker, name) for name in sources]
        self.row.sources, self.row.markers = sources, [marker.shortened() for marker in self.row.markers]

    def set_target(self, target: str) -> None:
        """An answer stays if it names something that the new target has too."""
        self.row.target, staged = target, self.cast.staged(target)
        for index, marker in enumerate(self.row.markers):
            self._keep(index, [each for each in listed(marker.answers) if each[1] in list(staged.labels.keypoints)])
        if staged.kind != "shape":
            self.row.azimuth = self.row.target_azimuth = None

    def _keep(self, marker: int, answers: list[tuple[str, Place | Region]]) -> None:
        names = dict.fromkeys(name for name, _ in answers)
        self.row.markers[marker].answers = {name: [at for own, at in answers if own == name] for name in names}

    def _place(self, panel: int, pixel: np.ndarray, *, figures: bool) -> Place:
        """With `figures`, anywhere on a scene's figure means that figure."""
        on, side = self.shown[panel]
        if figures and (name := on.figure_at(pixel)):
            return name
        if on.labels.keypoints:
            places = on.keypoints(side)
            gaps = np.where(places.visible, np.linalg.norm(places.markers.pixels - pixel, axis=1), np.inf)
            if gaps.min() <= _SNAP * on.spec.picture_size[0]:
                return places.names[int(gaps.argmin())]
        return _own_pixel(on, pixel)


def listed(answers: dict[str, list[Place | Region]]) -> list[tuple[str, Place | Region]]:
    return [(name, place) for name, own in answers.items() for place in own]


def _own_pixel(on: Staged, pixel: np.ndarray) -> Pixel:
    x, y = on.own_pixels(pixel).clip(0, on.own_size).round(1).tolist()
    return x, y
