"""glTF files against the specification. Where trimesh misreads one, that is shown too."""

import json
import sys
from base64 import b64encode

import DracoPy
import numpy as np
import pytest
import trimesh
from imagecodecs import png_encode

import facesim
from facesim.faces.meshes.reading import read_mesh
from facesim.renderers.scene import Camera
from facesim.renderers.truth import surface_maps

SQUARE = np.float32([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
UV = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])  # glTF's v runs downwards
QUARTERS = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]])
HALF = 0.2159  # sRGB's 128
KINDS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Square:
    """A glTF file of a square 2 across, to be altered and read."""

    def __init__(self, folder):
        self.file = folder / "a.gltf"
        lists = "buffers", "bufferViews", "accessors", "images", "textures"
        self.header = {name: [] for name in lists} | {"asset": {"version": "2.0"}}
        self.attributes = {"POSITION": self.array(SQUARE), "TEXCOORD_0": self.array(UV)}
        indices = self.array(np.uint16([0, 1, 2, 0, 2, 3])[:, None])
        self.primitive = {"attributes": self.attributes, "indices": indices, "material": 0}
        self.base, self.node = {}, {"mesh": 0}
        self.material = {"pbrMetallicRoughness": self.base}
        self.header |= {"scenes": [{"nodes": [0]}], "nodes": [self.node]}
        self.header |= {"meshes": [{"primitives": [self.primitive]}], "materials": [self.material]}

    def add(self, name, entry):
        self.header.setdefault(name, []).append(entry)
        return len(self.header[name]) - 1

    def view(self, data):
        uri = "data:application/octet-stream;base64," + b64encode(data).decode()
        buffer = self.add("buffers", {"byteLength": len(data), "uri": uri})
        return self.add("bufferViews", {"buffer": buffer, "byteLength": len(data)})

    def array(self, values, **more):
        entry = {"bufferView": self.view(values.tobytes()), "count": len(values)}
        entry |= {"componentType": KINDS[values.dtype.name], "type": TYPES[values.shape[1]]}
        return self.add("accessors", entry | more)

    def texture(self, values, **more):
        view = self.view(png_encode(np.ascontiguousarray(values)))
        image = self.add("images", {"bufferView": view, "mimeType": "image/png"})
        return {"index": self.add("textures", {"source": image} | more)}

    def save(self):
        self.file.write_text(json.dumps(self.header))
        return self.file

    def read(self, albedo=None):
        return read_mesh(self.save(), albedo)

    def seen(self, size=2):
        return surface_maps(self.read(), Camera(size, 2, color=True)).albedo


@pytest.fixture
def square(tmp_path):
    return Square(tmp_path)


def normalised(square):
    square.attributes["POSITION"] = square.array(np.int16(SQUARE * 32767), normalized=True)
    return SQUARE


def sparse(square):
    indices = {"bufferView": square.view(bytes([2])), "componentType": KINDS["uint8"]}
    values = {"bufferView": square.view(np.float32([1, 1, 5]).tobytes())}
    square.header["accessors"][0]["sparse"] = {"count": 1, "indices": indices, "values": values}
    return SQUARE + np.outer([0, 0, 5, 0], [0, 0, 1])


def skinned(square):
    """The node's own scale is ignored. The top follows a joint that has risen by 3."""
    joints = [square.add("nodes", {"translation": [0, y, 0]}) for y in (0, 4)]
    square.header["scenes"][0]["nodes"] += joints
    bound = np.float32([np.eye(4), np.eye(4)])
    bound[1, 3, 1] = -1
    skin = {"joints": joints, "inverseBindMatrices": square.array(bound.reshape(2, 16))}
    square.node |= {"skin": square.add("skins", skin), "scale": [100] * 3}
    square.attributes["JOINTS_0"] = square.array(np.uint8([[0, 1, 0, 0]] * 4))
    square.attributes["WEIGHTS_0"] = square.array(np.float32(np.eye(4)[[0, 0, 1, 1]]))
    return SQUARE + np.outer([0, 0, 3, 3], [0, 1, 0])


