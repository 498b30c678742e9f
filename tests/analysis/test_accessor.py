import json

import numpy as np
import pytest
import xarray as xr
from made_up_cubes import joined, made_up
from sklearn.metrics import confusion_matrix, top_k_accuracy_score

import facesim.analysis.accessor
from facesim import InputError
from facesim.analysis.measures import by_light


def test_accuracy_is_the_mean_of_the_untrained_cells():
    cube = made_up(train=2)
    expected = (
        cube.correct.isel(light=~cube.trained).groupby("distance_bin").mean(["face", "light"])
    )
    result = cube.facesim.accuracy("distance_bin")
    xr.testing.assert_allclose(result.accuracy, expected.transpose("model", ...))
    assert result.probes.sel(model="good").values.tolist() == [16, 16, 8]
    whole = cube.facesim.accuracy(include_trained=True)
    np.testing.assert_allclose(whole.accuracy, cube.correct.mean(["face", "light"]))


@pytest.mark.parametrize("by", ["distance_bin", "light", "face", ["subset", "trained"]])
@pytest.mark.parametrize("dim", ["split", "model", "faces_count"])
def test_each_slice_of_a_sweep_is_its_single_run(dim, by):
    runs = {"a": made_up(train=0), "b": made_up(train=3, faces=5 if dim == "faces_count" else 8)}
    if dim == "model":
        runs = {label: run.sel(model="good", drop=True) for label, run in runs.items()}
    whole = joined(dim, runs).facesim.accuracy(by)
    for label, run in runs.items():
        single = run.facesim.accuracy(by)
        part = whole.sel({dim: label}, drop=True)
        assert part.probes.sum() == single.probes.sum()
        for name in single.data_vars:
            np.testing.assert_allclose(part[name].reindex_like(single), single[name])


def test_poses_are_pooled_each_with_its_own_training():
    cube = joined("pose", {"left": made_up(train=0), "right": made_up(train=5)})
    cells = cube.correct.where(~cube.trained & (cube.distance_bin == 15))
    result = cube.facesim.accuracy("distance_bin").sel(distance_bin=15)
    np.testing.assert_allclose(result.accuracy, cells.mean(["face", "light", "pose"]))


def test_seeds_add_people_only_where_faces_are_sampled():
    results = {}
    for source in "builtin", "yaleb":
        sweep = joined("seed", {seed: made_up(source=source) for seed in range(4)})
        results[source] = sweep.facesim.accuracy()
        assert (sweep.facesim.accuracy("seed").people == 8).all()
    xr.testing.assert_allclose(results["yaleb"].low, made_up().facesim.accuracy().low)
    assert (results["builtin"].people == 32).all()
    widths = {source: result.high - result.low for source, result in results.items()}
    np.testing.assert_allclose(widths["builtin"] / widths["yaleb"], 0.5, atol=0.1)


@pytest.mark.parametrize("dim", ["faces", "experiment"])
def test_each_job_counts_people_by_its_source_whatever_its_option_is_called(dim):
    sources = {"sampled": "builtin.Builtin", "my_scans": "meshes.Meshes"}
    jobs = [
        {
            "name": f"{name}_{seed}",
            "labels": {dim: name, "seed": seed},
            "config": {"faces": {"_target_": f"facesim.faces.{c}"}},
        }
        for name, c in sources.items()
        for seed in range(2)
    ]
    seeds = joined("seed", {seed: made_up() for seed in range(2)})
    both = joined(dim, dict.fromkeys(sources, seeds)).assign_attrs(jobs=json.dumps(jobs))
    assert both.facesim.accuracy().people.sel(model="good").values.tolist() == [16, 8]
    for name, people in ("sampled", 16), ("my_scans", 8):
        assert (both.sel({dim: name}).facesim.accuracy().people == people).all()


def test_missing_cells_are_not_wrong():
    scores = np.tile(np.eye(8)[:, None, None], (1, 6, 2, 1))
    scores[:3, 2:], scores[:, :, 1] = np.nan, np.nan
    cube = made_up(scores=scores)
    for result in cube.facesim.accuracy(), cube.facesim.cumulative_match().sel(top=1):
        np.testing.assert_equal(result.accuracy.values, [1, np.nan])
        np.testing.assert_equal(result.high.values, [1, np.nan])
    np.testing.assert_equal(cube.facesim.confusion().sel(model="good").values, np.eye(8))
    table = cube.facesim.tidy()
    assert len(table) == 8 * 5 - 3 * 4
    assert (table.correct == 1).all() and not table.trained.any()


def test_differences_are_paired_on_the_probes_that_both_were_tested_on():
    first, second = (made_up(train=train).sel(model="good", drop=True) for train in (0, 1))
    cube = joined("model", {"a": first, "b": second, "twin": first})
    result = cube.facesim.difference("a", "b")
    shared = slice(2, None)
    assert result.difference == pytest.approx((first.correct - second.correct)[:, shared].mean())
    assert result.probes == 8 * 4
    twin = cube.facesim.difference("a", "twin", "distance_bin")
    assert not twin.difference.any() and (twin.low == -twin.high).all()
    same_distance = cube.facesim.difference("a", "b", "distance_bin")
    assert same_distance.sizes["distance_bin"] == 0  # these two agree on no light's distance
    with pytest.raises(InputError, match="Did you mean twin"):
        cube.facesim.difference("a", "twins")


