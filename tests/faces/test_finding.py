"""Finding the face on a mesh that has no landmarks, and checking the landmarks of one that has."""

import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scans import FLAWS, egg, eye_errors, scan_of, with_parts
from shapes import joined, plane

import facesim
from facesim.faces.builtin import Builtin
from facesim.faces.landmarks import EYE_CENTRES, NAMES, POINTS_68
from facesim.faces.meshes import Meshes, loading
from facesim.faces.meshes.export import write_head
from facesim.faces.meshes.fitting import find_face
from facesim.faces.meshes.placing import Stated, place
from facesim.faces.morphable.ict import Ict
from facesim.faces.objects import Objects
from facesim.renderers.scene import Mesh

FILE = Path("a.obj")


@pytest.fixture(scope="module")
def head():
    return Builtin(albedo=1.0).heads(0).mesh(0)


def errors_of(heads):
    random = np.random.default_rng(0)
    scans = (scan_of(heads.mesh(k), FLAWS[k % 4], random) for k in range(len(heads.labels)))
    return np.array([eye_errors(*scan) for scan in scans])


def test_spoilt_heads_are_found_at_any_size_and_any_way_round():
    errors = errors_of(Builtin(count=4).heads(1))
    assert np.median(errors) < 1
    assert errors.max() < 2


@pytest.mark.slow
def test_caricatures_are_found():
    assert errors_of(Builtin(count=12, distinctiveness=2, albedo=0.7).heads(1)).max() < 4


@pytest.mark.slow
@pytest.mark.parametrize("albedo", [None, 0.7])
def test_the_heads_of_another_model_are_found(albedo, ict_path):
    errors = errors_of(Ict(path=str(ict_path), count=16, albedo=albedo).heads(1))
    assert np.median(errors) < 1.5
    assert errors.max() < 4


@pytest.mark.slow
def test_a_neck_seen_upside_down_is_no_face():
    """Both are symmetric, and a chin passes for a nose."""
    heads, random = Builtin(count=22).heads(7), np.random.default_rng(7)
    *_, scan = (scan_of(heads.mesh(k).painted(0.7), FLAWS[k % 4], random) for k in range(22))
    assert max(eye_errors(*scan)) < 2


@pytest.mark.slow
def test_models_that_need_landmarks_run_on_meshes_that_have_none(tmp_path):
    heads = Builtin(count=4).heads(0)
    for k, label in enumerate(heads.labels):
        write_head(replace(heads.mesh(k), landmarks={}), tmp_path, label)
    cube = facesim.run(
        *("faces=meshes", f"faces.path={tmp_path}", "camera.size=48"),
        *("poses=inter_extra_ortho", "split=inter_extra_ortho", "models=[linear_combination]"),
        *("lights=list", "lights.directions=[[0,0]]"),
    )
    assert cube.correct.where(~cube.trained).mean() > 0.6


@pytest.mark.slow
def test_no_object_is_taken_for_a_face():
    kinds = (Objects(kind=kind, count=1).heads(0) for kind in ("amoeboid", "paperclip"))
    things = [heads.mesh(0) for heads in kinds]
    snout = egg((75, 100, 90), (0, 0, -80)) + egg((15, 25, 25), (0, -5, 10))
    for solid in (trimesh.creation.box([100, 200, 150]), snout):
        things.append(Mesh.grey(solid.vertices, solid.faces))
    assert [find_face(thing) for thing in things] == [None] * len(things)


