"""The process that reads an FBX file from its standard input, and answers with plain arrays."""

import os
import pickle
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import ufbx

from visipam.stimuli.files.limits import MAX_FACES

_held: list[Any] = []


def _elements(listed: Any) -> list[Any]:
    """The binding hands out an element a second time without counting the reference, so none may ever be dropped."""
    _held.extend(elements := list(listed))
    return elements


def _at_corners(attribute: Any) -> np.ndarray:
    return np.array(list(attribute.values), float)[np.array(list(attribute.indices))]


def _parts(node: Any) -> Iterator[dict[str, Any]]:
    """For each of a node's materials, its triangles' corners in world coordinates, and their colours."""
    mesh = node.mesh
    vertices = _at_corners(mesh.skinned_position)
    if mesh.skinned_is_local:
        matrix = np.array(node.geometry_to_world)
        vertices = vertices @ matrix[:3] + matrix[3]
    starts, sizes = np.array(list(mesh.faces)).T
    counts = (sizes - 2).clip(0)
    owner = np.arange(len(counts)).repeat(counts)
    step = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    fans = starts[owner, None] + np.column_stack([0 * step, step + 1, step + 2])
    slots = np.array(list(mesh.face_material) or [0] * len(counts))[owner]
    uv = _at_corners(mesh.vertex_uv) if mesh.vertex_uv.exists else None
    painted = _at_corners(mesh.vertex_color)[:, :3] if mesh.vertex_color.exists else np.ones(1)
    materials = _elements(node.materials)
    for slot in np.unique(slots).tolist():
        corners = fans[slots == slot].ravel()
        part: dict[str, Any] = {"vertices": vertices[corners]}
        if np.ptp(painted):  # exporters often add a layer that is all white, or all black
            part["painted"] = painted[corners]
        if slot < len(materials):
            base = materials[slot].pbr.base_color
            if base.has_value:
                part["color"] = np.array(base.value_vec4)
            if uv is not None and base.texture and len(base.texture.file_textures):
                file = _elements(base.texture.file_textures)[0]
                part["texture"] = (bytes(file.content), file.relative_filename, file.filename)
                matrix = np.array(file.uv_to_texture)[:, :2]
                part["uv"] = uv[corners] @ matrix[:2] + matrix[3]
        yield part


def _meshes(node: Any) -> list[Any]:
    """The nodes with a mesh, from this one down. Of several levels of detail, only the finest is among them.

    Levels are the children of a LOD group, or siblings named as game engines expect: chair_LOD0, chair_LOD1.
    """
    levels: dict[object, list[list[Any]]] = {}
    for index, child in enumerate(_elements(node.children)):
        named = re.fullmatch(r"(.*)LOD_?\d+", child.name, re.IGNORECASE)
        same = "" if node.attrib_type == ufbx.ElementType.LOD_GROUP else named[1] if named else index
        levels.setdefault(same, []).append(_meshes(child))
    finest = [max(each, key=lambda nodes: sum(one.mesh.num_triangles for one in nodes)) for each in levels.values()]
    return [node] * bool(node.mesh and node.mesh.num_triangles) + [one for nodes in finest for one in nodes]


def main() -> None:
    scene = ufbx.load_memory(
        sys.stdin.buffer.read(),
        file_format=ufbx.FileFormat.FBX,
        evaluate_skinning=True,
        ignore_animation=True,
        load_external_files=False,
    )
    nodes = _meshes(_elements([scene.root_node])[0])
    nodes = [node for node in nodes if node.visible] or nodes
    count = sum(node.mesh.num_triangles for node in nodes)
    parts = [part for node in nodes for part in _parts(node)] if count <= MAX_FACES else []
    axes = scene.settings.axes
    pickle.dump((count, (int(axes.up), int(axes.front)), parts), sys.stdout.buffer)
    sys.stdout.buffer.flush()
    os._exit(0)  # without freeing the elements


if __name__ == "__main__":
    main()