def test_confusions_and_ranks_agree_with_scikit_learn():
    cube = made_up().sel(model="poor")
    tests = cube.isel(light=slice(1, None))
    truth, scores = np.repeat(cube.face.values, 5), tests.score.values.reshape(40, 8)
    expected = confusion_matrix(truth, tests.predicted.values.ravel(), normalize="true")
    np.testing.assert_allclose(cube.facesim.confusion(), expected)
    curve = [top_k_accuracy_score(truth, scores, k=k) for k in range(1, 8)]
    np.testing.assert_allclose(cube.facesim.cumulative_match().accuracy, [*curve, 1])


def test_ties_share_credit():
    black = made_up(faces=12, scores=np.zeros((12, 6, 2, 12)))
    for cube in black, black.drop_dims("candidate"):
        np.testing.assert_allclose(cube.facesim.confusion(), 1 / 12)
        curve = cube.facesim.cumulative_match().accuracy.sel(model="good")
        np.testing.assert_allclose(curve, np.arange(1, 13) / 12)
    cube = made_up(faces=5, scores=np.tile([2.0, 2, 1, 1, 1], (5, 6, 2, 1)))
    np.testing.assert_allclose(cube.facesim.confusion()[0], [[0.5, 0.5, 0, 0, 0]] * 5)
    curve = cube.facesim.cumulative_match("face").accuracy.sel(model="good", face="f003")
    np.testing.assert_allclose(curve, [0, 0, 1 / 3, 2 / 3, 1])


def test_a_face_that_a_job_lacks_is_no_candidate_there():
    black = {n: made_up(faces=n, scores=np.zeros((n, 6, 2, n))) for n in (2, 4)}
    rates = joined("faces_count", black).drop_dims("candidate").facesim.confusion()
    np.testing.assert_equal(rates.sel(faces_count=2).values[0, 0], [0.5, 0.5, np.nan, np.nan])


def test_plots_show_the_numbers_and_keep_dollars_as_text(tmp_path):
    from matplotlib import pyplot

    models = (r"$\no$", "_b")
    cube = joined("split", {s: made_up(train=t, models=models) for s, t in (("a", 0), ("b", 3))})
    curves = cube.facesim.plot.curves()
    expected = cube.facesim.accuracy("distance_bin").accuracy.sel(split="b", model="_b")
    np.testing.assert_allclose(
        curves.axes[1].lines[-1].get_ydata(), 100 * expected.dropna("distance_bin")
    )
    assert len(curves.legends[0].texts) == 2
    sphere = cube.sel(split="b").facesim.plot.sphere()
    assert sphere.axes[0].lines[0].get_xydata().tolist() == [[45, 0]]
    one = cube.sel(split="a").facesim.plot
    for figure in curves, sphere, one.heatmap("subset", "model"), one.confusion():
        figure.savefig(tmp_path / "figure.svg")
    assert len(one.cumulative_match().axes[0].lines) == 2
    pyplot.close("all")


@pytest.mark.parametrize("task", ["same_different", "old_new"])
def test_yes_no_measures_are_those_of_detection_with_intervals(task):
    small = "camera.size=16", "camera.samples=1", "faces.count=5", "task.distractors=3"
    cube = facesim.run(*small, f"task={task}", "lights=mpi", "models=[correlation]")
    expected = cube.facesim.detection("distance_bin")
    for name in "d_prime", "hit_rate", "false_alarm_rate":
        result = cube.facesim.measure(name, "distance_bin")
        np.testing.assert_allclose(result[name], expected[name], atol=1e-6)
        assert ((result.low <= result[name] + 1e-9) & (result[name] <= result.high + 1e-9)).all()
    with pytest.raises(InputError, match="detection"):
        cube.facesim.accuracy()


def test_efficiency_is_the_squared_ratio_of_the_thresholds():
    def at(noise):
        rates = 0.75 - 0.1 * np.log2(noise / np.array([0.2, 0.1]))
        return made_up().assign(correct=lambda cube: 0 * cube.correct + rates)

    cube = joined("camera_noise", {noise: at(noise) for noise in (0.05, 0.15, 0.4)})
    np.testing.assert_allclose(cube.facesim.efficiency("good").efficiency, [1, 0.25])


def test_the_sphere_keeps_apart_seeds_that_trained_on_different_lights():
    cube = joined("seed", {0: made_up(train=0), 1: made_up(train=3)})
    values, trained = by_light(cube, "accuracy")
    assert trained.argmax("light").values.tolist() == [0, 3]
    xr.testing.assert_allclose(
        values.variable, cube.correct.mean("face").variable.transpose(*values.dims)
    )
