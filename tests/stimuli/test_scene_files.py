"""glTF, Collada and FBX, on files that the tests write."""

import base64
import io
import json

import DracoPy
import meshopt
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image

from visipam import UserError, load
from visipam.stimuli.files import read

BOX = trimesh.creation.box(bounds=[(0, 0, 0), (1, 2, 3)])
VERTICES, FACES = BOX.vertices.astype("f4"), BOX.faces.astype("u2")
TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


def png(colour):
    Image.new("RGB", (4, 4), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def assert_is_box(shape, scale=1, offset=0):
    assert_allclose([shape.vertices.min(0), shape.vertices.max(0)], BOX.bounds * scale + offset, atol=2e-3)
    assert trimesh.Trimesh(shape.vertices, shape.faces).volume == pytest.approx(6 * scale**3, rel=0.01)


class Gltf(dict):
    """A tree with one node and one primitive, which is the box until a test changes it."""

    def __init__(self):
        super().__init__(asset={"version": "2.0"}, buffers=[], bufferViews=[], accessors=[], scenes=[{"nodes": [0]}])
        self.attributes = {"POSITION": self.accessor(VERTICES)}
        self.primitive = {"attributes": self.attributes, "indices": self.accessor(FACES.reshape(-1, 1))}
        self.node = {"mesh": 0}
        self.update(meshes=[{"primitives": [self.primitive]}], nodes=[self.node])

    def view(self, data, **more):
        self["buffers"].append({"uri": f"data:application/octet-stream;base64,{encoded(data)}"})
        self["bufferViews"].append({"buffer": len(self["buffers"]) - 1, "byteLength": len(data), **more})
        return len(self["bufferViews"]) - 1

    def accessor(self, array, **more):
        kind = {1: "SCALAR", 16: "MAT4"}.get(array.shape[1], f"VEC{array.shape[1]}")
        fields = {"componentType": TYPES[array.dtype.name], "count": len(array), "type": kind}
        self["accessors"].append(fields | {"bufferView": self.view(array.tobytes())} | more)
        return len(self["accessors"]) - 1

    def read(self):
        return read({"a.gltf": json.dumps(self).encode()}, keep_all=True)


def test_quantised_and_interleaved_positions():
    file = Gltf()
    padded = np.column_stack([VERTICES / 4 * 32767, np.zeros(8)]).astype("i2")
    view = file.view(padded.tobytes(), byteStride=8)
    file.attributes["POSITION"] = file.accessor(padded[:, :3], bufferView=view, normalized=True)
    file.node.update(scale=[4, 4, 4], translation=[1, 1, 1])
    file["extensionsRequired"] = ["KHR_mesh_quantization"]
    assert_is_box(file.read(), offset=1)


def test_sparse_positions():
    file = Gltf()
    indices = {"bufferView": file.view(np.arange(1, 8, dtype="u1").tobytes()), "componentType": 5121}
    sparse = {"count": 7, "indices": indices, "values": {"bufferView": file.view(VERTICES[1:].tobytes())}}
    file["accessors"][0] = {"componentType": 5126, "count": 8, "type": "VEC3", "sparse": sparse}
    assert_is_box(file.read())


def test_draco():
    file = Gltf()
    packed = DracoPy.encode(VERTICES, FACES.astype("u4"))
    attributes = {"POSITION": DracoPy.decode(packed).attributes[0]["unique_id"]}
    file.primitive["extensions"] = {
        "KHR_draco_mesh_compression": {"bufferView": file.view(packed), "attributes": attributes}
    }
    file["extensionsRequired"] = list(file.primitive["extensions"])
    for accessor in file["accessors"]:
        del accessor["bufferView"]
    assert_is_box(file.read())


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt(extension):
    file = Gltf()
    for index, (array, mode, stride) in enumerate([(VERTICES, "ATTRIBUTES", 12), (FACES.ravel(), "TRIANGLES", 2)]):
        packed = file["bufferViews"][file.view(meshopt.encode_gltf_buffer(array, mode))]
        file["bufferViews"][index]["extensions"] = {
            extension: packed | {"count": len(array), "byteStride": stride, "mode": mode}
        }
        file["buffers"][index] = {"byteLength": array.nbytes}
    file["extensionsRequired"] = [extension]
    assert_is_box(file.read())


def test_lines_and_a_primitive_with_no_positions_are_skipped():
    file = Gltf()
    lines = {"attributes": {"POSITION": file.accessor(VERTICES * 9)}, "mode": 1}
    file["meshes"][0]["primitives"][:0] = [{"attributes": {"NORMAL": 0}}, lines]
    assert_is_box(file.read())


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans(mode, order):
    file = Gltf()
    square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], "f4")[order]
    file["meshes"][0]["primitives"] = [{"attributes": {"POSITION": file.accessor(square)}, "mode": mode}]
    shape = file.read()
    mesh = trimesh.Trimesh(shape.vertices, shape.faces)
    assert_allclose(mesh.face_normals, [(0, 0, 1)] * 2)
    assert_allclose(mesh.centroid, (0.5, 0.5, 0))


