import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import ttest_rel

import facesim
from facesim.analysis.tables import printed
from facesim.studies import viewpoint

SMALL = "experiment=viewpoint", "camera.samples=1", "poses.frames=1", "cache=false"
MODELS = "feature_matching", "rbf", "linear_combination", "alignment", "active_appearance"


@pytest.fixture(scope="module")
def cube():
    return facesim.run(*SMALL, "camera.size=112", "faces.count=6", "task.distractors=2")


def own_scores(cube, model):
    """By condition: the targets' mean score for themselves, at 30° from the frontal view."""
    found = viewpoint.curves(viewpoint.with_own_score(cube), "own_score")["own_score"]
    return {c: found.sel(model=model, condition=c, rotation=30) for c in viewpoint.CONDITIONS}


def test_more_features_match_between_the_views_than_beyond_them(cube):
    inter, *others = own_scores(cube, "feature_matching").values()
    assert inter > max(others)


def test_linear_combination_fails_off_the_trained_axis_where_alignment_does_not(cube):
    inter, extra, up, down = own_scores(cube, "linear_combination").values()
    assert min(inter, extra) > max(0.65, up + 0.2, down + 0.2)
    assert min(own_scores(cube, "alignment").values()) > 0.45


def test_the_curves_are_the_cubes_own_d_primes(cube):
    by_pose = cube.facesim.detection(by="pose")["d_prime"]
    found = viewpoint.curves(cube, "d_prime")["d_prime"]
    for condition, pose in ("extra", "yaw-030_pitch+000"), ("ortho down", "yaw+000_pitch-030"):
        expected = by_pose.sel(pose=f"{pose}_roll+000")
        np.testing.assert_allclose(found.sel(condition=condition, rotation=30), expected)
    assert len(printed(viewpoint.tables(cube)).splitlines()) == 1 + 2 * (3 + 4 * len(MODELS))
    panels = viewpoint.figures(cube)["viewpoint"].axes
    assert [axes.get_title() for axes in panels] == list(MODELS)


def test_contrasts_are_paired_t_intervals_over_seeds_at_the_shared_rotations():
    cube = facesim.run(*SMALL, "models=[rbf]", "camera.size=16", "faces.count=4", "task=identify",
                       "seed=0,1,2")  # fmt: skip
    correct = cube["correct"].sel(model="rbf").where(abs(cube["yaw"]) <= 45)
    inter, extra = (
        correct.where(cube["condition"] == name).mean(["face", "pose", "light"])
        for name in ("inter", "extra")
    )
    found = viewpoint.contrasts(cube).sel(model="rbf", contrast="inter − extra")
    expected = ttest_rel(inter, extra).confidence_interval()
    np.testing.assert_allclose([found["low"], found["high"]], expected, atol=1e-5)
    assert "extra − ortho" in printed(viewpoint.tables(cube))


def test_objects_lack_landmarks_and_the_other_models_run():
    keys = "faces=objects", "faces.count=4", "task=identify", "camera.size=32"
    cube = facesim.run(*SMALL, *keys, "models.feature_matching.features=30")
    failed = cube["model"][cube["failure"] != ""].values.tolist()
    assert failed == ["linear_combination", "active_appearance"]
    assert "facial landmarks" in cube["failure"].sel(model=failed[0]).item()
    assert len(viewpoint.figures(cube)["viewpoint"].axes) == 3


def test_photographs_lack_landmarks_and_shape(tmp_path):
    rows, random = ["file,face,azimuth,elevation"], np.random.default_rng(0)
    for face, azimuth in np.ndindex(2, 2):
        name = f"{face}{azimuth}.png"
        Image.fromarray(random.integers(0, 256, (20, 20), np.uint8)).save(tmp_path / name)
        rows.append(f"{name},p{face},{60 * azimuth},0")
    (tmp_path / "table.csv").write_text("\n".join(rows))
    keys = "faces=photos", f"faces.path={tmp_path}", "camera.size=16", "split=single_frontal"
    cube = facesim.run(*keys, f"models=[{','.join(MODELS)}]")
    lacking = ["photographs lack" in reason for reason in cube["failure"].values]
    assert lacking == [False, False, True, True, True]
    assert printed(viewpoint.tables(cube)) == "" and viewpoint.figures(cube) == {}


def test_the_example_counts_and_draws_the_matches(tmp_path, monkeypatch, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/feature_matches.py"))
    monkeypatch.chdir(tmp_path)
    example["main"](["faces.count=2", "camera.size=96", "camera.samples=1", "cache=false"])
    near, far = (float(row.split()[2]) for row in capsys.readouterr().out.splitlines()[1:3])
    assert near > far > 0
    assert (tmp_path / "feature_matches.png").exists()
