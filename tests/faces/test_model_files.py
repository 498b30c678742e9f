"""Basel and GNM, on files in their layouts that hold one of our own heads."""

import json

import h5py
import numpy as np
import pytest

from facesim import InputError
from facesim.faces.builtin import Builtin, builtin_model
from facesim.faces.landmarks import NAMES
from facesim.faces.morphable.basel import Basel
from facesim.faces.morphable.gnm import Gnm
from facesim.seeds import stream

HEAD = Builtin(align="none", albedo=1, distinctiveness=0.5).heads(-1).mesh(0)
EYEBALLS = builtin_model().template.eyeballs
COUNT = len(HEAD.vertices)
# Two modes: shifts along x and y, with SDs of 2 and 3 mm.
MODES = np.broadcast_to(np.array([[[2.0, 0, 0]], [[0, 3.0, 0]]]), (2, COUNT, 3))
WEIGHTS = stream(0, "shape", 3).standard_normal(2, np.float32)
FACE_3 = HEAD.vertices + np.tensordot(WEIGHTS, MODES, 1)


def write_basel(file, scaled=False):
    basis = MODES.reshape(2, -1).T
    lengths = np.linalg.norm(basis, axis=0)
    marks = [
        {"id": f"{side}.eye.pupil.center", "coordinates": HEAD.vertices[ball[0]].tolist()}
        for side, ball in zip(("right", "left"), EYEBALLS, strict=True)
    ]
    with h5py.File(file, "w") as stored:
        for part, mean, gain in (
            ("shape", HEAD.vertices, 1),
            ("color", np.full(3 * COUNT, 0.5), 0.01),
        ):
            stored[f"{part}/model/mean"] = mean.ravel()
            stored[f"{part}/model/pcaBasis"] = gain * basis if scaled else basis / lengths
            stored[f"{part}/model/pcaVariance"] = (gain * lengths) ** 2
        stored["shape/representer/cells"] = HEAD.triangles.T.astype(np.uint32)
        text = json.dumps(marks).encode()
        stored["metadata/landmarks/json"] = text if scaled else np.array([text])
    return str(file)


def write_gnm(file, turn=(1, 1, 1), **changes):
    eyeball = np.isin(np.arange(COUNT), EYEBALLS)
    iris = np.isin(np.arange(COUNT), np.array(EYEBALLS)[:, :100])
    groups = {
        "skin": ~eyeball,
        "scleras": eyeball & ~iris,
        "irises": iris,
        "eye_exteriors": ~eyeball & eyeball,
    }
    # A cornea, which must be left out.
    groups = {name: np.r_[g, [name == "eye_exteriors"] * 3] for name, g in groups.items()}
    arrays = {
        "template_vertex_positions": np.vstack([HEAD.vertices * turn, np.eye(3)]) / 1000,
        "vertex_identity_basis": np.pad(MODES, ((0, 0), (0, 3), (0, 0))) / 1000,
        "triangles": np.vstack([HEAD.triangles, COUNT + np.arange(3)]),
        "vertex_groups": np.array(list(groups.values()), np.float32),
        "vertex_group_names": np.array(list(groups)),
    }
    np.savez(file, **arrays | changes)
    return str(file)


@pytest.mark.parametrize("scaled", [False, True])
def test_basel_samples_the_stored_gaussians(tmp_path, scaled):
    head = Basel(path=write_basel(tmp_path / "model.h5", scaled), align="none").heads(0).mesh(3)
    np.testing.assert_allclose(head.vertices, FACE_3, atol=1e-3)
    np.testing.assert_allclose(head.landmarks["eye_left"], FACE_3[EYEBALLS[1][0]], atol=1e-3)
    np.testing.assert_allclose(head.albedo[:, 2], 0.21404, atol=1e-4)  # sRGB 0.5
    assert abs(head.albedo[0, 0] - 0.21404) > 1e-3
    assert tuple(head.landmarks) == NAMES


def test_gnm_is_read_in_metres_and_given_landmarks_and_colours(tmp_path):
    write_gnm(tmp_path / "gnm_head.npz")
    head = Gnm(path=str(tmp_path), align="none").heads(0).mesh(3)
    np.testing.assert_allclose(head.vertices, FACE_3, atol=1e-3)
    shift = FACE_3[0] - HEAD.vertices[0]
    errors = [np.linalg.norm(head.landmarks[n] - shift - HEAD.landmarks[n]) for n in NAMES]
    assert np.mean(errors) < 1.5
    assert head.texture.std() > 0.01


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"turn": (1, -1, -1)}, "not an upright head"),
        ({"turn": (3, 3, 3)}, "not in mm, cm or m"),
        ({"vertex_identity_basis": np.zeros((2, 5, 3))}, "do not fit together"),
        ({"vertex_group_names": np.array(list("abcd"))}, "no vertex group skin"),
        ({"vertex_group_names": np.array(list("abcd"), object)}, "not a GNM"),  # a pickle
    ],
)
def test_a_gnm_file_that_is_no_head_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        Gnm(path=write_gnm(tmp_path / "head.npz", **changes)).heads(0)


@pytest.mark.parametrize(
    ("source", "write", "name"), [(Basel, write_basel, "a.h5"), (Gnm, write_gnm, "a.npz")]
)
def test_a_truncated_or_absent_file_is_named(tmp_path, source, write, name):
    with pytest.raises(InputError, match="has 0"):
        source(path=str(tmp_path)).heads(0)
    file = tmp_path / name
    write(file)
    file.write_bytes(file.read_bytes()[:100_000])
    with pytest.raises(InputError, match=name):
        source(path=str(file)).heads(0)


def test_a_file_from_basels_own_library_is_read_though_it_has_no_pupils(real_data):
    file = real_data / "basel-layout.h5"
    with pytest.raises(InputError, match=r"pupils.*faces\.align=none"):
        Basel(path=str(file)).heads(0)
    head = Basel(path=str(file), align="none").heads(0).mesh(3)
    with h5py.File(file) as stored:
        mean, basis, variance = (
            stored[f"shape/model/{k}"][()] for k in ("mean", "pcaBasis", "pcaVariance")
        )
    weights = np.sqrt(variance) * stream(0, "shape", 3).standard_normal(10, np.float32)
    np.testing.assert_allclose(head.vertices.ravel(), mean + basis @ weights, atol=1e-4)