def shape_key(square):
    square.primitive["targets"] = [{"POSITION": square.array(SQUARE)}]
    square.header["meshes"][0]["weights"] = [0.5]
    return 1.5 * SQUARE


def fan(square):
    del square.primitive["indices"]
    square.primitive["mode"] = 6
    return SQUARE


@pytest.mark.parametrize("alter", [normalised, sparse, skinned, shape_key, fan])
def test_geometry_that_trimesh_misreads(alter, square):
    expected = alter(square)
    np.testing.assert_allclose(square.read().vertices, expected, atol=1e-6)
    assert len(square.read().triangles) == 2
    theirs = trimesh.load_mesh(square.file, process=False).vertices
    assert theirs.shape != expected.shape or not np.allclose(theirs, expected, atol=0.01)


def test_a_strip_under_two_nodes(square):
    square.primitive |= {"mode": 5, "indices": square.array(np.uint16([[0], [1], [3], [2]]))}
    square.node |= {"rotation": [0, 0, 0.5**0.5, 0.5**0.5], "scale": [2, 1, 1]}
    parent = {"children": [0], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 7, 0, 0, 1]}
    square.header["scenes"] = [{"nodes": [square.add("nodes", parent)]}]
    expected = [[8, -2, 0], [8, 2, 0], [6, 2, 0], [6, -2, 0]]
    np.testing.assert_allclose(square.read().vertices, expected, atol=1e-6)


def test_a_glb_file_named_gltf(square):
    square.file.write_bytes(trimesh.load_scene(square.save()).export(file_type="glb"))
    np.testing.assert_allclose(read_mesh(square.file, None).vertices, SQUARE)


def test_draco(square):
    data = DracoPy.encode(SQUARE, np.uint32([[0, 1, 2], [0, 2, 3]]), tex_coord=UV.astype(float))
    ids = {a["data"].shape[1]: a["unique_id"] for a in DracoPy.decode(data).attributes}
    packed = {"attributes": {"POSITION": ids[3], "TEXCOORD_0": ids[2]}}
    square.primitive["extensions"] = {
        "KHR_draco_mesh_compression": packed | {"bufferView": square.view(data)}
    }
    for accessor in square.header["accessors"]:
        del accessor["bufferView"]
    square.base["baseColorTexture"] = square.texture(QUARTERS)
    np.testing.assert_allclose(square.seen(), QUARTERS / 255, atol=0.01)


def test_meshopt(square, monkeypatch):
    data = pytest.importorskip("meshopt").encode_gltf_buffer(3 * SQUARE, "ATTRIBUTES")
    packed = square.header["bufferViews"][square.view(data)]
    packed = packed | {"byteStride": 12, "count": 4, "mode": "ATTRIBUTES"}
    square.header["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": packed}
    np.testing.assert_array_equal(square.read().vertices, 3 * SQUARE)
    monkeypatch.setitem(sys.modules, "meshopt", None)
    with pytest.raises(facesim.InputError, match=r"facesim\[gltfpack\]"):
        square.read()


def test_normalised_uv_on_the_second_set_of_a_shadeless_scan(square):
    square.attributes["TEXCOORD_1"] = square.array(np.uint16(UV * 65535), normalized=True)
    square.attributes["TEXCOORD_0"] = square.array(0 * UV)
    square.material["emissiveTexture"] = square.texture(QUARTERS) | {"texCoord": 1}
    square.base["baseColorFactor"] = [0, 0, 0, 1]
    np.testing.assert_allclose(square.seen(), QUARTERS / 255, atol=1e-4)


