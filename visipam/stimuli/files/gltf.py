"""A glTF 2.0 scene as a viewer first shows it: every mesh in its place, skinned and morphed, but not animated."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from visipam.errors import UserError
from visipam.stimuli.files.companions import Companions
from visipam.stimuli.files.gltf_data import GltfData, Tree
from visipam.stimuli.files.pieces import Piece, as_bytes, joined, open_texture, placed
from visipam.stimuli.shape import Shape

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_UNDERSTOOD = re.compile(
    r".*(material|texture|light|technique|animation|xmp|interactivity|visibility).*"
    r"|KHR_(draco_mesh_compression|mesh_quantization)|(EXT|KHR)_meshopt_compression|EXT_mesh_gpu_instancing|CESIUM_RTC"
)
"""The extensions that are read, or that leave the geometry as it is."""


def read(data: bytes, companions: Companions) -> Shape:
    file = GltfData(data, companions)
    for extension in file.tree.get("extensionsRequired", []):
        if not _UNDERSTOOD.fullmatch(extension):
            raise UserError(f"It needs the extension {extension[:40]}, which is not read. Export it again without.")
    return joined(_Scene(file).pieces())


class _Scene:
    def __init__(self, file: GltfData) -> None:
        self._file, self._tree = file, file.tree
        self._images: dict[int, Image.Image | None] = {}
        self._nodes: list[Tree] = self._tree.get("nodes", [])
        children = {child for node in self._nodes for child in node.get("children", [])}
        roots = [index for index in range(len(self._nodes)) if index not in children]
        self._world = self._walk(roots)
        scenes = self._tree.get("scenes")
        hidden = self._walk([index for index, node in enumerate(self._nodes) if _is_hidden(node)])
        listed = self._walk(scenes[self._tree.get("scene", 0)].get("nodes", [])) if scenes else self._world
        self._shown = {index: matrix for index, matrix in listed.items() if index not in hidden}

    def _walk(self, roots: list[int]) -> dict[int, np.ndarray]:
        """The world transform of each node from the roots down."""
        world: dict[int, np.ndarray] = {}
        waiting = [(root, np.eye(4)) for root in reversed(roots)]
        while waiting:
            index, parent = waiting.pop()
            if index not in world:
                world[index] = parent @ _transform(self._nodes[index])
                waiting += [(child, world[index]) for child in reversed(self._nodes[index].get("children", []))]
        return world

    def pieces(self) -> Iterator[Piece]:
        made: dict[tuple, list[Piece]] = {}
        for index, matrix in self._shown.items():
            node = self._nodes[index]
            if "mesh" not in node:
                continue
            key = (node["mesh"], node.get("skin"), *node.get("weights", ()))
            if key not in made:
                primitives = self._tree["meshes"][node["mesh"]]["primitives"]
                made[key] = [piece for primitive in primitives if (piece := self._piece(primitive, node))]
            for instance in self._instances(node):
                place = np.eye(4) if "skin" in node else matrix @ instance  # joints place a skin
                yield from (replace(piece, vertices=placed(piece.vertices, place)) for piece in made[key])

    def _instances(self, node: Tree) -> Iterator[np.ndarray]:
        attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
        arrays = {name.lower(): self._file.array(index) for name, index in attributes.items()}
        for values in zip(*arrays.values(), strict=True) if arrays else [()]:
            yield _transform(dict(zip(arrays, values, strict=True)))

    def _piece(self, primitive: Tree, node: Tree) -> Piece | None:
        """None for lines, and for a primitive with no positions, which glTF says to skip."""
        mode, attributes = primitive.get("mode", _TRIANGLES), primitive.get("attributes", {})
        if "POSITION" not in attributes or mode not in (_POINTS, _TRIANGLES, _STRIP, _FAN):
            return None
        factor, texture = self._material(primitive)
        change = texture.get("extensions", {}).get("KHR_texture_transform", {})
        texcoord = f"TEXCOORD_{change.get('texCoord', texture.get('texCoord', 0))}"
        rig = [name for name in attributes if "skin" in node and name.startswith(("JOINTS_", "WEIGHTS_"))]
        found, indices = self._file.primitive(primitive, ["POSITION", "COLOR_0", texcoord, *rig])
        vertices = found["POSITION"].astype(float)
        weights = node.get("weights", self._tree["meshes"][node["mesh"]].get("weights", []))
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and "POSITION" in target:
                vertices += weight * self._file.array(target["POSITION"])
        if rig:
            vertices = self._skinned(vertices, found, self._tree["skins"][node["skin"]])
        faces = None if mode == _POINTS else _triangles(np.arange(len(vertices)) if indices is None else indices, mode)
        if faces is not None and not len(faces):
            return None
        image = self._image(texture["index"]) if texture and texcoord in found else None
        color = factor * found["COLOR_0"][:, :3] if "COLOR_0" in found else factor
        if image is None:
            return Piece(vertices, faces, None if (color == 1).all() else as_bytes(color, linear=True))
        return Piece(vertices, faces, as_bytes(color, linear=True), _uv(found[texcoord], change), image)

    def _material(self, primitive: Tree) -> tuple[np.ndarray, Tree]:
        """Its colour in linear light, and its texture's reference, under either of glTF's two material models."""
        material = self._tree["materials"][primitive["material"]] if "material" in primitive else {}
        glossy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
        model, name = (glossy, "diffuse") if glossy else (material.get("pbrMetallicRoughness", {}), "baseColor")
        return np.array(model.get(f"{name}Factor", (1, 1, 1))[:3], float), model.get(f"{name}Texture", {})

    def _image(self, index: int) -> Image.Image | None:
        """An extension may offer a texture in another format, such as WebP."""
        texture = self._tree["textures"][index]
        for source in [one["source"] for one in (texture, *texture.get("extensions", {}).values()) if "source" in one]:
            if source not in self._images:
                image = self._tree["images"][source]
                data = self._file.resource(image["uri"]) if "uri" in image else self._file.view(image["bufferView"])
                self._images[source] = open_texture(data)
            if self._images[source]:
                return self._images[source]
        return None

    def _skinned(self, vertices: np.ndarray, found: dict[str, np.ndarray], skin: Tree) -> np.ndarray:
        """Σ weight · joint's world transform · its inverse bind matrix · vertex, over each vertex's joints."""
        matrices = np.array([self._world[joint] for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            inverses = self._file.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
            matrices = matrices @ inverses[: len(matrices)]
        sets = [name.removeprefix("JOINTS") for name in found if name.startswith("JOINTS_")]
        joints, weights = (np.hstack([found[what + one] for one in sets]) for what in ("JOINTS", "WEIGHTS"))
        weights = weights / weights.sum(1, keepdims=True).clip(1e-12)
        points = np.column_stack([vertices, np.ones(len(vertices))])
        moved = np.zeros_like(vertices)
        for joint, weight in zip(np.where(weights > 0, joints, 0).astype(int).T, weights.T, strict=True):
            moved += weight[:, None] * np.einsum("vij,vj->vi", matrices[joint, :3], points)
        return np.where(weights.any(1, keepdims=True), moved, placed(vertices, matrices[0]))


def _is_hidden(node: Tree) -> bool:
    """All that is below it is hidden too."""
    return node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible") is False


def _transform(node: Tree) -> np.ndarray:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    matrix = np.diag([*node.get("scale", (1, 1, 1)), 1.0])
    if "rotation" in node and np.any(node["rotation"]):
        from scipy.spatial.transform import Rotation

        matrix[:3, :3] = Rotation.from_quat(np.array(node["rotation"], float)).as_matrix() @ matrix[:3, :3]
    matrix[:3, 3] = node.get("translation", (0, 0, 0))
    return matrix


def _triangles(indices: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    n = np.arange(len(indices) - 2)
    return indices[np.stack([n, n + 1 + n % 2, n + 2 - n % 2] if mode == _STRIP else [n + 1, n + 2, 0 * n], 1)]


def _uv(texcoords: np.ndarray, change: Tree) -> np.ndarray:
    """Scaled, turned and moved as KHR_texture_transform says, and then measured from the bottom."""
    cos, sin = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
    uv = texcoords * np.array(change.get("scale", (1, 1)), float) @ np.array([[cos, -sin], [sin, cos]])
    return (uv + change.get("offset", (0, 0))) * (1, -1) + (0, 1)
