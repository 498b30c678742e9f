import json
import logging
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation
from shapes import plane, sphere

import facesim
from facesim.cli import main
from facesim.faces.builtin import Builtin
from facesim.faces.meshes import Meshes
from facesim.faces.meshes.export import write_head
from facesim.faces.meshes.placing import Stated, place
from facesim.faces.meshes.reading import read_mesh
from facesim.faces.meshes.wavefront import read_wavefront
from facesim.io.srgb import linear_from_srgb, srgb_from_linear
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting
from facesim.renderers.surface import vertex_normals
from facesim.views.camera import EYES

VIEW = "lights=list", "lights.directions=[[0,0],[60,30]]", "camera.size=64", "camera.color=true"
Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
SQUARE = "v -50 -50 0\nv 50 -50 0\nv 50 50 0\nv -50 50 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
QUAD = "f 1/1 2/2 3/3 4/4\n"


@pytest.fixture(scope="module")
def head():
    return Builtin().heads(0).mesh(4)


def images_of(folder, *overrides):
    return facesim.render("faces=meshes", f"faces.path={folder}", *VIEW, *overrides)


def albedo_of(file):
    camera = Camera(10, 100, color=True)
    return Native().render(read_mesh(file, None), camera, Lighting.white([0, 0, 1]))[0]


def correlation(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def as_trimesh(mesh):
    """With a vertex for each (position, uv), as formats other than OBJ need."""
    pairs = np.column_stack([mesh.triangles.ravel(), mesh.uv.reshape(-1, 2)])
    pairs, corners = np.unique(pairs, axis=0, return_inverse=True)
    image = Image.fromarray(np.round(255 * srgb_from_linear(mesh.texture)).astype(np.uint8))
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=image)
    visual = trimesh.visual.TextureVisuals(pairs[:, 1:], material)
    vertices = mesh.vertices[pairs[:, 0].astype(int)]
    return trimesh.Trimesh(vertices, corners.reshape(-1, 3), visual=visual, process=False)


def test_one_head_in_any_format_unit_and_axes_gives_one_image(head, tmp_path, caplog):
    head = replace(head, landmarks={}, albedo=np.ones_like(head.albedo))
    for name, linear in {"mm y": np.eye(3), "m z é": Z_UP / 1000}.items():
        moved = head.transformed(linear, np.array([30, 900, -50]) @ linear.T)
        write_head(moved, tmp_path, f"obj {name}")
        split = as_trimesh(moved)
        split.export(tmp_path / f"glb {name}.GLB", "glb")
        comment = f"comment TextureFile obj {name}.png\nelement vertex".encode()
        ply = split.export(file_type="ply").replace(b"element vertex", comment, 1)
        (tmp_path / f"ply {name}.Ply").write_bytes(ply)
    with caplog.at_level(logging.WARNING):
        images = images_of(tmp_path)
    assert images.sizes["face"] == 6
    assert "glb m z é" in images.face
    assert min(correlation(images[0], other) for other in images[1:]) > 0.999
    assert "faces.units=m faces.up=+z faces.forward=-y" in caplog.text


def test_exported_heads_come_back_as_they_were(tmp_path):
    assert main(["heads", "faces.count=2", f"out={tmp_path}"]) == 0
    np.testing.assert_allclose(
        images_of(tmp_path), facesim.render("faces.count=2", *VIEW), atol=0.02
    )


@pytest.mark.slow
def test_heads_exported_from_ict_run_with_a_path_alone(ict_path, tmp_path):
    assert (
        main(["heads", "faces=ict", f"faces.path={ict_path}", "faces.count=3", f"out={tmp_path}"])
        == 0
    )
    for table in tmp_path.glob("*.csv"):
        table.unlink()
    cube = facesim.run("faces=meshes", f"faces.path={tmp_path}", "camera.size=32", "models=[cone]")
    assert cube.correct.mean() > 0.9


@pytest.mark.parametrize("names", [None, ("eye_right", "eye_left"), ()])
def test_a_tilted_face_mask_is_aligned(head, names, tmp_path):
    """By all its landmarks, by two and its shape, and by its shape alone."""
    mask = replace(head, triangles=head.triangles[head.vertices[head.triangles, 2].min(1) > -40])
    turn = Rotation.from_euler("xyz", [100, 8, -95], degrees=True).as_matrix()
    scan = mask.transformed(turn / 10.5, np.array([5.0, 7, 9]))
    given = {name: scan.landmarks[name] for name in (scan.landmarks if names is None else names)}
    scan = replace(scan, landmarks=given)
    aligned = place(scan, tmp_path / "scan.obj", Stated()).apply(scan)
    face = np.hypot(*head.vertices[:, :2].T) < 55
    face &= head.vertices[:, 2] > -30
    assert np.linalg.norm(aligned.vertices - head.vertices, axis=1)[face].mean() < 2
    assert len(aligned.landmarks) == 70
    np.testing.assert_allclose(aligned.landmarks["eye_left"], EYES[1], atol=1e-3)


