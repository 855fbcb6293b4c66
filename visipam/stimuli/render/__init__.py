"""A shape as a camera sees it: depth from a NumPy z-buffer, and a picture from pyrender or that z-buffer."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from visipam import cache
from visipam.errors import UserError
from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.render import gl, scene, zbuffer
from visipam.stimuli.render.surface import Surface, surface_of
from visipam.stimuli.shape import Shape

RendererName = Literal["opengl", "plain"]

MAX_SIDE = 4096
_GL_FACES = 300_000
"""Past this, most faces are smaller than a pixel, and the z-buffer takes less time and memory than pyrender."""


def depth(shape: Shape, camera: Camera) -> np.ndarray:
    """(height, width) float32 `Camera.depth` at each pixel's centre, infinite off the shape. It never uses GL."""

    def compute() -> cache.Arrays:
        return {"depth": zbuffer.nearest(_surface(shape, camera), camera)[0]}

    return cache.cached("depth", (shape.digest, camera), compute)["depth"]


def picture(shape: Shape, camera: Camera, renderer: RendererName | None = None) -> Picture:
    """The shape in its own colours on a grey ground, under lights that are fixed to the camera."""
    key = (shape.digest, camera)
    if renderer != "plain" and (stored := cache.load("picture", cache.digest(key))):
        return Picture(stored["pixels"])
    surface = _surface(shape, camera)
    layer = gl.draw(surface, camera) if renderer != "plain" and len(surface.faces) <= _GL_FACES else None
    if layer is None and renderer == "opengl":
        raise UserError("OpenGL failed while drawing. Try again: the pictures drawn so far are kept.")
    if layer is None:
        plain = cache.cached("plain-picture", key, lambda: {"pixels": scene.on_ground(zbuffer.draw(surface, camera))})
        return Picture(plain["pixels"])
    pixels = scene.on_ground(layer)
    cache.store("picture", cache.digest(key), {"pixels": pixels})
    return Picture(pixels)


def one_renderer(shapes: Iterable[Shape]) -> RendererName:
    """The best renderer that can draw all of the shapes on this machine."""
    light = all(len(surface_of(shape).faces) <= _GL_FACES for shape in shapes)
    return "opengl" if light and has_gl() else "plain"


def has_gl() -> bool:
    """Whether OpenGL draws here. The first call starts the renderer."""
    return gl.renderer.works()


def gl_advice() -> str | None:
    """How to install GL, if this process has tried to draw with it and failed."""
    return gl.advice() if gl.renderer.missing else None


def _surface(shape: Shape, camera: Camera) -> Surface:
    if max(camera.width, camera.height) > MAX_SIDE:
        raise UserError(f"A render may be at most {MAX_SIDE} pixels each way.")
    surface = surface_of(shape)
    if camera.depth(surface.vertices).min() <= scene.NEAR:
        raise UserError("The camera is inside the object, whose radius is 0.5. Give it a greater distance.")
    return surface
