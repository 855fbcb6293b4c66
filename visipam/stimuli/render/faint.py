"""What was set aside from a shape, as a faint wash over its picture."""

import numpy as np

from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.render import scene, zbuffer
from visipam.stimuli.render.surface import Surface
from visipam.stimuli.shape import Aside, Shape

_INK = np.array([70, 110, 170])
_OPACITY = 0.2
_DOT_PX = 5
"""The least width at which anything is drawn, so that a speck or a cloud's point shows."""


def with_aside(picture: Picture, depth: np.ndarray, shape: Shape, aside: Aside, camera: Camera) -> Picture:
    """`depth` is the shape's own, which hides what lies behind it."""
    from scipy import ndimage
    from trimesh import intersections

    vertices = shape.to_canonical(aside.vertices)
    dots = vertices[camera.depth(vertices) > scene.NEAR]
    pixels = camera.project(dots)
    inside = picture.contains(pixels + 1) & picture.contains(pixels)
    nearest = np.full(depth.shape, np.inf)
    np.minimum.at(nearest, tuple(pixels[inside].astype(int).T[::-1]), camera.depth(dots[inside]))
    nearest = ndimage.minimum_filter(nearest, _DOT_PX)
    if aside.faces is not None:  # a floor may run on behind the camera
        ahead = -camera.axes[2]
        vertices, faces, _ = intersections.slice_faces_plane(
            vertices, aside.faces, ahead, camera.position + scene.NEAR * ahead
        )
        if len(faces):
            nearest = np.minimum(nearest, zbuffer.nearest(Surface(vertices, faces), camera)[0])
    wash = _OPACITY * (nearest < depth)[..., None]
    return Picture(np.rint(picture.pixels * (1 - wash) + _INK * wash).astype(np.uint8))
