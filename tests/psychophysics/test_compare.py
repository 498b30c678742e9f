import errno
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import roc_auc_score

import facesim
from facesim.analysis.measures import detection
from facesim.cli import main
from facesim.cube import store
from facesim.io.tables import read_table
from facesim.psychophysics import Layout, compare, simulate
from facesim.tasks.identify import outcomes

MODELS = "correlation", "eigenfaces_drop3", "fisherfaces"
SMALL = "camera.size=32", "camera.samples=1", "faces.count=6", f"models=[{','.join(MODELS)}]"
MPI = "lights=mpi", "split=inter_extra_ortho", "task.distractors=5"


@pytest.fixture(scope="module")
def cubes():
    yes_no = ("same_different", "old_new")
    runs = {task: facesim.run(*SMALL, f"task={task}", *MPI) for task in yes_no}
    return runs | {"identify": facesim.run(*SMALL)}


@pytest.fixture
def cube(cubes):
    return cubes["identify"]


@pytest.fixture
def trials(cube):
    table = simulate(cube, "fisherfaces", participants=3).drop(columns=["light", "pose"])
    return table.assign(rt=np.resize([0.75, 1.034], len(table)))


def same(first, second):
    return all(
        getattr(first, name).equals(getattr(second, name))
        for name in ("participants", "curves", "correlations", "consistency", "anova")
    )


@pytest.mark.parametrize("task", ["identify", "same_different", "old_new"])
@pytest.mark.parametrize("model", MODELS)
def test_simulated_observers_are_matched_best_by_their_model(cubes, task, model):
    trials = simulate(cubes[task], model, participants=2, noise=0.3)
    result = compare(cubes[task], trials, by="distance_bin")
    assert result.best_model == model
    assert result.heading.startswith("Simulated observers")


def test_a_model_that_never_errs_is_still_recognised(cube):
    scores = cube.score + 4 * cube.score.std("candidate") * (cube.face == cube.candidate)
    scores = scores.transpose("face", "light", "model", "candidate")
    strong = outcomes(scores.values, np.arange(6), cube.face.values).rename(view="light")
    strong = cube.assign(strong.assign(score=scores)).where(cube.model == "fisherfaces", cube)
    assert strong.correct.sel(model="fisherfaces").min() == 1
    result = compare(strong, simulate(strong, "fisherfaces", 30, noise=1.5))
    assert result.best_model == "fisherfaces"


def test_the_margin_auc_matches_scikit_learn(cube):
    trials = simulate(cube, "fisherfaces", 1)
    cells = cube.sel(face=xr.DataArray(trials.face), light=xr.DataArray(trials.light))
    tested = ~cells.trained.values
    margin = cells.margin.sel(model="correlation")[tested]
    expected = roc_auc_score((trials.face == trials.response)[tested], margin)
    found = compare(cube, trials).consistency.set_index("observer").margin_auc["correlation"]
    assert found == pytest.approx(expected)


def test_a_noiseless_copy_gives_the_cubes_own_curve(cube):
    result = compare(cube, simulate(cube, "fisherfaces", 2, noise=0, lapses=0))
    curve = result.curves.query("observer == 'simulated observers'")["mean"]
    own = cube.correct.sel(model="fisherfaces").groupby("distance_bin").mean(...)
    np.testing.assert_allclose(curve, 100 * own)
    assert result.consistency.kappa[0] == pytest.approx(1)

    other = cube.correct.sel(model="correlation").groupby("distance_bin").mean(...)
    row = result.correlations.query("factor == 'distance_bin' and model == 'correlation'").iloc[0]
    assert row.r_with_trained == pytest.approx(np.corrcoef(own, other)[0, 1])
    assert row.r_without_trained == pytest.approx(np.corrcoef(own[1:], other[1:])[0, 1])


def test_a_noiseless_copy_gives_the_cubes_own_d_prime(cubes):
    cube = cubes["same_different"]
    result = compare(cube, simulate(cube, "correlation", 2, noise=0, lapses=0), by="condition")
    curve = result.curves.query("observer == 'simulated observers' and measure == 'd_prime'")
    own = detection(cube, "condition", include_trained=True).d_prime
    np.testing.assert_allclose(
        curve["mean"], own.sel(model="correlation", condition=list(curve.level))
    )


def test_time_outs_are_dropped_and_over_a_tenth_excludes(cube, trials):
    trials = trials.groupby("participant").head(390).reset_index(drop=True)
    trials.loc[:19, "response"] = ""
    trials.loc[20:38, "rt"] = 3.001  # the first participant misses exactly a tenth
    trials.loc[390 : 390 + 39, "response"] = "None"
    result = compare(cube, trials, timeout=3)
    assert result.participants.missed.tolist() == [39, 40, 0]
    assert result.participants.excluded.tolist() == [False, True, False]
    by_hand = compare(cube, trials.drop([*range(39), *range(390, 780)]))
    assert result.curves.equals(by_hand.curves)
    in_ms = trials.assign(rt=(trials.rt * 1000).round())
    assert same(result, compare(cube, in_ms, timeout=3))
    assert same(result, compare(cube, in_ms.rename(columns={"rt": "rt_(ms)"}), timeout=3))


@pytest.mark.parametrize(
    "column", ["rt", "key_resp.rt", "key_resp_rt", "latency", "Response Time", "resp.RT", "RT (s)"]
)
def test_the_time_out_is_asked_for_and_finds_its_column(cube, trials, column):
    trials.loc[:9, "rt"] = 4.5
    trials = trials.rename(columns={"rt": column})
    assert compare(cube, trials).participants.missed.sum() == 0
    assert compare(cube, trials, timeout=3).participants.missed.tolist() == [10, 0, 0]