def test_a_skin_is_placed_by_its_joints_after_its_morph():
    file = Gltf()
    file.primitive["targets"] = [{"POSITION": file.accessor(VERTICES * 2)}]
    file.attributes["JOINTS_0"] = file.accessor(np.tile(np.array([0, 1, 0, 0], "u1"), (8, 1)))
    file.attributes["WEIGHTS_0"] = file.accessor(np.tile(np.array([0.5, 0.5, 0, 0], "f4"), (8, 1)))
    file.node.update(skin=0, translation=[99, 0, 0], weights=[0.5])
    file["nodes"] += [{"translation": [3, 3, 3], "children": [2]}, {"translation": [2, 2, 2]}]
    inverse = trimesh.transformations.translation_matrix((-1, -1, -1)).T.ravel().astype("f4")
    file["skins"] = [{"joints": [1, 2], "inverseBindMatrices": file.accessor(np.stack([inverse] * 2))}]
    assert_is_box(file.read(), scale=2, offset=3)


def test_instances_are_all_there():
    file = Gltf()
    moves = file.accessor(np.array([(0, 0, 0), (5, 0, 0)], "f4"))
    file.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": moves}}}
    shape = file.read()
    assert (len(shape.faces), shape.vertices[:, 0].max()) == (24, 6)


def test_a_specular_glossiness_texture_with_a_transform():
    file = Gltf()
    file.attributes["TEXCOORD_1"] = file.accessor(np.tile(np.array([0.25, 0], "f4"), (8, 1)))
    change = {"texCoord": 1, "scale": [2, 1], "rotation": np.pi / 2, "offset": [0.1, 0.8]}
    diffuse = {
        "diffuseFactor": [1, 0, 1, 1],
        "diffuseTexture": {"index": 0, "extensions": {"KHR_texture_transform": change}},
    }
    file.primitive["material"] = 0
    file["materials"] = [{"extensions": {"KHR_materials_pbrSpecularGlossiness": diffuse}}]
    file.update(textures=[{"source": 0}], images=[{"bufferView": file.view(png("red"))}])
    shape = file.read()
    assert (shape.textures[0].pixels[0, 0].tolist(), shape.colors[0].tolist()) == ([255, 0, 0], [255, 0, 255])
    assert_allclose(shape.uv[0], (0.1, 1 - 0.3))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"asset": {"version": "1.0"}}, "glTF 1.0"),
        ({"extensionsRequired": ["ACME_geometry"]}, "extension ACME_geometry"),
        ({"accessors": [{"componentType": 5126, "count": 10**10, "type": "VEC3"}] * 2}, "limit"),
    ],
)
def test_a_gltf_that_cannot_be_read_says_why(change, cause):
    file = Gltf()
    file.update(change)
    with pytest.raises(UserError, match=cause):
        file.read()


def numbers(array, separator=" "):
    return separator.join(map(str, np.ravel(array).tolist()))


def collada(texture="skin.png", up="Y_UP", instance='instance_geometry url="#box"'):
    def source(name, array, names):
        parameters = "".join(f'<param name="{one}" type="float"/>' for one in names)
        return f"""<source id="{name}"><float_array id="{name}s" count="{array.size}">{numbers(array)}</float_array>
        <technique_common><accessor source="#{name}s" count="{len(array)}" stride="{len(names)}">{parameters}</accessor>
        </technique_common></source>"""

    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset><up_axis>{up}</up_axis></asset>
    <library_images><image id="image"><init_from>{texture}</init_from></image></library_images>
    <library_effects><effect id="effect"><profile_COMMON>
      <newparam sid="surface"><surface type="2D"><init_from>image</init_from></surface></newparam>
      <newparam sid="sampler"><sampler2D><source>surface</source></sampler2D></newparam>
      <technique sid="t"><lambert><diffuse><texture texture="sampler" texcoord="uv"/></diffuse></lambert></technique>
    </profile_COMMON></effect></library_effects>
    <library_materials><material id="paint"><instance_effect url="#effect"/></material></library_materials>
    <library_geometries><geometry id="box"><mesh>
      {source("place", VERTICES, "XYZ")}{source("uv", VERTICES[:, :2], "ST")}
      <vertices id="corners"><input semantic="POSITION" source="#place"/></vertices>
      <triangles count="12" material="paint"><input semantic="VERTEX" source="#corners" offset="0"/>
        <input semantic="TEXCOORD" source="#uv" offset="0" set="0"/><p>{numbers(FACES)}</p></triangles>
    </mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="scene"><node><scale>2 2 2</scale><node><translate>0,5 0,5 0,5</translate>
      <{instance}><bind_material><technique_common><instance_material symbol="paint" target="#paint"/>
      </technique_common></bind_material></{instance.split()[0]}></node></node></visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#scene"/></scene></COLLADA>""".encode()