def test_a_texture_beside_the_file_is_named_as_in_a_url(square, tmp_path):
    square.base["baseColorTexture"] = square.texture(QUARTERS)
    square.header["images"] = [{"uri": "my%20%C3%A9.png"}]
    (tmp_path / "my é.png").write_bytes(png_encode(QUARTERS))
    np.testing.assert_allclose(square.seen(), QUARTERS / 255, atol=1e-4)
    (tmp_path / "my é.png").write_bytes(png_encode(QUARTERS)[:50])
    with pytest.raises(facesim.InputError, match=r"a\.gltf.*cut short"):
        square.read()


def test_a_texture_transform_turns_anticlockwise(square):
    move = {"KHR_texture_transform": {"offset": [0, 1], "rotation": np.pi / 2}}
    square.base["baseColorTexture"] = square.texture(QUARTERS) | {"extensions": move}
    np.testing.assert_allclose(square.seen(), np.rot90(QUARTERS, -1) / 255, atol=1e-4)


@pytest.mark.parametrize(("wrap", "mode"), [(10497, "wrap"), (33071, "edge"), (33648, "symmetric")])
def test_samplers(wrap, mode, square):
    sampler = square.add("samplers", {"wrapS": wrap, "wrapT": wrap})
    square.base["baseColorTexture"] = square.texture(QUARTERS, sampler=sampler)
    square.attributes["TEXCOORD_0"] = square.array(3 * UV - 1)
    expected = np.pad(QUARTERS, ((2, 2), (2, 2), (0, 0)), mode) / 255
    np.testing.assert_allclose(square.seen(6), expected, atol=1e-4)


def test_a_16_bit_grey_texture(square):
    square.base["baseColorTexture"] = square.texture(np.full((2, 2), 128 * 257, np.uint16))
    np.testing.assert_allclose(square.seen(), HALF, atol=1e-4)


def test_a_specular_glossiness_material_has_its_diffuse_colour(square):
    glossy = {"diffuseTexture": square.texture(QUARTERS), "diffuseFactor": [0.5, 0.5, 0.5, 1]}
    glossy["glossinessFactor"] = 0.25
    square.material["extensions"] = {"KHR_materials_pbrSpecularGlossiness": glossy}
    np.testing.assert_allclose(square.seen(), QUARTERS / 510, atol=1e-4)
    np.testing.assert_allclose(square.read().roughness, 0.75)


def test_roughness_is_its_factor_times_the_green_of_its_texture(square):
    assert square.read().roughness is None
    square.base |= {"roughnessFactor": 0.5, "metallicRoughnessTexture": square.texture(QUARTERS)}
    np.testing.assert_allclose(square.read().roughness, [0, 0.5, 0.5, 0])


@pytest.mark.parametrize("albedo", [None, 0.5])
@pytest.mark.parametrize(
    ("material", "factor", "texel", "is_shown"),
    [
        ({}, 0, 0, True),
        ({"alphaMode": "BLEND"}, 1, 20, False),
        ({"alphaMode": "BLEND"}, 0.2, 255, False),
        ({"alphaMode": "BLEND"}, 0.9, 230, True),
        ({"alphaMode": "MASK"}, 0.4, 255, False),
        ({"alphaMode": "MASK", "alphaCutoff": 0.1}, 0.4, 255, True),
        ({"alphaMode": "MASK", "alphaCutoff": 0.9}, 1, 200, False),
    ],
)
def test_what_one_would_see_through_is_left_out(material, factor, texel, is_shown, albedo, square):
    square.material |= material
    square.base["baseColorFactor"] = [1, 1, 1, factor]
    square.base["baseColorTexture"] = square.texture(np.uint8([[[9, 9, 9, texel]]]))
    behind = {"attributes": {"POSITION": square.array(SQUARE[:3] - np.float32([0, 0, 1]))}}
    square.header["meshes"][0]["primitives"].append(behind)
    assert len(square.read(albedo).triangles) == (3 if is_shown else 1)


def test_a_required_extension_that_is_not_read_is_named(square):
    square.header["extensionsRequired"] = ["EXT_mesh_gpu_instancing"]
    with pytest.raises(facesim.InputError, match="EXT_mesh_gpu_instancing"):
        square.read()
