"""Analysis takes memory in proportion to the faces, and the same numbers come of it in parts."""

import tracemalloc

import numpy as np
import pytest
import xarray as xr
from made_up_cubes import joined, made_up
from simulated_experiments import yes_no

import facesim.analysis.accessor  # noqa: F401
from facesim import InputError
from facesim.analysis import trials
from facesim.compute import resources
from facesim.report.page import write_report


def many(faces):
    """A cube with no scores, in which `poor` takes each face for the next under most lights."""
    cube = made_up().drop_dims("candidate").isel(face=np.zeros(faces, int))
    names = np.array([f"f{index:05}" for index in range(faces)])
    wrong = (cube.model == "poor") & (cube.azimuth > 15) & (cube.face == cube.face)
    given = xr.where(wrong, *(xr.Variable("face", np.roll(names, k)) for k in (-1, 0)))
    results = {"correct": 1.0 - wrong, "true_rank": 1.0 + wrong, "predicted": given}
    cube = cube.assign({name: values.variable for name, values in results.items()})
    return cube.assign_coords(face=names, studied=faces, yaw=0, pitch=0, roll=0)


@pytest.mark.slow
def test_the_report_of_many_faces_holds_nothing_of_faces_squared(tmp_path):
    write_report(many(101), tmp_path)  # which imports all that it needs
    cube = many(10_000)
    tracemalloc.start()
    write_report(cube, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000**2
    assert "f00000 → f00001" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "figures" / "gallery_size.svg").exists()


def test_a_matrix_that_cannot_fit_points_to_the_pairs(monkeypatch):
    monkeypatch.setattr(resources, "memory_limit", lambda: 1e9)
    with pytest.raises(InputError, match="confused_pairs"):
        many(10_000).facesim.confusion()


def test_the_pairs_are_the_matrixs_largest_mistakes():
    cube = joined("seed", {0: made_up(), 1: made_up(seed=1, faces=5)})
    matrix, pairs = cube.facesim.confusion(), cube.facesim.confused_pairs(3)
    for at in ({"seed": seed, "model": model} for seed in (0, 1) for model in ("good", "poor")):
        own, found = matrix.sel(at), pairs.sel(at).dropna("pair")
        mistakes = own.where(own.face != own.candidate).fillna(0).values.ravel()
        np.testing.assert_allclose(found.share, np.sort(mistakes)[::-1][: found.sizes["pair"]])
        np.testing.assert_allclose(own.sel(face=found.true, candidate=found.chosen), found.share)
        np.testing.assert_allclose(found.probes, 5 * found.share)


def test_right_answers_and_ties_are_in_no_pair():
    for scores in np.tile(np.eye(8)[:, None, None], (1, 6, 2, 1)), np.zeros((8, 6, 2, 8)):
        pairs = made_up(scores=scores).facesim.confused_pairs()
        assert not pairs.probes.any() and (pairs.true == "").all()


def test_trials_in_parts_give_what_they_give_whole(monkeypatch):
    named = joined("seed", {0: made_up(), 1: made_up(train=2)}).facesim
    paired = yes_no("same_different", 1, 6, 0.5, runs=3).facesim

    def results():
        by_rank = named.by_gallery_size([3], "subset")
        return named.accuracy("light"), by_rank, paired.verification(far=0.1), paired.detection()

    whole = results()
    monkeypatch.setattr(trials, "_CELLS_AT_ONCE", 1)
    for expected, found in zip(whole, results(), strict=True):
        xr.testing.assert_allclose(found, expected)
