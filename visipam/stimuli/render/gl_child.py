"""The process that owns the GL context. It answers its parent's requests until its standard input closes."""

import ctypes
import os
import pickle
import sys

import numpy as np
import pyrender
from OpenGL.arrays.ctypesparameters import CtypesParameterHandler

from visipam.stimuli.camera import Camera
from visipam.stimuli.render import scene
from visipam.stimuli.render.surface import unit

Groups = list[tuple[dict[str, np.ndarray], np.ndarray | None]]
"""Each group's arrays for `pyrender.Primitive`, and its texture."""


class _Scene(pyrender.Scene):
    @property
    def light_nodes(self) -> list[pyrender.Node]:
        """In a fixed order. pyrender's is a set's, and a sum in another order rounds single pixels otherwise."""
        return sorted(super().light_nodes, key=lambda node: node.light.intensity)


def _pose(back: np.ndarray, right: np.ndarray, position: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(back, right), back, position])
    return pose


def _material(texture: np.ndarray | None) -> pyrender.Material:
    return pyrender.MetallicRoughnessMaterial(
        baseColorFactor=np.ones(4), baseColorTexture=texture, metallicFactor=0.0, roughnessFactor=0.6, doubleSided=True
    )


def _draw(renderer: pyrender.OffscreenRenderer, groups: Groups, camera: Camera) -> np.ndarray:
    stage = _Scene(bg_color=np.zeros(4), ambient_light=np.full(3, scene.AMBIENT))
    stage.add(pyrender.Mesh([pyrender.Primitive(**arrays, material=_material(texture)) for arrays, texture in groups]))
    reach = float(np.linalg.norm(camera.position))
    lens = pyrender.IntrinsicsCamera(
        camera.fx, camera.fy, camera.width / 2, camera.height / 2, znear=max(scene.NEAR, reach - 1), zfar=reach + 1
    )
    stage.add(lens, pose=_pose(camera.axes[2], camera.axes[0], camera.position))
    for light in scene.LIGHTS @ camera.axes:
        pose = _pose(unit(light), unit(np.cross(camera.axes[1], light)), np.zeros(3))
        stage.add(pyrender.DirectionalLight(intensity=np.pi * np.linalg.norm(light)), pose=pose)
    renderer.viewport_width, renderer.viewport_height = camera.width, camera.height
    return renderer.render(stage, pyrender.RenderFlags.RGBA)[0]


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a driver's chatter must not get among the replies
    # The PyOpenGL that pyrender pins knows this type by a name that it lost in Python 3.12, and every texture needs it.
    CtypesParameterHandler().register([type(ctypes.byref(ctypes.c_uint()))])
    renderer = pyrender.OffscreenRenderer(1, 1)
    corners = np.eye(3, dtype=np.float32)
    trial = {"positions": corners, "texcoord_0": corners[:, :2]}, np.zeros((4, 4, 3), np.uint8)
    _draw(renderer, [trial], Camera(width=4, height=4))  # so that "ready" means ready for any shape
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        request = pickle.load(sys.stdin.buffer)
        pickle.dump(_draw(renderer, *request) if request else "ready", replies)
        replies.flush()


if __name__ == "__main__":
    main()
