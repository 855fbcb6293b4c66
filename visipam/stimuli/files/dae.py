"""Collada files, which pycollada reads. A rigged mesh is posed by its joints, without animation."""

import functools
import io
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from visipam.stimuli.files import limits
from visipam.stimuli.files.companions import Companions
from visipam.stimuli.files.pieces import Piece, as_bytes, joined, open_texture, placed
from visipam.stimuli.orientation import axes_from
from visipam.stimuli.shape import Shape

_UNUSED = ("library_animations", "library_animation_clips", "library_lights", "library_cameras")
_NUMBERS = ("float_array", "float", "color", "matrix", "translate", "rotate", "scale")


def read(data: bytes, companions: Companions) -> Shape:
    import collada

    # pycollada may parse with lxml, whose older versions read the files that a document's entities name.
    root = ElementTree.fromstring(data)
    root[:] = [child for child in root if not child.tag.endswith(_UNUSED)]
    for element in root.iter():
        if element.text and element.tag.endswith(_NUMBERS):  # 3ds Max writes the decimal mark of its user's language
            element.text = element.text.replace(",", ".")
    document = collada.Collada(io.BytesIO(ElementTree.tostring(root)), ignore=[collada.DaeError])
    if len(document.geometries) < len(root.findall(".//{*}geometry/{*}mesh")):
        raise document.errors[0]
    texture = functools.cache(lambda path: open_texture(companions.find(path or "")))
    scene = document.scene or document.scenes[0]
    shape = joined(_piece(*part, texture) for part in _triangle_sets(scene.nodes))
    return shape.oriented(*axes_from((document.assetInfo.upaxis or "Y_UP").strip()[0], None))


def _walk(nodes: list[Any]) -> Iterator[tuple[Any, np.ndarray]]:
    """These nodes and all that is below them, each with its world transform."""
    from collada import scene

    waiting, seen = [(node, np.eye(4)) for node in reversed(nodes)], 0
    while waiting:
        (node, matrix), seen = waiting.pop(), seen + 1
        limits.check_nodes(seen)
        if isinstance(node, scene.Node):
            matrix = matrix @ node.matrix
            waiting += [(child, matrix) for child in reversed(node.children)]
        yield node, matrix


def _triangle_sets(nodes: list[Any]) -> Iterator[tuple[Any, Any, np.ndarray]]:
    """Each with its material, or None, and its geometry's vertices in world coordinates."""
    from collada import controller, polylist, scene, triangleset

    everything = list(_walk(nodes))
    world = {node: matrix for node, matrix in everything if isinstance(node, scene.Node)}
    for node, matrix in everything:
        if isinstance(node, scene.GeometryNode | scene.ControllerNode):
            source = node.geometry if isinstance(node, scene.GeometryNode) else node.controller
            skin = source if isinstance(source, controller.Skin) else None
            source = source.source_geometry if isinstance(source, controller.Morph) else source
            materials, places = {binding.symbol: binding.target for binding in node.materials}, None
            for primitive in (source if skin is None else skin.geometry).primitives:
                triangles = primitive.triangleset() if isinstance(primitive, polylist.Polylist) else primitive
                if isinstance(triangles, triangleset.TriangleSet) and len(triangles):
                    if places is None:  # a geometry's primitives share their vertices
                        own = triangles.vertex
                        places = placed(own, matrix) if skin is None else _skinned(own, skin, _joints(node, world))
                    yield triangles, materials.get(primitive.material), places


def _joints(instance: Any, world: dict[Any, np.ndarray]) -> dict[str, np.ndarray]:
    """World transforms by the nodes' names, ids and sids. Two rigs may share sids, so a skin's own skeleton wins."""
    roots = {(each.text or "").strip().removeprefix("#") for each in instance.xmlnode.findall("{*}skeleton")}
    own = [node for node, _ in _walk([node for node in world if node.id in roots]) if node in world]
    return {
        node.xmlnode.get(attribute): world[node]
        for nodes in (world, own)
        for attribute in ("name", "id", "sid")
        for node in nodes
    }


def _skinned(vertices: np.ndarray, skin: Any, joints: dict[str, np.ndarray]) -> np.ndarray:
    """Σ weight · joint's world transform · its inverse bind matrix · bind shape matrix · vertex, over its joints.

    Joint −1, and one that the scene lacks, stand for the bind pose.
    """
    bound = placed(vertices, skin.bind_shape_matrix)
    names = skin.weight_joints.data.ravel()
    moves = [joints[name] @ skin.joint_matrices[name] if name in joints else np.eye(4) for name in names]
    matrices = np.array([*moves, np.eye(4)])[np.concatenate(skin.joint_index).astype(int)]
    weights = skin.weights.data.ravel()[np.concatenate(skin.weight_index).astype(int)]
    owner = np.arange(len(skin.vcounts)).repeat(skin.vcounts)
    moved = np.einsum("nij,nj->ni", matrices[:, :3, :3], bound[owner]) + matrices[:, :3, 3]
    sums, total = np.zeros_like(bound), np.bincount(owner, weights, len(bound))[:, None]
    np.add.at(sums, owner, weights[:, None] * moved)
    return np.where(total > 0, sums / total.clip(1e-12), bound)


def _piece(triangles: Any, material: Any, places: np.ndarray, texture: Callable[[str], Image.Image | None]) -> Piece:
    vertices = places[triangles.vertex_index.ravel()]
    faces = np.arange(len(vertices)).reshape(-1, 3)
    diffuse = material and material.effect.diffuse
    if hasattr(diffuse, "sampler") and triangles.texcoordset and (image := texture(diffuse.sampler.surface.image.path)):
        uv = triangles.texcoordset[0][triangles.texcoord_indexset[0].ravel(), :2]
        return Piece(vertices, faces, np.full(3, 255, np.uint8), uv, image)
    if painted := triangles.sources.get("COLOR"):
        offset, *_, source = painted[0]
        return Piece(vertices, faces, as_bytes(source.data[triangles.index[..., offset].ravel()], linear=False))
    return Piece(vertices, faces, as_bytes(np.array(diffuse), linear=True) if isinstance(diffuse, tuple) else None)
