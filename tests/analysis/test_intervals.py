"""`pytest tests/analysis -k cover -m "slow or not slow" -rP` prints the coverage."""

import json

import numpy as np
import pytest
import xarray as xr
from made_up_cubes import joined, made_up
from scipy.special import ndtr, ndtri
from scipy.stats import binomtest, ttest_1samp
from simulated_experiments import covered, matching, naming, yes_no

import facesim
import facesim.analysis.accessor
from facesim.analysis.summary import summary_table

CLUSTERING = 0, 0.3, 0.6, 1.0  # SDs between people, in probits
DRAWN = (10, 2), (10, 3), (5, 5), (10, 12), (30, 5)  # people, and draws of lights
AIMS = pytest.mark.parametrize(("rate", "most"), [(0.75, 0.98), (0.99, 1)])


def check(found, most):
    print(" ".join(f"{share:.1%}" for share in found))
    assert min(found) >= 0.92 and max(found) <= most


@AIMS
@pytest.mark.parametrize("people", [5, 10, pytest.param(30, marks=pytest.mark.slow)])
def test_intervals_cover_with_a_fixed_split(rate, most, people):
    check([covered(naming(rate, people, sd).facesim.accuracy(), rate) for sd in CLUSTERING], most)


@pytest.mark.parametrize(
    ("rate", "people"),
    [(0.95, 20), (0.05, 20), pytest.param(0.99, 100, marks=pytest.mark.slow)],
)
def test_intervals_cover_where_a_few_people_make_most_errors(rate, people):
    cubes = (naming(rate, people, sd, runs=2000 if people > 20 else 1000) for sd in (1, 1.5))
    check([covered(cube.facesim.accuracy(), rate) for cube in cubes], 0.99)


def test_people_who_are_always_right_or_always_wrong_count_as_one_trial_each():
    right = np.repeat(np.arange(400)[:, None] >= 40, 30, 1)
    cube = xr.Dataset({"correct": (("face", "light"), 1.0 * right)}, {"trained": False})
    found = cube.facesim.accuracy()
    expected = binomtest(360, 400).proportion_ci(method="wilson")
    np.testing.assert_allclose([found.low, found.high], expected, atol=1e-3)


@AIMS
@pytest.mark.parametrize("dim", ["seed", "split_seed"])
def test_intervals_cover_the_draw_of_lights(rate, most, dim):
    check([covered(naming(rate, 10, 0.4, 4, 0.4, dim).facesim.accuracy(), rate)], most)


@pytest.mark.slow
@AIMS
@pytest.mark.parametrize("dim", ["seed", "split_seed"])
@pytest.mark.parametrize("draw_sd", [0.05, 0.4])
def test_intervals_cover_few_and_many_draws(rate, most, dim, draw_sd):
    cubes = (naming(rate, people, 0.4, draws, draw_sd, dim) for people, draws in DRAWN)
    check([covered(cube.facesim.accuracy(), rate) for cube in cubes], most)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["same_different", "old_new"])
@pytest.mark.parametrize("d_prime", [0, 0.954, 3.29])  # an AUC of 0.5, 0.75 and 0.99
def test_yes_no_intervals_cover(task, d_prime):
    cubes = [yes_no(task, d_prime, people, sd) for people in (5, 10) for sd in (0, 0.6)]
    truths = {"auc": ndtr(d_prime / 2**0.5), "d_prime": d_prime, "false_alarm_rate": 0.1}
    for name, truth in (truths | {"hit_rate": ndtr(d_prime - ndtri(0.9))}).items():
        most = 0.985 if name == "auc" and d_prime < 1 else 1
        print(name, end=" ")
        check([covered(cube.facesim.measure(name), truth) for cube in cubes], most)


@pytest.mark.slow
@pytest.mark.parametrize("d_prime", [0, 1.5])
def test_intervals_of_matching_cover(d_prime):
    cubes = [matching(d_prime, people, sd) for people in (10, 30) for sd in (0, 0.6)]
    truths = {"auc": ndtr(d_prime / 2**0.5), "d_prime": d_prime}
    for name, truth in (truths | {"false_alarm_rate": ndtr(-d_prime / 2)}).items():
        check([covered(cube.facesim.measure(name), truth) for cube in cubes], 0.995)


@pytest.mark.slow
@pytest.mark.parametrize("d_prime", [1, 3])
def test_intervals_of_forced_choices_cover(d_prime):
    cube = matching(d_prime, 20, 0.8)
    truths = {"two_alternative": ndtr(d_prime / 2**0.5)}
    truths["match_to_sample"] = cube.match_to_sample.mean().item()  # over 20,000 people
    check([covered(cube.facesim.measure(name), truth) for name, truth in truths.items()], 0.995)


@pytest.mark.slow
def test_intervals_of_the_equal_error_rate_of_matching_cover():
    found = matching(2, 15, 0.7, runs=300).facesim.verification(far=0.1)
    check([covered(found.rename(eer_low="low", eer_high="high"), ndtr(-1))], 0.995)


@pytest.mark.parametrize("name", ["two_alternative", "match_to_sample"])
def test_a_forced_choice_is_its_cells_mean_in_any_selection(name):
    whole = matching(1, 7, 0.5, runs=2).assign_coords(light=[*"abcde"])
    chosen = {}, {"face": [0, 3, 4]}, {"candidate": 0}, {"candidate": [0]}, {"candidate": [0, 2]}
    for cube in map(whole.isel, chosen):
        found = cube.facesim.measure(name, "light").transpose("light", ...)
        np.testing.assert_allclose(found[name], cube[name].mean(["face", "reference"]), 1e-6)
        assert (found.probes == 2 * cube.sizes["face"]).all()
        assert (found.people == cube.sizes["face"]).all()
    perfect = matching(50, 7, 0, runs=1).facesim.measure(name)
    assert perfect.low < 0.99 and perfect.high == pytest.approx(1)


