"""Where a model puts a source's markers on a target, in the files' own coordinates."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from visipam.errors import UserError
from visipam.models import registry
from visipam.models.card import Card, Choice
from visipam.models.density import Density
from visipam.models.protocol import Explains, Explanation, Prediction, Problem
from visipam.models.surface import SurfaceModel
from visipam.progress import Progress, silent
from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import Markers, View

if TYPE_CHECKING:
    import pandas as pd

    from visipam.models.engine.readings import Lineup, Reading

MAX_MARKERS = 10_000
_PAST_BOX, _PAST_SURFACE = 0.1, 0.3
"""How far a marker may be from a shape's bounding box and from its surface, in the shape's diameters."""


@dataclass(frozen=True, eq=False)
class MarkerMap:
    """`points[m]` is where `source_points[m]` goes: (M, 3) in a shape's file, or (M, 2) pixels in a picture.

    `choice` is the model that made it.
    """

    source_points: np.ndarray
    points: np.ndarray
    problem: Problem
    prediction: Prediction
    choice: Choice

    @property
    def model(self) -> str:
        return self.choice.card.name

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.choice.settings

    @property
    def encoder(self) -> str | None:
        """A baseline has none."""
        return self.choice.encoder

    @property
    def pixels(self) -> np.ndarray:
        """(M, 2) places in the target's picture or render."""
        return self.prediction.markers.pixels

    @property
    def densities(self) -> Sequence[Density] | None:
        """One for each marker, over those pixels, if the model gives them."""
        return self.prediction.densities

    @property
    def no_analogy(self) -> np.ndarray | None:
        """(M,) probabilities that a person would see no analogy, if the model gives them."""
        return self.prediction.no_analogy

    @property
    def confidence(self) -> np.ndarray | None:
        """(M,) probabilities that the right place is within a tenth of the object's length from each answer."""
        return self.prediction.confidence

    @property
    def fitted(self) -> bool:
        return self.choice.fitted if self.prediction.fitted is None else self.prediction.fitted

    @property
    def label(self) -> str:
        """The model and its settings, in words."""
        return self.choice.described(self.fitted)

    @property
    def note(self) -> str | None:
        """What a reader must be told of this result, such as that a photo's object could not be found."""
        return self.prediction.note

    @property
    def lineup(self) -> Lineup | None:
        """The two whole objects and their readings, for a model that follows one reading."""
        model = self.choice.model
        return model.line_up(self.problem) if isinstance(model, SurfaceModel) else None

    @property
    def readings(self) -> tuple[Reading, ...]:
        """The ways in which the two objects line up, likeliest first. `points` follow the first."""
        return found.readings if (found := self.lineup) else ()

    def table(self) -> pd.DataFrame:
        """A row for each marker: its place on the source and on the target, and any probabilities."""
        import pandas as pd

        table = pd.DataFrame({"marker": np.arange(1, len(self.points) + 1)})
        for side, places in (("source", self.source_points), ("target", self.points)):
            table[[f"{side}_{axis}" for axis in "xyz"[: places.shape[1]]]] = places
        chances = {"no_analogy": self.no_analogy, "confidence": self.confidence}
        return table.assign(**{name: values for name, values in chances.items() if values is not None})

    def explain(self) -> Explanation | None:
        """The parts that PAM matched; None for a model that has none."""
        model = self.choice.model
        return model.explain(self.problem) if isinstance(model, Explains) else None


def map_markers(
    source: Shape | Picture | View,
    target: Shape | Picture | View,
    markers: Any,
    model: str | Card | None = None,
    *,
    camera: Camera | None = None,
    progress: Progress = silent,
    held_out: Collection[str] = (),
    **settings: Any,
) -> MarkerMap:
    """Map (M, 3) points on one shape to another, or (M, 2) pixels of one picture to another.

    `settings` are the model's own. `camera` is the view of both shapes, for a model that looks at them; pass
    two `View`s to give each its own. The default model is `visipam-surface` for two shapes with no camera, and
    otherwise `visipam-dense`. `held_out` is from `evaluation.folds.to_hold_out`, for a study's item.
    """
    views = _view(source, camera, "source"), _view(target, camera, "target")
    shapes = views[0].shape is not None and views[1].shape is not None
    if not shapes and any(view.shape is not None and view.given is None for view in views):
        raise UserError("Give two shapes or two pictures, not one of each. `visipam render` makes a shape's picture.")
    unseen = camera is None and isinstance(source, Shape) and isinstance(target, Shape)
    card = model if isinstance(model, Card) else registry.card(model or default_model(unseen))
    choice = replace(card.choose("shapes" if shapes else "pictures", **settings), held_out=frozenset(held_out))
    places = checked_markers(views[0], markers)
    problem = Problem(*views, views[0].at_places(places))
    (prediction,) = choice.model.predict([problem], progress)
    found = prediction.markers
    if views[1].shape is not None and found.points is None:
        found = views[1].at_pixels(found.pixels)
    return MarkerMap(places, views[1].places(found), problem, replace(prediction, markers=found), choice)