def test_what_is_no_face_is_refused_or_is_left_alone(tmp_path):
    write_head(sphere(100, 3), tmp_path, "ball")
    with pytest.raises(facesim.InputError, match=r"ball\.obj \(200 × 200 × 200 units.*no face"):
        images_of(tmp_path)
    stated = Meshes(str(tmp_path), align="none", units="cm", up="z", forward="-y")
    expected = 10 * sphere(100, 3).vertices @ Z_UP
    np.testing.assert_allclose(stated.heads(0).mesh(0).vertices, expected, atol=0.01)


def test_landmarks_with_left_and_right_swapped_are_refused(head, tmp_path):
    marks = head.landmarks
    swapped = {
        "eye_right": marks["eye_left"],
        "eye_left": marks["eye_right"],
        "chin": marks["chin"],
    }
    write_head(replace(head.painted(0.5), landmarks=swapped), tmp_path, "a")
    with pytest.raises(facesim.InputError, match="the person's own"):
        images_of(tmp_path)


def test_a_textured_quad_is_decoded_from_srgb_whatever_the_names_spelling(tmp_path):
    stored = np.random.default_rng(0).integers(0, 256, (10, 10, 3), np.uint8)
    Image.fromarray(stored).save(tmp_path / "my skin.png")
    (tmp_path / "a b.mtl").write_text("newmtl s\nKd 0 0 0\nmap_Kd -bm 1.0 C:\\scans\\My Skin.PNG\n")
    text = (
        f"# caf\xe9\nmtllib a b.mtl\n{SQUARE}usemtl s\nf -4/-4/1 -3/-3/1 \\\n -2/-2/1 -1/-1/1 # end"
    )
    (tmp_path / "a.obj").write_bytes(text.replace("\n", "\r\n").encode("latin-1"))
    np.testing.assert_allclose(
        albedo_of(tmp_path / "a.obj"), linear_from_srgb(stored / 255), atol=1e-4
    )


def test_each_material_keeps_its_paint_and_clear_ones_are_left_out(tmp_path):
    stored = np.random.default_rng(0).integers(0, 256, (10, 5, 3), np.uint8)
    Image.fromarray(stored).save(tmp_path / "t.png")
    library = "newmtl skin\nmap_Kd t.png\nnewmtl red\nKd 0.5 0.1 0\nnewmtl film\nd 0.1\n"
    (tmp_path / "a.mtl").write_text(library)
    more = "v 0 -50 0\nv 0 50 0\nv 0 0 9\nvt 3 0\nvt 5 0\nvt 5 1\nvt 3 1\n"
    faces = "usemtl red\nf 1 5 6 4\nusemtl film\nf 1 2 7\nusemtl skin\nf 5/5 2/6 3/7 6/8\n"
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\n{SQUARE}{more}{faces}")
    image, texels = albedo_of(tmp_path / "a.obj"), linear_from_srgb(stored / 255)
    np.testing.assert_allclose(image[:, :5], np.broadcast_to([0.5, 0.1, 0], (10, 5, 3)), atol=1e-4)
    twice = np.tile(texels, (1, 2, 1))
    np.testing.assert_allclose(image[:, 5:], (twice[:, ::2] + twice[:, 1::2]) / 2, atol=1e-4)


@pytest.mark.parametrize(("suffix", "expected"), [("obj", 0.216), ("ply", 0.216), ("glb", 0.502)])
def test_vertex_colours_are_srgb_but_in_gltf(suffix, expected, tmp_path):
    square = plane(50)
    trimesh.Trimesh(square.vertices, square.triangles, vertex_colors=[128, 0, 255, 255]).export(
        tmp_path / f"a.{suffix}"
    )
    np.testing.assert_allclose(
        albedo_of(tmp_path / f"a.{suffix}")[5, 5], [expected, 0, 1], atol=2e-3
    )


def test_the_parts_of_a_gltf_scene_are_put_in_place(tmp_path):
    scene = trimesh.Scene()
    for x, color in ((-25, [255, 0, 0, 255]), (25, [0, 255, 0, 255])):
        paint = trimesh.visual.TextureVisuals(
            material=trimesh.visual.material.PBRMaterial(baseColorFactor=color)
        )
        part = trimesh.Trimesh(plane(25).vertices, plane().triangles, visual=paint)
        scene.add_geometry(part, transform=trimesh.transformations.translation_matrix([x, 0, 0]))
    scene.export(tmp_path / "a.glb")
    np.testing.assert_allclose(albedo_of(tmp_path / "a.glb")[5, [2, 7]], np.eye(3)[:2], atol=1e-5)