def test_a_time_out_is_never_ignored(cube, trials):
    unknown = trials.rename(columns={"rt": "dauer"})
    with pytest.raises(facesim.InputError, match="--timeout needs response times"):
        compare(cube, unknown, timeout=3)
    assert (
        compare(cube, unknown, layout=Layout({"rt": "Dauer"}))
        .participants.median_rt_s.notna()
        .all()
    )
    with pytest.raises(facesim.InputError, match=r"in rt and rating\.rt: choose one"):
        compare(cube, trials.assign(**{"rating.rt": 2.0}), timeout=3)


@pytest.mark.parametrize("task", ["same_different", "old_new"])
@pytest.mark.parametrize("yes", [0.17, 0.8])
def test_blind_observers_of_any_bias_agree_with_no_model(cubes, task, yes):
    trials = simulate(cubes[task], "correlation", 8 if task == "same_different" else 40)
    coin = np.random.default_rng(0).random(len(trials)) < yes
    result = compare(cubes[task], trials.assign(response=np.where(coin, "yes", "no")))
    np.testing.assert_allclose(result.consistency.margin_auc[:-1], 0.5, atol=0.05)
    np.testing.assert_allclose(result.consistency.kappa, 0, atol=0.05)
    assert result.best_model is None


def test_twin_models_have_no_best(cube, trials):
    twins = cube.sel(model=["fisherfaces"] * 2).assign_coords(model=["one", "two"])
    result = compare(twins, trials)
    assert result.best_model is None
    assert "one beats chance, but not two" in str(result)


def test_a_full_disk_leaves_no_part_of_a_comparison(cube, trials, tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", full)
    with pytest.raises(OSError, match="No space"):
        compare(cube, trials).save(tmp_path / "compare")
    assert not list(tmp_path.iterdir())


def test_a_table_as_spreadsheets_save_it(cube, trials, tmp_path):
    expected = compare(cube, trials)
    dressed = trials.astype({"azimuth": float}).rename(columns=str.title)
    text = dressed.to_csv(sep=";", decimal=",", index=False, lineterminator="\n")
    (tmp_path / "a.csv").write_text(f"Pilot;;\n\n{text};;;\n", "utf-8-sig")
    dressed.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    assert same(compare(cube, tmp_path / "a.csv"), expected)
    assert same(compare(cube, tmp_path / "a.xlsx"), expected)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("face", "zed", "row 7: 'zed' is not a face"),
        ("response", "Allen", "row 7: 'Allen' is not a face"),
        ("azimuth", 20, "row 7: the run has no light with azimuth 20"),
        ("elevation", None, "row 7: elevation is empty"),
        ("participant", "", "row 7: participant is empty"),
        (
            "participant",
            "Simulated_001",
            "row 7: the participant .* elsewhere",
        ),
        ("yaw", 30, "row 7: the run has no pose with yaw 30"),
        ("phase", "warm-up", "row 7: phase is 'warm-up'"),
        ("trained", 0, "row 7: people were not trained"),
        ("face_seed", 4, "row 7: these heads are of seed=4"),
        ("simulated", "", "mix simulated observers with people"),
    ],
)
def test_a_bad_row_is_named(cube, trials, tmp_path, column, value, message):
    trials.loc[5, column] = value
    trials.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(facesim.InputError, match=message):
        compare(cube, tmp_path / "t.csv")


def test_a_table_given_twice_is_refused(cube, trials):
    with pytest.raises(facesim.InputError, match="repeats the trials"):
        compare(cube, trials, trials)


def test_a_sweep_needs_a_selection(cube, trials):
    sweep = xr.concat([cube.assign(correct=1 - cube.correct), cube], "camera_noise", "all")
    sweep = sweep.assign_coords(camera_noise=[0.1, 0.0])
    sweep.attrs["swept"] = json.dumps(["camera_noise"])
    with pytest.raises(facesim.InputError, match=r"--select camera_noise=0\.1"):
        compare(sweep, trials)
    assert same(compare(sweep, trials, select={"camera.noise": "0"}), compare(cube, trials))


def test_lights_that_only_a_model_studied_are_no_test_of_it(trials):
    extra = "+models.correlation.also_train={directions:[[75,75]]}"
    cube = facesim.run(*SMALL, extra)
    result = compare(cube, trials, by="light")
    corner = result.curves.query("level == 'az+075_el+075'").set_index("observer")
    assert not corner.trained.any()
    assert corner["mean"].isna().to_dict() == {
        name: name == "correlation" for name in ("simulated observers", *MODELS)
    }
    with pytest.raises(facesim.InputError, match="Every model in the run has also_train"):
        compare(cube.sel(model=["correlation"]), trials)


def test_the_command_keeps_text_as_text_and_earlier_results(cube, tmp_path, capsys):
    names = ["=1+1", "../x", "<b>", "007", "$a^$", "None"]
    cube = cube.assign_coords(face=names, candidate=names)
    store.save(cube, tmp_path / "cube.nc")
    trials = simulate(cube, "correlation", 2).replace({"007": "7"})
    trials.to_csv(tmp_path / "t.csv", index=False)
    command = ["compare", str(tmp_path), str(tmp_path / "t.csv"), "--by", "face"]
    assert main(command) == main(command) == 0
    assert main([*command, "--out", str(tmp_path / "compare")]) == 2
    assert "2 kept, 0 excluded; 792 trials" in capsys.readouterr().out
    curves = tmp_path / "compare_2" / "curves.csv"
    assert {row.text("level") for row in read_table(curves, ["level"])} == set(names)
    assert ",'=1+1," in curves.read_text()
    for table in (tmp_path / "compare").glob("*.csv"):
        assert set(pd.read_csv(table)["data"]) == {"simulated observers"}
