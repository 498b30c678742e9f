"""Each study's statistics, on results that hold no effect and on results that hold a known one."""

import json

import numpy as np
import pytest
import xarray as xr
from made_up_cubes import joined, made_up

import facesim
from facesim.studies import (
    jackson_interpolation,
    jackson_naming,
    multiple_lights,
    normalizer_study,
    shadows,
    viewpoint,
    yale_b,
)

SMALL = "camera.size=16", "camera.samples=1", "models=[correlation]", "faces.count=4", "jobs=1"
EFFECT = pytest.mark.parametrize("effect", [0, 1], ids=["no signal", "planted"])


def planted(cube, correct):
    return cube.assign(correct=xr.zeros_like(cube.correct) + correct)


@EFFECT
def test_viewpoint_contrasts(effect):
    falls = {"inter": 0.002, "extra": 0.004, "ortho up": 0.006, "ortho down": 0.010}  # a degree
    condition, angle = np.repeat(list(falls), 3), np.tile([15.0, 30, 45], 4)
    correct = 0.9 - effect * angle * np.repeat(list(falls.values()), 3)
    noise = np.random.default_rng(0).normal(0, 0.002, (5, 6, 12))
    upright = np.char.startswith(condition, "ortho")
    coords = {"face": [f"f{index}" for index in range(6)], "seed": range(5), "trained": False}
    coords |= {"condition": ("pose", condition)}
    coords |= {"yaw": ("pose", angle * ~upright), "pitch": ("pose", angle * upright)}
    cube = xr.Dataset({"correct": (("seed", "face", "pose"), correct + noise)}, coords)
    found = viewpoint.contrasts(cube).to_dataframe()
    expected = {"inter − extra": 0.06, "extra − ortho": 0.12, "up − down": 0.12, "slope": 0.165}
    for name, value in (expected | {"slope: extra − inter": 0.06}).items():
        assert found["mean"][name] == pytest.approx(effect * value, abs=0.002)
        assert 0 < found["high"][name] - found["low"][name] < 0.01


def test_own_score_is_the_targets_under_same_different():
    cube = facesim.run(*SMALL, "lights=mpi", "task=same_different", "task.distractors=1")
    own = viewpoint.with_own_score(cube).own_score
    np.testing.assert_array_equal(own, cube.score.sel(candidate="(target)"))


@EFFECT
def test_separation_and_its_contrasts(effect):
    condition = ["trained", "inter", "extra", "ortho", "ortho"]
    lead = 1 + effect * np.array([9, 4, 1, 3, 2])
    evidence = np.tile([0.5, 1.5, -0.5], (3, 5, 1))
    evidence[..., 0] += lead
    coords = {"face": ["f0", "f1", "f2"], "candidate": ["(target)", "f3", "f4"]}
    coords |= {"condition": ("light", condition), "elevation": ("light", [0, 0, 0, -10, 10])}
    coords |= {"trained": ("light", np.arange(5) == 0)}
    cube = xr.Dataset({"evidence": (("face", "light", "candidate"), evidence)}, coords)
    cube, measure = jackson_interpolation.with_measure(cube)
    each = jackson_interpolation.by_condition(cube, measure)[measure]
    np.testing.assert_allclose(each, 1 + effect * np.array([4, 1, 2.5]))
    found = jackson_interpolation.contrasts(cube)[measure]
    np.testing.assert_allclose(found, effect * np.array([3, 1.5, 1.5, 1]), atol=1e-12)


@EFFECT
def test_accuracy_by_distance_and_errors_by_subset(effect):
    cube = made_up()
    cube = planted(cube, 0.9 - effect * cube.azimuth / 100).sel(model="good")
    fall = effect * np.array([0, 0.15, 0.3, 0.45, 0.6, 0.75])
    np.testing.assert_allclose(jackson_naming.by_distance(cube).accuracy, 0.9 - fall)
    errors = yale_b.errors(cube)
    np.testing.assert_allclose(errors[yale_b.ERROR], 0.1 + fall[1:])
    assert ((errors.low < errors[yale_b.ERROR]) & (errors[yale_b.ERROR] < errors.high)).all()


@EFFECT
def test_the_cost_of_cast_shadows(effect):
    sides = {"cast": planted(made_up(), 0.8 - 0.3 * effect), "attached": planted(made_up(), 0.8)}
    cost = shadows.cost(joined("renderer_shadows", sides))
    np.testing.assert_allclose(cost.difference, 0.3 * effect)


@EFFECT
def test_lamps_are_counted_in_the_named_conditions_alone(effect):
    cube = made_up().assign_coords(light=["trained", "frontal", "a", "b", "ab", "abc"])
    conditions = {name: list(name) for name in cube.light.values[2:]}
    cube = cube.assign_attrs(config=json.dumps({"lights": {"conditions": conditions}}))
    correct = xr.DataArray([1, 1, 0.6, 0.6, 0.6 - 0.1 * effect, 0.6 - 0.2 * effect], dims="light")
    found = multiple_lights.by_lamps(planted(cube, correct)).sel(model="good")
    assert found.lamps.values.tolist() == [1, 2, 3]
    np.testing.assert_allclose(found.accuracy, 0.6 - effect * np.array([0, 0.1, 0.2]))


@EFFECT
def test_the_normalizer_studys_means_weigh_subsets_equally(effect):
    correct = xr.DataArray(0.5 + effect * np.array([0.5, 0.3, 0.2, 0.1, -0.4, 0]), dims="light")
    found = normalizer_study.means(planted(made_up(), correct)).sel(model="good")
    assert found["all"] == pytest.approx(0.5 + effect * (0.4 + 0.2 + 0.1 - 0.4) / 4)
    assert found["untrained"] == pytest.approx(0.5 + effect * (0.3 + 0.2 + 0.1 - 0.4) / 4)
