import shutil
from dataclasses import replace

import numpy as np
import pytest

import facesim
from facesim.faces.landmarks import NAMES
from facesim.faces.morphable import ict
from facesim.faces.morphable.transfer import transferred_landmarks


def test_it_runs_with_only_a_path(ict_path):
    small = "camera.size=32", "camera.samples=1", "faces.count=4", "models=[subspace]"
    cube = facesim.run("faces=ict", f"faces.path={ict_path}", *small)
    assert cube.correct.mean() > 0.8


def test_a_second_load_parses_nothing(ict_path, monkeypatch):
    first = ict.Ict(path=str(ict_path)).heads(0).mesh(3)
    monkeypatch.delattr(ict, "_parse")
    second = ict.Ict(path=str(ict_path / "FaceXModel"), count=4).heads(0).mesh(3)
    np.testing.assert_array_equal(first.vertices, second.vertices)
    assert tuple(second.landmarks) == NAMES


def test_the_average_head_has_its_eyes_63_mm_apart(ict_path):
    marks = ict.Ict(path=str(ict_path), distinctiveness=0, align="none").heads(0).mesh(0).landmarks
    assert marks["eye_left"][0] - marks["eye_right"][0] == pytest.approx(63, abs=0.2)


def test_transferred_landmarks_are_near_the_kits_own(ict_path):
    template = ict.Ict(path=str(ict_path)).model().template
    skin = ~np.isin(template.triangles, np.concatenate(template.eyeballs)).any(1)
    head = replace(template.mesh(template.vertices, 1), triangles=template.triangles[skin])
    found = head.vertices[transferred_landmarks(head, ict_path)]
    error = np.linalg.norm(found - head.vertices[template.landmarks], axis=1)
    assert error[27:].mean() < 2  # nose, eyes and mouth
    assert error[:27].mean() < 8  # jaw and brows, which have no sharp place


@pytest.mark.parametrize(
    "name", ["identity000.obj", "generic_neutral_mesh.obj", "vertex_indices.json"]
)
def test_a_truncated_file_is_named(ict_path, tmp_path, name):
    for kept in ("identity000.obj", "generic_neutral_mesh.obj", "vertex_indices.json"):
        shutil.copyfile(ict_path / "FaceXModel" / kept, tmp_path / kept)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:50_000])
    with pytest.raises(facesim.InputError, match=name):
        ict.Ict(path=str(tmp_path)).heads(0)


def test_a_missing_part_of_the_kit_is_named(tmp_path):
    with pytest.raises(facesim.InputError, match="generic_neutral_mesh"):
        ict.Ict(path=str(tmp_path)).heads(0)
    for name in ("generic_neutral_mesh.obj", "vertex_indices.json", "identity001.obj"):
        (tmp_path / name).touch()
    with pytest.raises(facesim.InputError, match="identity000"):
        ict.Ict(path=str(tmp_path)).heads(0)
