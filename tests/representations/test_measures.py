"""Planted codes, whose make-up is known, and features with no signal."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import facesim.analysis.accessor  # noqa: F401
from facesim.lights.geometry import unit_vectors
from facesim.representations import decoding
from facesim.representations.variance import variance_shares

ANGLES = np.array([[a, e] for a in range(-60, 61, 30) for e in (-40, 0, 40)], float)


def planted(identity, light, faces=12, width=200, seed=0):
    """(F, L, D) with these shares of variance; the light's code is linear in its direction."""
    random, directions = np.random.default_rng(seed), unit_vectors(ANGLES)
    code = (directions - directions.mean(0)) @ random.normal(size=(3, width))
    return (
        identity**0.5 * random.normal(size=(faces, 1, width))
        + light**0.5 * code / code.var(0, ddof=1).mean() ** 0.5
        + (1 - identity - light) ** 0.5 * random.normal(size=(faces, len(ANGLES), width))
    ).astype(np.float32)


def measured(features, trained=False):
    labels = {
        "face": np.arange(len(features)),
        "light": np.arange(len(ANGLES)),
        "azimuth": ("light", ANGLES[:, 0]),
        "elevation": ("light", ANGLES[:, 1]),
        "trained": ("light", np.broadcast_to(trained, len(ANGLES))),
    }
    code = ("face", "light", "code_feature"), features, {"metric": "euclidean"}
    return xr.Dataset({"code": code}, labels).facesim.representation().sel(model="code")


def shares(features):
    faces, views = np.indices(features.shape[:2]).reshape(2, -1)
    return variance_shares(features.reshape(len(faces), -1), faces, views, 0 * views)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("truth", [(1, 0), (0, 1), (0.25, 0.5), (0, 0)])
def test_planted_codes_are_recovered(truth, missing):
    features = planted(*truth)
    features[np.random.default_rng(1).random(features.shape[:2]) < missing] = np.nan
    identity, light, error, guess = measured(features)["value"].values
    assert (identity, light) == pytest.approx(truth, abs=0.03)
    assert error < 6 if truth[1] else error == pytest.approx(guess, abs=2)


def test_the_shares_are_the_variance_components_of_an_analysis_of_variance():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    features = planted(0.3, 0.4, faces=6, width=1)
    faces, lights = np.indices(features.shape[:2]).reshape(2, -1)
    table = pd.DataFrame({"y": features.ravel(), "face": faces, "light": lights})
    face, light, rest = anova_lm(ols("y ~ C(face) + C(light)", table).fit())["mean_sq"]
    parts = np.array([(face - rest) / len(ANGLES), (light - rest) / 6, rest])
    assert shares(features).mean(1) == pytest.approx(parts[:2] / parts.sum(), abs=1e-5)


def test_the_interval_of_a_share_covers_the_truth():
    from scipy.stats import t

    covered = []
    for seed in range(300):
        parts = shares(planted(0.3, 0.4, width=8, seed=seed))
        reach = t.ppf(0.975, 11) * parts.std(1, ddof=1) / 12**0.5
        covered.append(np.abs(parts.mean(1) - (0.3, 0.4)) <= reach)
    assert np.mean(covered, 0) == pytest.approx(0.95, abs=0.04)
    found = measured(planted(0.3, 0.4, width=8, seed=seed))
    assert (found["high"] - found["value"]).values[:2] == pytest.approx(reach, rel=1e-3)


def test_a_code_that_each_face_has_to_itself_does_not_decode_across_faces():
    own = np.zeros((12, len(ANGLES), 12, 3), np.float32)
    own[range(12), :, range(12)] = unit_vectors(ANGLES)
    *_, error, guess = measured(own.reshape(12, len(ANGLES), -1))["value"].values
    assert error == pytest.approx(guess, abs=0.5)


def test_many_faces_are_decoded_in_batches(monkeypatch):
    monkeypatch.setattr(decoding, "_MOST_IMAGES", 70)
    found = measured(planted(0.2, 0.6)).sel(measure="light_error")
    assert found["people"] == 12
    assert found["value"] < 8


def test_trained_views_do_not_count():
    features, trained = planted(0, 0), np.arange(len(ANGLES)) < 7
    features[:, trained] = planted(1, 0)[:, trained]
    assert abs(measured(features, trained)["value"][0]) < 0.02


def test_poses_are_neither_identity_nor_light():
    features = np.stack([planted(0.25, 0.5, seed=k) + 5 * k for k in range(2)], 1)
    faces, views = np.indices((12, 2 * len(ANGLES))).reshape(2, -1)
    found = variance_shares(features.reshape(len(faces), -1), faces, views, views // len(ANGLES))
    assert found.mean(1) == pytest.approx((0.25, 0.5), abs=0.03)


def test_too_few_faces_or_lights_give_nan():
    assert measured(planted(0.3, 0.3, faces=1))["value"].isnull().all()
    assert measured(planted(0.3, 0.3), np.arange(len(ANGLES)) > 0)["value"][:2].isnull().all()
    two = measured(planted(0.3, 0.3, faces=2))
    assert two["value"].notnull().all()
    assert two["low"][:2].isnull().all()
