"""Why we read some formats ourselves: each file here is ordinary, and trimesh misreads it.

When a new trimesh makes one of these tests fail, that reason for our own reader has gone.
"""

import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from facesim.faces.meshes.reading import read_mesh

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "<f4")
XYZ = "".join(f"property float {axis}\n" for axis in "xyz")
LIST = "property list uchar int vertex_indices\n"


def area(mesh):
    triangles = mesh.faces if hasattr(mesh, "faces") else mesh.triangles
    a, b, c = np.asarray(mesh.vertices)[triangles.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def theirs(file):
    return trimesh.load_mesh(file, process=False)


def ply(form, elements, body):
    return f"ply\nformat {form} 1.0\nelement vertex 4\n{XYZ}{elements}end_header\n".encode() + body


def polygon(*corners):
    return bytes([len(corners)]) + np.array(corners, "<i4").tobytes()


@pytest.mark.parametrize(
    ("name", "data", "true_area"),
    [
        (
            "relative indices in two objects.obj",
            b"o a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\n"
            b"o b\nv 0 0 1\nv 3 0 1\nv 0 3 1\nf -3 -2 -1",
            5,
        ),
        ("a concave polygon.obj", b"v 0 0 0\nv 2 1 0\nv 4 0 0\nv 2 3 0\nf 1 2 3 4", 4),
        (
            "triangle strips.ply",
            ply(
                "binary_little_endian",
                f"element tristrips 1\n{LIST}",
                SQUARE.tobytes() + polygon(0, 1, 3, 2, -1),
            ),
            1,
        ),
    ],
)
def test_trimesh_gives_another_surface_without_an_error(name, data, true_area, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert area(read_mesh(tmp_path / name, None)) == pytest.approx(true_area)
    assert area(theirs(tmp_path / name)) != pytest.approx(true_area)


def test_trimesh_refuses_a_binary_ply_of_triangles_and_quads(tmp_path):
    body = SQUARE.tobytes() + polygon(0, 1, 2, 3) + polygon(0, 0, 1)
    (tmp_path / "a.ply").write_bytes(ply("binary_little_endian", f"element face 2\n{LIST}", body))
    assert area(read_mesh(tmp_path / "a.ply", None)) == pytest.approx(1)
    with pytest.raises(ValueError, match="unexpected length"):
        theirs(tmp_path / "a.ply")


def test_trimesh_drops_the_colours_of_a_ply_with_uv(tmp_path):
    more = "property float s\nproperty float t\n"
    more += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    body = "".join(f"{x} {y} 0 {x} {y} 255 0 0\n" for x, y, _ in SQUARE) + "4 0 1 2 3\n"
    (tmp_path / "a.ply").write_bytes(ply("ascii", f"{more}element face 1\n{LIST}", body.encode()))
    np.testing.assert_allclose(read_mesh(tmp_path / "a.ply", None).albedo, [[1, 0, 0]] * 4)
    assert tuple(theirs(tmp_path / "a.ply").visual.to_color().main_color[:3]) != (255, 0, 0)


@pytest.mark.parametrize(
    ("libraries", "statement", "is_found"),
    [
        ("mtllib a.mtl", "map_Kd red.png", True),
        ("mtllib a.mtl", "map_Kd -bm 1.0 red.png", False),
        ("mtllib b.mtl\nmtllib a.mtl", "map_Kd red.png", False),
    ],
)
def test_trimesh_loses_textures_of_ordinary_mtl_files(libraries, statement, is_found, tmp_path):
    Image.new("RGB", (2, 2), (255, 0, 0)).save(tmp_path / "red.png")
    (tmp_path / "a.mtl").write_text(f"newmtl skin\n{statement}\n")
    (tmp_path / "b.mtl").write_text("newmtl other\nKd 1 1 1\n")
    text = f"{libraries}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl skin\nf 1/1 2/1 3/1\n"
    (tmp_path / "a.obj").write_text(text)
    np.testing.assert_allclose(read_mesh(tmp_path / "a.obj", None).texture[0, 0], [1, 0, 0])
    image = theirs(tmp_path / "a.obj").visual.material.image
    assert (image is not None and image.getpixel((0, 0)) == (255, 0, 0)) == is_found


@pytest.mark.parametrize("form", ["stl", "stl_ascii"])
def test_a_latin_1_name_needs_no_library_to_guess_encodings(form, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "charset_normalizer", None)
    data = trimesh.Trimesh(SQUARE, [[0, 1, 2], [0, 2, 3]]).export(file_type=form)
    if form == "stl":
        data = b"solid Ren\xe9".ljust(80) + data[80:]
    else:
        data = data.encode().replace(b"solid", b"solid Ren\xe9")
    (tmp_path / "a.stl").write_bytes(data)
    assert area(read_mesh(tmp_path / "a.stl", None)) == pytest.approx(1)
