import json

import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import roc_auc_score

from facesim import InputError
from facesim.analysis.measures import detection
from facesim.analysis.trials import d_prime


def same_different(evidence):
    """A cube of (face, 3 lights, candidate) evidence with criterion 0. Light 0 is trained."""
    candidates = ["(target)", *(f"d{index}" for index in range(1, evidence.shape[2]))]
    return xr.Dataset(
        {"evidence": (("face", "light", "candidate"), evidence), "criterion": 0.0},
        {
            "candidate": candidates,
            "trained": ("light", [True, False, False]),
            "condition": ("light", ["trained", "inter", "extra"]),
        },
    )


def test_d_prime_worked_by_hand():
    # 8 of 9 hits and 1 of 9 false alarms become 8.5/10 and 1.5/10, and z(0.85) = 1.03643.
    assert d_prime(8 / 9, 1 / 9, 18) == pytest.approx(2 * 1.03643, abs=1e-4)
    assert d_prime(0.84134, 0.5, 10**9) == pytest.approx(1, abs=1e-4)


def test_always_different_has_no_sensitivity():
    result = detection(same_different(np.full((7, 3, 6), -1.0)))
    assert (result.target_trials, result.distractor_trials) == (14, 70)
    assert (result.d_prime, result.auc) == (0, 0.5)


def test_rates_and_auc_by_condition_match_scikit_learn():
    evidence = np.random.default_rng(0).normal(size=(30, 3, 5)).round(1)  # with ties
    evidence[..., 0] += 1
    evidence[0, 2, 3] = np.nan
    result = detection(same_different(evidence), "condition")
    assert set(result.condition.values) == {"inter", "extra"}
    trials, extra = evidence[:, 2], result.sel(condition="extra")
    shown = ~np.isnan(trials)
    signal = np.broadcast_to(np.arange(5) == 0, trials.shape)
    assert extra.auc == pytest.approx(roc_auc_score(signal[shown], trials[shown]))
    assert extra.hit_rate == (trials[:, 0] > 0).mean()
    assert extra.false_alarm_rate == (trials[:, 1:] > 0).sum() / 119


def test_a_sweep_keeps_its_keys_and_pools_its_seeds():
    cube = same_different(np.random.default_rng(0).normal(size=(4, 3, 2)))
    cube = cube.expand_dims(seed=[0, 1], split=["b", "a"])
    result = detection(cube.assign_attrs(swept=json.dumps(["seed", "split"])), include_trained=True)
    assert result.target_trials.to_series().to_dict() == {"b": 24, "a": 24}


def test_an_identification_cube_is_refused():
    with pytest.raises(InputError, match="task=same_different"):
        detection(xr.Dataset({"correct": 1.0}))
