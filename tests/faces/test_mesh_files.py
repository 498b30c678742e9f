"""Mesh files as Blender, MeshLab and Maya write them, and folders of them."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image, PngImagePlugin
from shapes import plane, sphere

import facesim
from facesim.faces.meshes import Meshes, loading, parts
from facesim.faces.meshes.creases import creased
from facesim.faces.meshes.export import write_head
from facesim.faces.meshes.polygons import triangulated
from facesim.faces.meshes.reading import read_mesh
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting
from facesim.renderers.surface import vertex_normals

# A quad on the left, and two triangles on the right.
POINTS = [(-50, -50), (0, -50), (50, -50), (50, 50), (0, 50), (-50, 50)]
POLYGONS = [(0, 1, 4, 5), (1, 2, 3), (1, 3, 4)]
VERTICES = "".join(f"v {x} {y} 0{{0}}\n" for x, y in POINTS)
RED, GREEN, HALF = (255, 0, 0), (0, 255, 0), 0.2159  # HALF is sRGB's 128
KINDS = {"uchar": "u1", "int": "i4", "float": "f4", "double": "f8"}


def albedo_of(file):
    camera = Camera(10, 100, color=True)
    return Native().render(read_mesh(file, None), camera, Lighting.white([0, 0, 1]))[0]


def assert_halves(file, left, right):
    expected = np.broadcast_to(np.repeat([left, right], 5, 0), (10, 10, 3))
    np.testing.assert_allclose(albedo_of(file), expected, atol=3e-3)


def write_ply(file, form, vertex=(), face=(), textures=()):
    """Properties are (type, name, a value or list for each entry)."""
    xyz = zip("xyz", [*np.transpose(POINTS), np.zeros(6)], strict=True)
    elements = {
        "vertex": [*(("double", axis, values) for axis, values in xyz), *vertex],
        "face": [("list uchar int", "vertex_indices", POLYGONS), *face],
    }
    header, body = f"ply\nformat {form} 1.0\n", b""
    header += "".join(f"comment TextureFile {name}\n" for name in textures)
    for element, fields in elements.items():
        header += f"element {element} {len(fields[0][2])}\n"
        header += "".join(f"property {kind} {name}\n" for kind, name, _ in fields)
        for entry in range(len(fields[0][2])):
            for kind, _, values in fields:
                order = ">" if "big" in form else "<"
                items = np.array(values[entry], order + KINDS[kind.split()[-1]], ndmin=1)
                for part in [np.uint8([len(items)])] * ("list" in kind) + [items]:
                    words = "".join(f"{item} " for item in part).encode()
                    body += words if form == "ascii" else part.tobytes()
            body += b"\n" * (form == "ascii")
    file.write_bytes(f"{header}end_header\n".encode() + body)
    return file


def rgb(colors):
    return [
        ("uchar", *pair)
        for pair in zip(("red", "green", "blue"), np.transpose(colors), strict=True)
    ]


def picture(file, color):
    Image.new("RGB", (4, 4), color).save(file)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_with_mixed_polygons_and_each_kind_of_colour(form, tmp_path):
    file, uv = tmp_path / "a.ply", [("float", name, [0.5] * 6) for name in "st"]
    write_ply(file, form, [*uv, *rgb([(128, 0, 255)] * 6)])
    assert_halves(file, [HALF, 0, 1], [HALF, 0, 1])
    write_ply(file, form, rgb([(255, 255, 255)] * 6), rgb([RED, GREEN, GREEN]))
    assert_halves(file, [1, 0, 0], [0, 1, 0])

    picture(tmp_path / "a.png", RED)
    picture(tmp_path / "b.png", GREEN)
    assert_halves(write_ply(file, form, uv), [1, 0, 0], [1, 0, 0])
    wedges = ("list uchar float", "texcoord", [[0.5] * 2 * len(p) for p in POLYGONS])
    write_ply(file, form, (), [wedges, ("int", "texnumber", [1, 0, 0])], ["a.png", "b.png"])
    assert_halves(file, [0, 1, 0], [1, 0, 0])

    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(facesim.InputError, match=r"a\.ply.*cut short"):
        read_mesh(file, None)


@pytest.mark.parametrize(
    ("library", "vertex_color", "left"),
    [
        ("# Converted by Meshlab Group\nnewmtl left\nKd 0.502 0 0", " 1 1 1", [HALF, 0, 0]),
        ("newmtl left\nKd 0 0 0\nmap_Ke red.png", "", [1, 0, 0]),
        ("newmtl left\nillum 4\nKd 1 1 1\nTf 0 0 0", "", [0, 0, 0]),
        ("newmtl left\nillum 4\nKd 1 1 1\nTf 0 0 0\nd 1", "", [1, 1, 1]),
        ("newmtl left\nKd 1 1 1\nTr 0.9", "", [0, 0, 0]),
        ("newmtl left\nKd 1 1 1\nTr 0.1", "", [1, 1, 1]),
        ("newmtl left\nKd 1 1 1\nTr 1", "", [1, 1, 1]),  # as old MeshLab writes "opaque"
        ("newmtl left\nKd 1 1 1\nmap_d -imfchan m clear.png", "", [0, 0, 0]),
        ("newmtl left\nmap_Kd gamma 1.0.png", "", [0.502] * 3),
        ("newmtl left\nmap_Kd gamma 0.45455.png", "", [HALF] * 3),
    ],
)
def test_obj_materials(library, vertex_color, left, tmp_path):
    picture(tmp_path / "red.png", RED)
    Image.new("RGBA", (4, 4), (255, 255, 255, 0)).save(tmp_path / "clear.png")
    for gamma in (1.0, 0.45455):
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"gAMA", round(gamma * 1e5).to_bytes(4))
        Image.new("L", (4, 4), 128).save(tmp_path / f"gamma {gamma}.png", pnginfo=chunks)
    (tmp_path / "a.mtl").write_text(library)
    (tmp_path / "b c.mtl").write_text("newmtl right\nKd 0 1 0")
    faces = "vt 0 0\nusemtl left\nf 1/1 2/1 5/1 6/1\nusemtl right\nf 2 3 4 5\n"
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl b c.mtl\n{VERTICES.format(vertex_color)}{faces}")
    assert_halves(tmp_path / "a.obj", left, [0, 1, 0])


def test_roughness_is_read_where_an_mtl_file_states_it(tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl left\nPr 0.3\nnewmtl right\nNs 250")
    faces = "usemtl left\nf 1 2 5 6\nusemtl right\nf 2 3 4 5\n"
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\n{VERTICES.format('')}{faces}")
    mesh = creased(read_mesh(tmp_path / "a.obj", None), 50)
    np.testing.assert_allclose(mesh.roughness[mesh.vertices[:, 0] < 0], 0.3)
    assert np.isnan(mesh.roughness[mesh.vertices[:, 0] > 0]).all()


def test_textures_that_do_not_fit_together_are_reduced(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_MOST_TEXELS", 2 * 512**2)
    for name, color in (("a.png", RED), ("b.png", GREEN)):
        Image.new("RGB", (512, 512), color).save(tmp_path / name)
    uv = [("float", name, [0.5] * 6) for name in "st"]
    file = write_ply(
        tmp_path / "a.ply", "ascii", uv, [("int", "texnumber", [0, 1, 1])], ["a.png", "b.png"]
    )
    assert_halves(file, [1, 0, 0], [0, 1, 0])


def test_a_mesh_that_is_black_all_over_is_refused(tmp_path):
    (tmp_path / "a.obj").write_text(VERTICES.format(" 0 0 0") + "f 1 2 5")
    with pytest.raises(facesim.InputError, match=r"a\.obj.*black"):
        read_mesh(tmp_path / "a.obj", None)


@pytest.mark.parametrize("seed", range(5))
def test_concave_polygons_are_covered_exactly(seed):
    random = np.random.default_rng(seed)
    star = random.uniform(1, 9, 17) * np.exp(2j * np.pi * np.arange(17) / 17)
    frame = np.linalg.qr(random.normal(size=(3, 3)))[0]
    points = np.column_stack([star.real, star.imag, np.zeros(17)]) @ frame
    corners = np.array([0, 1, 2, *range(17)])
    a, b, c = points[corners[triangulated(points, corners, np.array([3, 17]))[1:].T]]
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()
    assert area == pytest.approx((star.conj() * np.roll(star, -1)).imag.sum())


def test_a_sheet_stored_once_for_each_side_is_not_black(tmp_path):
    ball = sphere(subdivisions=2)
    write_head(
        replace(ball, triangles=np.vstack([ball.triangles, ball.triangles[:, ::-1]])), tmp_path, "a"
    )
    mesh = read_mesh(tmp_path / "a.obj", None)
    assert np.abs((vertex_normals(mesh) * mesh.vertices / 40).sum(1)).min() > 0.99


def test_an_unaligned_cylinder_has_flat_ends_and_a_round_side(tmp_path):
    trimesh.creation.cylinder(30, 40).export(tmp_path / "a.stl")
    mesh = Meshes(str(tmp_path), align="none").heads(0).mesh(0)
    assert len(mesh.vertices) == 2 * (33 + 32)
    assert set(np.abs(vertex_normals(mesh)[:, 2]).round(5)) == {0, 1}
    assert len(Meshes(str(tmp_path), align="none", crease=180).heads(0).mesh(0).vertices) == 66


def test_an_unaligned_mesh_in_metres_is_not_shown_as_a_dot(tmp_path):
    write_head(sphere(0.1, 1), tmp_path, "a")
    with pytest.raises(facesim.InputError, match=r"faces\.units"):
        Meshes(str(tmp_path), align="none").heads(0)
    assert Meshes(str(tmp_path), align="none", units="mm").heads(0).labels == ("a",)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Three balls, and the list of the files that have been read."""
    for name in "abc":
        write_head(sphere(subdivisions=1), tmp_path, name)
    read = []
    monkeypatch.setattr(loading, "read_mesh", lambda *a: read.append(a[0]) or read_mesh(*a))
    return Meshes(str(tmp_path), align="none"), read