def fbx(texture="skin.png", up="Y_UP", content=b""):
    polygons = np.column_stack([BOX.faces[:, :2], -1 - BOX.faces[:, 2]])
    axes = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1} if up == "Z_UP" else {"UpAxis": 1, "FrontAxis": 2}
    settings = "\n".join(f'P: "{name}", "int", "Integer", "",{value}' for name, value in axes.items())
    return f"""; FBX 7.4.0 project file
    FBXHeaderExtension: {{ FBXVersion: 7400 }}
    GlobalSettings: {{ Properties70: {{ {settings} }} }}
    Objects: {{
      Geometry: 1, "Geometry::box", "Mesh" {{
        Vertices: *24 {{ a: {numbers(VERTICES, ",")} }}
        PolygonVertexIndex: *36 {{ a: {numbers(polygons, ",")} }}
        LayerElementUV: 0 {{
          MappingInformationType: "ByVertice"
          ReferenceInformationType: "Direct"
          UV: *16 {{ a: {numbers(VERTICES[:, :2], ",")} }}
        }}
      }}
      Model: 2, "Model::box", "Mesh" {{ Properties70: {{ P: "Lcl Translation", "Lcl Translation", "", "A",0.5,0.5,0.5
      }} }}
      Model: 3, "Model::parent", "Null" {{ Properties70: {{ P: "Lcl Scaling", "Lcl Scaling", "", "A",2,2,2 }} }}
      Model: 7, "Model::hidden", "Mesh" {{ Properties70: {{ P: "Visibility", "Visibility", "", "A",0 }} }}
      Material: 4, "Material::paint", "" {{ ShadingModel: "lambert" }}
      Texture: 5, "Texture::skin", "" {{ RelativeFilename: "{texture}" }}
      Video: 6, "Video::skin", "Clip" {{ Content: , "{encoded(content)}" }}
    }}
    Connections: {{
      C: "OO",3,0
      C: "OO",2,3
      C: "OO",1,2
      C: "OO",7,0
      C: "OO",1,7
      C: "OO",4,2
      C: "OP",5,4, "DiffuseColor"
      C: "OO",6,5
    }}
    """.encode()


WRITERS = {"a.dae": collada, "a.fbx": fbx}


@pytest.mark.parametrize("name", WRITERS)
def test_a_scene_comes_in_place_with_its_texture_and_its_up(name, tmp_path):
    (tmp_path / name).write_bytes(WRITERS[name](r"C:\art\skin.png", "Z_UP"))
    (tmp_path / "skin.png").write_bytes(png("red"))
    shape = load(tmp_path / name)
    assert_is_box(shape, scale=2, offset=1)
    assert_allclose(shape.uv, (shape.vertices[:, :2] - 1) / 2)
    assert shape.textures[0].pixels[0, 0].tolist() == [255, 0, 0]
    assert (shape.up, shape.front) == ("+z", "-y")
    assert load(tmp_path / name, front="+x").up == "+z"


def test_a_hidden_gltf_node_hides_all_below_it():
    file = Gltf()
    hidden = {"children": [2], "extensions": {"KHR_node_visibility": {"visible": False}}}
    file["scenes"], more = [{"nodes": [0, 1]}], [hidden, {"mesh": 0, "scale": [3, 3, 3]}]
    tree = file | {"nodes": [file.node, *more], "meshes": [{"primitives": [file.primitive]}]}
    assert_is_box(read({"a.gltf": json.dumps(tree).encode()}))


