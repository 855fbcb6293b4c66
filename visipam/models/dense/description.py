"""An object described once: the look and the geometry of each of its cells, and of any marker on it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from visipam import cache
from visipam.device import device
from visipam.models.dense import appearance, cells
from visipam.models.dense.subject import Subject
from visipam.models.dense.tuning import TUNING
from visipam.stimuli.view import Markers
from visipam.vision import body_map, grid, picture_weights

_LEAST_EXPONENT = -30
"""Below this come denormal numbers, which slow a processor many times over."""


def as_tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device())


def nearness(a: Tensor, b: Tensor, scale: float) -> Tensor:
    """(N, K) logarithms of a Gaussian kernel between (N, D) and (K, D) points."""
    return torch.cdist(a, b).square() / (-2 * scale**2)


def exponential(logarithms: Tensor) -> Tensor:
    """Over the largest in each row."""
    return (logarithms - logarithms.amax(-1, keepdim=True)).clamp(min=_LEAST_EXPONENT).exp()


def shares(logarithms: Tensor) -> Tensor:
    """A softmax over the last axis."""
    return normalize(exponential(logarithms), p=1, dim=-1)


@dataclass(frozen=True, eq=False)
class Look:
    """(N, D) unit features: as the encoder gives them, and `centred` on the object's mean. See `appearance.encode`."""

    raw: Tensor
    centred: Tensor
    side: Tensor
    texture: Tensor


@dataclass(frozen=True, eq=False)
class Geometry:
    """What holds of N places however the object is turned. A field is (N,) unless it says otherwise."""

    pixels: Tensor  # (N, 2)
    points: Tensor  # (N, 3)
    eccentricity: Tensor
    bulk: Tensor  # the logarithm of the share of the surface that is near
    scatter: Tensor  # (N, 3, 3): the nearby surface's covariance, with a trace of 1
    tip: Tensor  # how far the nearby surface lies to one side: 0 in the middle of a face or a rod
    normal: Tensor  # (N, 3), shorter where the surface is a rod
    thickness: Tensor
    inset: Tensor
    reach: Tensor  # (N, 2): down and up in the picture
    in_part: Tensor  # (N, 2): the place within the region that looks like it, in that region's standard deviations
    among_twins: Tensor  # (N, 2): the same among the few places that look just like it, such as two eyes


@dataclass(frozen=True, eq=False)
class Placement:
    """N places along axes that point across the object, up, and along it; perhaps for each of R sets of axes."""

    points: Tensor  # (..., N, 3)
    box: Tensor  # (..., N, 3): in the bounding box, from −0.5 to 0.5
    extent: Tensor  # (..., 1, 3): that box's sides. A flat object is given a little depth
    height: Tensor  # the share of the surface that is lower, less 0.5
    lateral: Tensor  # left or right of the middle, in widths of the object at this height
    direction: Tensor  # (..., N, 3): the shares of the nearby surface's variance
    normal: Tensor  # (..., N, 3)


@dataclass(frozen=True, eq=False)
class Sites:
    """`context` is the (N, D) unit mean of the centred look round each place."""

    look: Look
    geometry: Geometry
    context: Tensor