def default_model(unseen: bool) -> str:
    """`unseen` is whether the stimuli are shapes that were given no camera."""
    return registry.WITHOUT_CAMERA if unseen else registry.DEFAULT


def correspondence_field(result: MarkerMap, count: int) -> tuple[np.ndarray, Markers]:
    """About `count` pixels on a grid over the source object, and where the same model maps each."""
    source, target = result.problem.source, result.problem.target
    shown = np.isfinite(source.depth) if source.shape else None
    step = np.sqrt((np.prod(source.size) if shown is None else shown.sum()) / count)
    grid = np.stack(np.meshgrid(*(np.arange(step / 2, side, step) for side in source.size)), -1).reshape(-1, 2)
    if shown is not None:
        grid = grid[shown[grid[:, 1].astype(int), grid[:, 0].astype(int)]]
    (prediction,) = result.choice.model.predict([Problem(source, target, source.at_pixels(grid))])
    return grid, prediction.markers


def checked_markers(view: View, markers: Any) -> np.ndarray:
    """`markers` as (M, 3 or 2) floats, each on the source."""
    columns = "x, y and z" if view.shape else "x and y"
    try:
        places = np.array(markers.tolist() if hasattr(markers, "tolist") else markers, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        raise UserError(f"Each marker must be a row of numbers: {columns}.") from None
    if not places.size:
        raise UserError("Give at least one marker.")
    if places.shape[1:] != ((3,) if view.shape else (2,)):
        kind = "shape" if view.shape else "picture"
        raise UserError(f"A marker on a {kind} is {columns}, but these have {places.shape[-1]} coordinates each.")
    if len(places) > MAX_MARKERS:
        raise UserError(f"There are {len(places):,} markers, past the limit of {MAX_MARKERS:,}.")
    _refuse(places, ~np.isfinite(places).all(1), "is not made of finite numbers")
    if view.shape is None:
        _refuse(places, ~view.picture.contains(places), "is outside the {}×{} source picture".format(*view.size))
    elif (off := _far_off(view.shape, places)).any():
        span = f"{_text(view.shape.vertices.min(0))} to {_text(view.shape.vertices.max(0))}"
        _refuse(places, off, f"is far off the source object, which spans {span} in its file's coordinates")
    return places


def _far_off(shape: Shape, places: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    points = np.nan_to_num(shape.to_canonical(places)).clip(-2, 2)
    corners = shape.canonical_vertices
    past_box = np.linalg.norm(points - points.clip(corners.min(0), corners.max(0)), axis=1)
    far = KDTree(corners, balanced_tree=False, compact_nodes=False).query(points)[0] > _PAST_SURFACE
    if far.any():  # as the middle of a large face is
        far &= KDTree(shape.points).query(points)[0] > _PAST_SURFACE
    return np.asarray(far | (past_box > _PAST_BOX))


def _refuse(places: np.ndarray, faulty: np.ndarray, cause: str) -> None:
    if faulty.any():
        raise UserError(f"Marker {faulty.argmax() + 1}, at {_text(places[faulty.argmax()])}, {cause}.")


def _text(place: np.ndarray) -> str:
    return f"({', '.join(f'{value:.5g}' for value in place)})"


def _view(stimulus: object, camera: Camera | None, side: str) -> View:
    if not isinstance(stimulus, Shape | Picture | View):
        raise UserError(f"The {side} must be a shape or a picture from visipam.load, not a {type(stimulus).__name__}.")
    return View.of(stimulus, camera)