@pytest.mark.parametrize("grouped", [True, False])
def test_only_the_finest_level_of_detail_of_an_fbx_is_read(grouped):
    coarse = f"""Geometry: 8, "Geometry::coarse", "Mesh" {{
        Vertices: *9 {{ a: 0,0,0,2,0,0,0,3,2 }}
        PolygonVertexIndex: *3 {{ a: 0,1,-3 }}
      }}
      Model: 9, "Model::{"coarse" if grouped else "one_LOD1"}", "Mesh" {{ }}
      NodeAttribute: 10, "NodeAttribute::levels", "{"LodGroup" if grouped else "Null"}" {{ }}
      Material: 4"""
    text = (
        fbx()
        .decode()
        .replace("Material: 4", coarse)
        .replace("Model::box", "Model::box" if grouped else "Model::one_LOD0")
    )
    text = text.replace('C: "OO",2,3', 'C: "OO",9,3\nC: "OO",8,9\nC: "OO",10,3\nC: "OO",2,3')
    assert len(read({"a.fbx": text.encode()}, keep_all=True).faces) == 12


def test_a_collada_skin_follows_its_joints():
    """The top of the box hangs half on a joint that is 4 higher than where it was bound."""
    bound = np.array([np.eye(4), np.eye(4)])
    bound[1, 2, 3] = -1
    pairs = [[0, 0] if z == 0 else [0, 1, 1, 1] for z in VERTICES[:, 2]]

    def source(name, kind, values, parameter, stride=1):
        return f"""<source id="{name}"><{kind}_array id="{name}s" count="{len(values.split())}">{values}</{kind}_array>
        <technique_common><accessor source="#{name}s" count="2" stride="{stride}"><param {parameter}/></accessor>
        </technique_common></source>"""

    skin = f"""<library_controllers><controller id="rig"><skin source="#box">
      <bind_shape_matrix>{numbers(np.diag([2, 1, 1, 1]))}</bind_shape_matrix>
      {source("joint", "Name", "hip neck", 'name="JOINT" type="name"')}
      {source("bound", "float", numbers(bound), 'name="TRANSFORM" type="float4x4"', 16)}
      {source("weight", "float", "1 0.5", 'name="WEIGHT" type="float"')}
      <joints><input semantic="JOINT" source="#joint"/><input semantic="INV_BIND_MATRIX" source="#bound"/></joints>
      <vertex_weights count="8"><input semantic="JOINT" source="#joint" offset="0"/>
        <input semantic="WEIGHT" source="#weight" offset="1"/>
        <vcount>{numbers([len(one) // 2 for one in pairs])}</vcount>
        <v>{numbers(np.concatenate(pairs))}</v></vertex_weights>
    </skin></controller></library_controllers><library_visual_scenes>"""
    rigs = "".join(
        f'<node id="{name}" sid="hip"><node sid="neck"><translate>0 0 {height}</translate></node></node>'
        for name, height in (("own", 5), ("other", 50))
    )
    text = collada(instance='instance_controller url="#rig"').decode().replace("<library_visual_scenes>", skin)
    text = text.replace("</visual_scene>", f"{rigs}</visual_scene>")
    shape = read({"a.dae": text.replace("<bind_material>", "<skeleton>#own</skeleton><bind_material>").encode()})
    assert_allclose([shape.vertices.min(0), shape.vertices.max(0)], [(0, 0, 0), (2, 2, 5)])


def test_an_fbx_may_hold_its_texture():
    assert read({"a.fbx": fbx(content=png("lime"))}).textures[0].pixels[0, 0].tolist() == [0, 255, 0]


@pytest.mark.parametrize("name", WRITERS)
def test_a_texture_outside_the_folder_is_not_read(name, tmp_path):
    (tmp_path / "skin.png").write_bytes(png("red"))
    (file := tmp_path / "own" / name).parent.mkdir()
    for reference in ("../skin.png", tmp_path / "skin.png", (tmp_path / "skin.png").as_uri()):
        file.write_bytes(WRITERS[name](reference))
        assert load(file).textures == ()


def test_collada_does_not_read_the_file_that_an_entity_names(tmp_path):
    (tmp_path / "up.txt").write_text("Z_UP")
    entity = f'<!DOCTYPE COLLADA [<!ENTITY up SYSTEM "{(tmp_path / "up.txt").as_uri()}">]>'
    with pytest.raises(UserError, match="not really"):
        read({"a.dae": entity.encode() + collada(up="&up;")})


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_off_scene_is_refused(name):
    with pytest.raises(UserError, match=f"{name}.*(cut off|empty)"):
        read({name: WRITERS[name]()[:700]})