class Description:
    """`cells` are the places where a marker may land; `at` describes any other places in the same terms."""

    def __init__(self, subject: Subject, encoder: str | None) -> None:
        self.subject, self.view, self.cut = subject, subject.view, cells.cut(subject)
        encoded = appearance.encode(subject, encoder)
        self._key, self._encoder = (subject.digest, encoded["features"][::8, ::8]), encoder
        self._own = {name: as_tensor(values) for name, values in (vars(self.cut) | encoded).items()}
        self.size, self.axes = self.cut.size, self._own["axes"]
        self.screen = as_tensor(self.view.camera.axes if self.view.camera else np.eye(3))
        """Rows: the picture's right, its up, and the way to the viewer."""
        features, weight = self._features(self._own["pixels"]), self._own["cover"].sqrt()
        self._mean_feature = weight @ features / weight.sum()
        self.look = self._as_look(features)

    @cached_property
    def cells(self) -> Sites:
        def measure() -> cache.Arrays:
            geometry = self._geometry(self._own["pixels"], self._own["points"], self.look)
            return {name: values.cpu().numpy() for name, values in vars(geometry).items()}

        stored = cache.cached("dense-geometry", self._key, measure)
        return self._sites(self.look, Geometry(**{name: as_tensor(values) for name, values in stored.items()}))

    def body_at(self, pixels: Tensor) -> Tensor:
        """What the body map says of (N, 2) pixels of the view. With no map for this encoder, it has no columns."""
        return appearance.sample(self._body, self._own["corners"], pixels) if self._body.shape[2] else pixels[:, :0]

    @cached_property
    def body(self) -> Tensor:
        return self.body_at(self._own["pixels"])

    @cached_property
    def _body(self) -> Tensor:
        features, (low, high) = self._own["features"], self._own["corners"]
        if not (found := body_map.for_encoder(picture_weights.fetch(self._encoder).digest, device())):
            return features[..., :0]

        def read() -> cache.Arrays:
            spread = self._own["pixels"][:: -(-len(self.cut.pixels) // body_map.CONTEXT)]
            pixels = torch.cat([spread, low + (high - low) * (grid.centres(features) + 1) / 2])
            told = found[0].read(torch.cat([self._features(spread), features.flatten(0, 1)]), pixels, len(spread))
            return {"grid": told.unflatten(0, features.shape[:2]).cpu().numpy()}

        return as_tensor(cache.cached("dense-body", (self._key, found[1]), read)["grid"])

    @property
    def places(self) -> np.ndarray:
        """The cells' (C, 2) pixels in the stimulus."""
        return self.subject.to_stimulus(self.cut.pixels)

    @property
    def blur(self) -> float:
        """In the stimulus's pixels."""
        return TUNING.blur * self.size * self.subject.scale

    @cached_property
    def placed_cells(self) -> Placement:
        return self.place(self.cells.geometry, self.axes)

    def at(self, markers: Markers) -> Sites:
        """Markers on the stimulus. On a picture, each lies at the depth of its nearest cell."""
        if markers.points is not None:
            pixels, points = as_tensor(self.view.at_points(markers.points).pixels), as_tensor(markers.points)
        else:
            pixels = as_tensor(self.subject.from_stimulus(markers.pixels))
            nearest = torch.cdist(pixels, self._own["pixels"]).argmin(1)
            step = (pixels - self._own["pixels"][nearest]) * pixels.new_tensor([1, -1]) / self._pixels_a_unit
            points = self._own["points"][nearest] + torch.nn.functional.pad(step, (0, 1))
        look = self._as_look(self._features(pixels))
        return self._sites(look, self._geometry(pixels, points, look))

    def _sites(self, look: Look, geometry: Geometry) -> Sites:
        around = shares(nearness(geometry.points, self._own["points"], TUNING.context_scale))
        return Sites(look, geometry, normalize(around @ self.look.centred, dim=1))

    def place(self, of: Geometry, axes: Tensor) -> Placement:
        """`axes` is (3, 3) or (R, 3, 3)."""
        points, cloud = of.points @ axes.mT, self._own["cloud"] @ axes.mT
        low, high = cloud.amin(-2, keepdim=True), cloud.amax(-2, keepdim=True)
        extent = (high - low).clamp(min=TUNING.least_thickness)
        rise = (points[..., 1:2] - cloud[..., None, :, 1]) / TUNING.slice_scale
        middle, width = _moments(shares(rise.square() / -2), cloud[..., :1])
        return Placement(
            points=points,
            box=(points - (low + high) / 2) / extent,
            extent=extent,
            height=(rise / extent[..., 1:2]).sigmoid().mean(-1) - 0.5,
            lateral=((points[..., :1] - middle) / (width + TUNING.slice_scale**2).sqrt())[..., 0] / 3,
            direction=torch.einsum("...ai,nij,...aj->...na", axes, of.scatter, axes),
            normal=of.normal @ axes.mT,
        )

    def pixels_of(self, points: Tensor) -> Tensor:
        """(N, 3) points of a picture's object to (N, 2) pixels of its view."""
        step = (points - self._own["points"][0])[:, :2] * points.new_tensor([1, -1])
        return self._own["pixels"][0] + step * self._pixels_a_unit

    @cached_property
    def _pixels_a_unit(self) -> float:
        return float(np.ptp(self.cut.pixels, axis=0).max() / max(np.ptp(self.cut.points[:, :2], axis=0).max(), 1e-6))

    def _features(self, pixels: Tensor) -> Tensor:
        return appearance.sample(self._own["features"], self._own["corners"], pixels)

    def _as_look(self, features: Tensor) -> Look:
        (raw, side, _), (centred, _, texture) = features.chunk(3, 1), (features - self._mean_feature).chunk(3, 1)
        return Look(*(normalize(each, dim=1) for each in (raw, centred, side, texture)))

    def _geometry(self, pixels: Tensor, points: Tensor, look: Look) -> Geometry:
        own, cloud = self._own, self._own["cloud"]
        nearest, halved = torch.cdist(pixels, own["pixels"]).argmin(1), nearness(points, cloud, 1)
        near, scatter = _covariances(shares(halved / TUNING.direction_scale**2), cloud)
        scatter = scatter + 1e-9 * torch.eye(3, device=points.device)
        alike, apart = look.centred @ self.look.centred.T, nearness(points, own["points"], 1)

        def within(scale: float, tolerance: float) -> Tensor:
            region = shares(alike / tolerance + apart / scale**2 + own["cover"].log())
            centre, spread = _moments(region, own["pixels"] / self.size)
            return (pixels / self.size - centre) / (spread + TUNING.place_softness**2).sqrt()

        return Geometry(
            pixels=pixels,
            points=points,
            eccentricity=shares(halved / TUNING.eccentricity_scale**2) @ own["eccentricity"],
            bulk=exponential(halved / TUNING.bulk_scale**2).mean(1).log(),
            scatter=scatter / scatter.diagonal(dim1=1, dim2=2).sum(1).clamp(min=1e-9)[:, None, None],
            tip=(points - near).norm(dim=1) / TUNING.direction_scale,
            normal=self._normals(own["points"][nearest]),
            thickness=own["thickness"][nearest],
            inset=own["inset"][nearest],
            reach=own["reach"][nearest],
            in_part=within(TUNING.region_scale, TUNING.region_look),
            among_twins=within(TUNING.twin_scale, TUNING.twin_look),
        )

    def _normals(self, points: Tensor) -> Tensor:
        surface = self._own["points"]
        _, scatter = _covariances(shares(nearness(points, surface, TUNING.normal_scale)), surface)
        values, vectors = torch.linalg.eigh(scatter)
        flatness = (values[:, 1] - values[:, 0]) / (values[:, 1] + values[:, 0] + 1e-5)
        to_viewer = as_tensor(self.view.camera.position) - points if self.view.camera else self.screen[2]
        return vectors[:, :, 0] * (flatness * (to_viewer * vectors[:, :, 0]).sum(1).sign())[:, None]


def _moments(weights: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The (..., N, D) means and variances of (..., K, D) values under N rows of weights that sum to 1."""
    mean = weights @ values
    return mean, (weights @ values.square() - mean.square()).clamp(min=0)


def _covariances(weights: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    mean, second = weights @ points, weights @ (points[:, :, None] * points[:, None]).flatten(1)
    return mean, second.view(-1, 3, 3) - mean[:, :, None] * mean[:, None]