@pytest.mark.parametrize(("rates", "most"), [((0.75, 0.75), 0.98), ((0.99, 0.97), 1)])
def test_intervals_of_differences_cover(rates, most):
    pair = {rate + index: naming(rate, 10, 0.5, seed=index) for index, rate in enumerate(rates)}
    cube = xr.concat(pair.values(), xr.DataArray(["a", "b"], dims="side"), data_vars="all")
    check([covered(cube.facesim.difference("a", "b", along="side"), rates[0] - rates[1])], most)


def test_the_level_sets_the_coverage():
    assert 0.76 < covered(naming(0.75, 10, 0.5).facesim.accuracy(level=0.8), 0.75) < 0.84


def test_an_unbounded_mean_has_the_t_interval_over_people():
    cube = made_up(faces=12).sel(model="good")
    expected = ttest_1samp(cube.margin[:, 1:].mean("light"), 0).confidence_interval()
    found = cube.facesim.measure("margin")
    np.testing.assert_allclose([found.low, found.high], expected, rtol=1e-6)


def test_resamples_leave_people_out_in_groups_or_give_no_interval():
    cube = naming(0.75, 30, 0.5)
    assert 0.92 < covered(fewer := cube.facesim.accuracy(resamples=6), 0.75) < 0.98
    assert fewer.low.mean() < cube.facesim.accuracy().low.mean()
    assert cube.facesim.accuracy(resamples=0).low.isnull().all()


def test_no_interval_is_a_point_or_leaves_its_range_at_the_ceiling_or_floor():
    scores = np.tile(np.eye(8)[:, None, None], (1, 6, 2, 1)) * np.array([1, -1])[:, None]
    cube = made_up(scores=scores)
    twins = joined("split", {"a": cube, "b": cube})
    found = [
        (cube.facesim.accuracy(), 0, 1),
        (cube.facesim.cumulative_match(), 0, 1),
        (cube.facesim.measure("correct"), 0, 1),
        (cube.sel(model="good").facesim.measure("true_rank"), 1, 8),
        (cube.facesim.difference("good", "poor"), -1, 1),
        (cube.facesim.difference("poor", "good"), -1, 1),
        (twins.facesim.difference("a", "b", along="split"), -1, 1),
    ]
    for task in "same_different", "old_new":
        for lead in 50, -50:
            pairs = yes_no(task, lead, 6, 0, runs=3).assign(criterion=lead / 2)
            found += [(pairs.facesim.measure(name), 0, 1)
                      for name in ("auc", "hit_rate", "false_alarm_rate")]  # fmt: skip
            found.append((pairs.facesim.measure("d_prime"), -7, 7))
    for result, least, most in found:
        assert (result.high - result.low > 0.005).all()
        assert (result.low >= least).all() and (result.high <= most + 1e-12).all()


def test_ten_people_without_an_error_allow_what_other_seeds_give():
    cube = xr.Dataset(
        {"correct": (("face", "light"), np.ones((10, 60)))},
        {"face": [f"f{index}" for index in range(10)], "trained": False},
    )
    assert 0.93 < cube.facesim.accuracy().low < 0.987


def test_seeds_that_draw_other_lights_and_people_are_the_units():
    cube = naming(0.7, 10, 0.3, 12, 0.4, "seed", runs=1).isel(model=0)
    each = cube.correct.where(~cube.trained).mean(["face", "light"])
    found = cube.facesim.accuracy()
    expected = ttest_1samp(each, 0).confidence_interval()
    np.testing.assert_allclose([found.low, found.high], expected, atol=0.02)


def test_a_failed_job_is_no_draw_of_lights():
    failed = made_up(scores=np.full((8, 6, 2, 8), np.nan), train=0)
    failed["trained"] = failed.trained & False
    cube = joined("seed", {0: made_up(), 1: made_up(seed=1), 2: failed})
    xr.testing.assert_allclose(cube.facesim.accuracy(), cube.isel(seed=[0, 1]).facesim.accuracy())
    assert "draw" not in summary_table(cube)


def test_split_seed_draws_the_lights_and_keeps_the_faces():
    small = "camera.size=16", "camera.samples=1", "faces.count=4", "models=[correlation]"
    small += "lights=mpi", "split=random", "jobs=1"
    one, swept = facesim.run(*small), facesim.run(*small, "split.seed=0,1,2")
    assert "hold for those lights alone" in summary_table(one)
    assert "the intervals cover that draw" in summary_table(swept)
    assert json.loads(swept.swept) == ["split_seed"]
    np.testing.assert_array_equal(swept.score.sel(split_seed=0), one.score)
    assert len(np.unique(swept.trained.transpose("split_seed", ...), axis=0)) == 3
    found = swept.facesim.accuracy()
    assert found.accuracy.dims == ("model",) and found.people == 4


def test_the_interval_of_an_auc_is_delongs_when_each_person_gives_one_trial():
    cube = yes_no("old_new", 1, 400, 0, runs=1).isel(model=0, light=[0])
    targets, strangers = np.split(cube.evidence.values.ravel(), 2)
    wins = targets[:, None] > strangers
    variance = sum(wins.mean(axis).var(ddof=1) / 400 for axis in (0, 1))
    found = cube.facesim.measure("auc")
    assert found.high - found.low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.02)