def test_loose_triangles_of_mixed_winding_make_a_smooth_surface(tmp_path):
    ball = sphere(subdivisions=3)
    flipped = np.random.default_rng(0).random((len(ball.triangles), 1)) < 0.5
    triangles = np.where(flipped, ball.triangles[:, ::-1], ball.triangles)
    trimesh.Trimesh(ball.vertices, triangles, process=False).export(tmp_path / "a.stl")
    mesh = read_mesh(tmp_path / "a.stl", None)
    assert len(mesh.vertices) == len(ball.vertices)
    assert abs((vertex_normals(mesh) * mesh.vertices / 40).sum(1).mean()) > 0.999


def png_bytes(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(
        tmp_path / "whole.png"
    )
    return (tmp_path / "whole.png").read_bytes()


TEXTURED = {"a.obj": f"mtllib a.mtl\n{SQUARE}usemtl s\n{QUAD}", "a.mtl": "newmtl s\nmap_Kd t.png\n"}
PLY = "ply\nformat ascii 1.0\n{}element vertex 3\n" + "".join(
    f"property float {k}\n" for k in "xyzst"
)
PLY_BODY = "end_header\n0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n"
PLY_FACE = f"element face 1\nproperty list uchar int vertex_indices\n{PLY_BODY}3 0 1 2\n"


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"a.obj": TEXTURED["a.obj"], "b.obj": SQUARE + QUAD}, r"a\.obj.*a\.mtl"),
        (TEXTURED, r"a\.obj.*t\.png"),
        (TEXTURED | {"t.png": None}, r"t\.png"),
        (TEXTURED | {"a.mtl": "newmtl other\n"}, r"a\.obj.*material s"),
        ({"a.obj": ""}, r"a\.obj.*no triangles"),
        ({"a.obj": SQUARE}, r"a\.obj.*no triangles"),
        ({"a.obj": SQUARE.replace("v 50 50", "v nan 50") + QUAD}, r"a\.obj.*NaN"),
        ({"a.obj": SQUARE.replace("v 50 50", "v 50,5 50") + QUAD}, r"a\.obj.*50,5"),
        ({"a.obj": SQUARE + "f 1 2 9\n"}, r"a\.obj.*does not exist"),
        ({"a.obj": SQUARE + QUAD + "f 1 2"}, r"a\.obj.*face '1 2'"),
        ({"a.ply": PLY.format("") + PLY_BODY}, r"a\.ply.*no triangles"),
        ({"a.ply": PLY.format("comment TextureFile t.png\n") + PLY_FACE}, r"a\.ply.*t\.png"),
        ({"a.obj": "version https://git-lfs.github.com/spec/v1"}, r"a\.obj is a Git LFS"),
        ({"a.glb": "junk"}, r"a\.glb"),
        ({"a.stl": ""}, r"a\.stl"),
        ({"a.obj": SQUARE + QUAD, "a.stl": ""}, "2 meshes named a"),
        ({"a.obj": SQUARE + QUAD, "a.csv": "name,x,y,z\nchin,0,0,0\n"}, r"a\.csv needs eye_right"),
        ({"a.txt": ""}, "holds no OBJ"),
    ],
)
def test_a_faulty_file_is_named(files, named, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_bytes(png_bytes(tmp_path)[:5000] if text is None else text.encode())
    with pytest.raises(facesim.InputError, match=named):
        Meshes(str(tmp_path), align="none").heads(0).mesh(0)


def test_a_gltf_file_whose_texture_is_missing_is_named(head, tmp_path):
    for name, data in trimesh.exchange.gltf.export_gltf(as_trimesh(head).scene()).items():
        (tmp_path / name).write_bytes(data)
    header = json.loads((tmp_path / "model.gltf").read_text()) | {"images": [{"uri": "skin.png"}]}
    (tmp_path / "model.gltf").write_text(json.dumps(header))
    with pytest.raises(facesim.InputError, match=r"model\.gltf.*skin\.png"):
        read_mesh(tmp_path / "model.gltf", None)
    assert (read_mesh(tmp_path / "model.gltf", 0.5).albedo == 0.5).all()


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*[st.floats(-(2.0**60), 2.0**60, width=32)] * 3), min_size=1, max_size=5),
    st.sampled_from(["{!r}", "{:+.9E}", "{:.50f}"]),
)
def test_numbers_are_read_as_python_reads_them(tmp_path_factory, points, style):
    file = tmp_path_factory.mktemp("obj") / "a.obj"
    file.write_text("\n".join("\tv  " + " ".join(map(style.format, point)) for point in points))
    np.testing.assert_allclose(read_wavefront(file).vertices, points, rtol=2e-7, atol=1e-44)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from([*"vtfn0123-+./e# \\\r\n\x00", "\nf ", "\nv ", "\nusemtl"]), max_size=40
    )
)
def test_any_text_is_a_mesh_or_is_refused_by_name(tmp_path_factory, pieces):
    file = tmp_path_factory.getbasetemp() / "fuzzed.obj"
    file.write_bytes((SQUARE + "".join(pieces)).encode())
    try:
        mesh = read_mesh(file, None)
    except facesim.InputError as error:
        assert "fuzzed.obj" in str(error)
    else:
        assert 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.vertices)
