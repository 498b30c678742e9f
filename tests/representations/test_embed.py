"""`facesim.embed`, `facesim.rdm`, and the same measures in a cube."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import facesim
from facesim import InputError

SCENE = ("faces.count=4", "camera.size=24", "lights=list", "split=list", "split.train=[[0,0]]",
         "lights.directions=[[0,0],[30,0],[-30,10],[0,40],[60,-10]]")  # fmt: skip
POSES = "poses=list", "poses.angles=[[0,0,0],[15,0,0]]"
MODELS = "models=[correlation,gabor_jets,rbf]"


@pytest.fixture(scope="module")
def features():
    return facesim.embed(*SCENE, *POSES, MODELS)


def test_features_are_labelled_as_the_images_are(features):
    assert list(features) == ["correlation", "gabor_jets"]
    assert features["correlation"].dims == ("face", "pose", "light", "correlation_feature")
    image = facesim.render(*SCENE, *POSES).isel(face=2, pose=1, light=3)
    model = facesim.fit(*SCENE, *POSES, "models=[gabor_jets]")["gabor_jets"]
    found = features["gabor_jets"].sel(face=image.face, pose=image.pose, light=image.light)
    assert np.allclose(found, model.features(image.values[None])[0], atol=1e-5)


def test_batches_smaller_than_a_face_give_the_same(features, monkeypatch):
    monkeypatch.setattr("facesim.tasks.batches.BATCH_BYTES", 3 * 4 * 24**2)
    again = facesim.embed(*SCENE, *POSES, "models=[correlation]")
    assert np.allclose(again["correlation"], features["correlation"])


def test_matrices_equal_scipys(features):
    own = facesim.rdm(*SCENE, *POSES, MODELS)
    assert own["metric"].values.tolist() == ["euclidean", "cosine"]
    chosen = facesim.rdm(*SCENE, *POSES, MODELS, metric="correlation")
    for matrix in (*own, *chosen):
        rows = features[matrix["model"].item()].sel(face=own.face, pose=own.pose, light=own.light)
        assert np.allclose(matrix, cdist(rows, rows, matrix["metric"].item()), atol=1e-5)
    assert (own["other_azimuth"].values == own["azimuth"].values).all()
    means = features["gabor_jets"].mean(["pose", "light"])
    by_face = facesim.rdm(*SCENE, *POSES, MODELS, by="face").sel(model="gabor_jets")
    assert by_face.dims == ("face", "other_face")
    assert np.allclose(by_face, cdist(means, means, "cosine"), atol=1e-5)


def test_a_run_stores_the_measures_that_the_features_give(features, tmp_path):
    facesim.run(*SCENE, *POSES, MODELS, "task.representation=true", f"out={tmp_path}")
    stored = facesim.open(tmp_path).facesim.representation()
    direct = features.facesim.representation()
    for end in "value", "low", "high":
        assert np.allclose(stored[end].sel(model=direct.model), direct[end], atol=1e-4)
    assert stored["value"].sel(model="rbf").isnull().all()
    assert list((tmp_path / "figures").glob("layers.*"))
    assert len(features.facesim.plot.layers().axes) == 3


def test_mistakes_are_named():
    with pytest.raises(InputError, match="None of these models has features: rbf"):
        facesim.embed(*SCENE, "models=[rbf]")
    with pytest.raises(InputError, match="Did you mean cosine"):
        facesim.rdm(*SCENE, metric="cosin")
    with pytest.raises(InputError, match=r"Choose from: .*light"):
        facesim.rdm(*SCENE, "models=[correlation]", by="lamp")
    with pytest.raises(InputError, match=r"task\.representation=true"):
        facesim.run(*SCENE, "models=[correlation]").facesim.representation()


@pytest.mark.slow
def test_a_sweeps_report_draws_the_layers_of_every_setting(tmp_path):
    sweep = "normalizer=none,log", "task.representation=true"
    facesim.run(*SCENE, MODELS, *sweep, f"out={tmp_path}")
    assert (tmp_path / "figures/layers.svg").exists()
    assert "The light was decoded for unseen faces" in (tmp_path / "report.html").read_text("utf-8")
