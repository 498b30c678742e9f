"""Each statistic on random scores, and on scores with a known lead for the true face."""

import numpy as np
import pytest
from made_up_cubes import joined, made_up
from scipy.special import ndtr, ndtri
from simulated_experiments import yes_no

import facesim.analysis.accessor  # noqa: F401
from facesim.analysis.measures import chance


def with_leads(*leads, faces=4, seed=0):
    """30 seeds of normal scores, with a model for each lead."""
    random, models = np.random.default_rng(seed), [f"m{k}" for k in range(len(leads))]
    own = np.eye(faces)[:, None, None] * np.array(leads)[:, None]
    scores = own + random.normal(size=(30, faces, 6, len(leads), faces))
    return joined(
        "seed", {k: made_up(0, 0, faces, models=models, scores=s) for k, s in enumerate(scores)}
    )


def test_naming_by_random_scores_is_at_chance():
    cube = with_leads(0, 0)
    assert chance(cube) == 0.25
    for name, result, truth in [
        ("accuracy", cube.facesim.accuracy(), 0.25),
        ("difference", cube.facesim.difference("m0", "m1"), 0),
        ("accuracy", cube.facesim.cumulative_match().sel(top=3), 0.75),
        ("true_rank", cube.facesim.measure("true_rank"), 2.5),
    ]:
        assert (abs(result[name] - truth) < 0.05 * max(truth, 1)).all()
        assert (result.low < result[name]).all() and (result[name] < result.high).all()
    np.testing.assert_allclose(cube.facesim.confusion().mean("seed"), 0.25, atol=0.13)


def test_naming_one_of_two_recovers_a_planted_lead():
    cube, right = with_leads(1.5, 0, faces=2), ndtr(1.5 / 2**0.5)
    np.testing.assert_allclose(cube.facesim.accuracy().accuracy, [right, 0.5], atol=0.06)
    gain = cube.facesim.difference("m0", "m1")
    assert 0 < gain.low < right - 0.5 < gain.high
    assert cube.facesim.measure("true_rank").true_rank[0] == pytest.approx(2 - right, abs=0.06)


@pytest.mark.parametrize("task", ["same_different", "old_new"])
@pytest.mark.parametrize("d_prime", [0, 1.5])
def test_detection_recovers_a_planted_sensitivity_or_none(task, d_prime):
    found = yes_no(task, d_prime, 20, 0, runs=40).facesim.detection().mean()
    assert found.d_prime == pytest.approx(d_prime, abs=0.06)
    assert found.auc == pytest.approx(ndtr(d_prime / 2**0.5), abs=0.01)
    assert found.hit_rate == pytest.approx(ndtr(d_prime - ndtri(0.9)), abs=0.015)
    assert found.false_alarm_rate == pytest.approx(0.1, abs=0.015)


def test_guessing_has_no_threshold_and_no_efficiency():
    blind = made_up().assign(correct=lambda cube: 0 * cube.correct + 1 / 8)
    found = joined("camera_noise", dict.fromkeys((0.1, 0.2), blind)).facesim.efficiency("good")
    assert found.threshold.isnull().all() and found.efficiency.isnull().all()