@pytest.mark.slow
def test_real_heads_need_only_a_path(real_data, tmp_path):
    with tarfile.open(real_data / "real-heads.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    folders = sorted(f for f in (tmp_path / "real-heads").iterdir() if f.name != "makehuman")
    assert len(folders) == 11
    for folder in folders:
        mesh = Meshes(str(folder)).heads(0).mesh(0)
        middle = mesh.vertices[np.hypot(mesh.vertices[:, 0], mesh.vertices[:, 1] + 5) < 25]
        nose = middle[middle[:, 2].argmax()]
        assert np.linalg.norm(nose - mesh.landmarks["nose_tip"]) < 7, folder.name
        assert abs(nose[0]) < 6 and -25 < nose[1] < 10, folder.name


def test_all_68_landmarks_are_found_and_a_stray_scrap_does_no_harm(head):
    scan = joined(Mesh.grey(head.vertices, head.triangles), plane(3, z=-1500, centre=(900, 0)))
    found = place(scan, FILE, Stated()).landmarks
    assert tuple(found) == NAMES
    errors = [np.linalg.norm(found[name] - head.landmarks[name]) for name in POINTS_68]
    assert np.mean(errors[17:]) < 1.5
    assert np.max(errors) < 8  # along the jaw, where nothing marks a point


def test_the_texture_is_used():
    """Skin that is slid upwards over the same shape draws the brows after it."""
    painted = replace(Builtin().heads(0).mesh(0), landmarks={})
    upwards = replace(painted, texture=np.roll(painted.texture, -3, 0))
    before, after = (place(mesh, FILE, Stated()).landmarks for mesh in (painted, upwards))
    assert after["brow_left_3"][1] - before["brow_left_3"][1] > 0.1


def test_a_face_is_found_once_for_its_content(head, tmp_path, monkeypatch):
    for name, scale in (("a", 1.1), ("b", 1.1), ("c", 1.2)):
        moved = replace(head, landmarks={}).transformed(np.eye(3) * scale, np.zeros(3))
        (tmp_path / name).mkdir()
        write_head(moved, tmp_path / name, name)
    placed = []
    monkeypatch.setattr(loading, "place", lambda *a: placed.append(a[1].stem) or place(*a))
    a, b, _ = (Meshes(str(tmp_path / name)).heads(0).mesh(0) for name in "abc")
    assert placed == ["a", "c"]
    np.testing.assert_array_equal(a.vertices, b.vertices)


@pytest.mark.parametrize(("stated", "key"), [(Stated("m"), "units"), (Stated(up="z"), "up")])
def test_what_is_stated_is_not_overruled_by_landmarks(stated, key, head):
    place(head, FILE, Stated("mm", "y", "z"))
    with pytest.raises(facesim.InputError, match=rf"faces\.{key}"):
        place(head, FILE, stated)


@pytest.mark.slow
def test_a_refusal_names_the_cause_and_asks_for_nothing_that_was_given(head):
    bare = replace(head, landmarks={})
    with pytest.raises(
        facesim.InputError, match=r"has faces\.units=mm.*contradicts faces\.units=m"
    ):
        place(bare, FILE, Stated("m"))
    eyes = dict(zip(EYE_CENTRES, (head.landmarks[e] for e in EYE_CENTRES[::-1]), strict=True))
    with pytest.raises(facesim.InputError, match="not on its face's eyes"):
        place(replace(head, landmarks=eyes), FILE, Stated())
    with pytest.raises(facesim.InputError, match="hidden behind other parts"):
        place(with_parts(bare, egg((120, 160, 140), (0, 0, -50))), FILE, Stated())
    ball = egg((50, 60, 70), (0, 0, 0))
    with pytest.raises(facesim.InputError, match="100 × 120 × 140 units") as refusal:
        place(Mesh.grey(ball.vertices, ball.faces), FILE, Stated("mm", "y", "z"))
    assert not any(key in str(refusal.value) for key in ("faces.units", "faces.up"))


@pytest.mark.parametrize("run", [slice(0, 17), slice(17, 22), slice(27, 31), slice(48, 55)])
def test_landmarks_in_reverse_order_are_refused(run, head):
    names = POINTS_68[run]
    backwards = dict(zip(names, (head.landmarks[name] for name in names[::-1]), strict=True))
    with pytest.raises(facesim.InputError, match="wrong way round") as refusal:
        place(replace(head, landmarks=head.landmarks | backwards), FILE, Stated())
    assert any(name in str(refusal.value) for name in names)


@pytest.mark.parametrize("text", ["-16,28,0\n16,28,0\n", "name,x,y,z\nexR,0,0,0", "\xe2ge\n31", ""])
def test_a_table_of_something_else_does_not_block_its_mesh(text, head, tmp_path, caplog):
    write_head(head, tmp_path, "a")
    (tmp_path / "a.csv").write_bytes(text.encode("latin-1"))
    assert len(Meshes(str(tmp_path)).heads(0).mesh(0).landmarks) == len(NAMES)
    assert "a.csv is not a table of landmarks" in caplog.text


def test_a_faulty_table_of_landmarks_is_still_an_error(head, tmp_path):
    write_head(head, tmp_path, "a")
    (tmp_path / "a.csv").write_text("name,x,y\neye_right,0,0\n")
    with pytest.raises(facesim.InputError, match="column z"):
        Meshes(str(tmp_path)).heads(0)