def test_a_missing_texture_is_found_before_any_mesh_is_read(folder, tmp_path):
    source, read = folder
    (tmp_path / "z.mtl").write_text("newmtl unused\nmap_Kd no.png\nnewmtl s\nmap_Kd gone.png")
    (tmp_path / "z.obj").write_text("mtllib z.mtl\r\nusemtl s\r\n")
    with pytest.raises(facesim.InputError, match=r"z\.obj.*gone\.png"):
        source.heads(0)
    assert not read


def test_materials_that_were_not_shipped_are_grey_for_all_but_an_error_for_one(tmp_path, caplog):
    for name in "ab":
        text = f"mtllib {name}.mtl\n{VERTICES.format('')}usemtl skin\nf 1 3 4"
        (tmp_path / f"{name}.obj").write_text(text)
    source = Meshes(str(tmp_path), align="none")
    np.testing.assert_allclose(source.heads(0).mesh(1).albedo, 0.7)
    assert "all are painted grey" in caplog.text
    (tmp_path / "a.mtl").write_text("newmtl skin\nKd 1 0 0")
    with pytest.raises(facesim.InputError, match=r"b\.mtl.*missing"):
        source.heads(0)


def test_any_fault_in_the_last_file_is_found_at_the_start(folder, tmp_path):
    (tmp_path / "z.obj").write_text("v 0 0 0\n")
    with pytest.raises(facesim.InputError, match=r"z\.obj"):
        folder[0].heads(0)


def test_files_are_read_once_unless_they_do_not_fit_or_are_sent_away(folder, monkeypatch):
    source, read = folder
    heads = source.heads(0)
    kept, *_ = (heads.mesh(index) for index in (0, 1, 2, 0))
    assert len(read) == 3
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(heads.mesh))(0).vertices, kept.vertices)
    assert len(read) == 4
    monkeypatch.setattr(loading, "_KEPT_BYTES", 0)
    np.testing.assert_array_equal(source.heads(0).mesh(0).vertices, kept.vertices)
    assert len(read) == 8


def test_a_grey_mesh_among_coloured_ones_is_pointed_out(folder, tmp_path, caplog):
    trimesh.creation.icosphere(1, 40).export(tmp_path / "d.stl")
    folder[0].heads(0)
    assert "1 of the 4 meshes have no colours" in caplog.text


def test_an_unaligned_mesh_away_from_the_camera_is_pointed_out(folder, tmp_path, caplog):
    write_head(plane(50, centre=(0, 1600)), tmp_path, "d")
    folder[0].heads(0)
    assert "d.obj lies to one side" in caplog.text
