from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from made_up_cubes import joined, made_up

import facesim
import facesim.analysis.accessor
from facesim import InputError
from facesim.analysis.measures import chance


def in_every_gallery(scores, size):
    """Each model's accuracy, over all the galleries of a size that hold the probe's face."""
    credits = []
    for gallery in map(list, combinations(range(len(scores)), size)):
        among = scores[gallery][..., gallery]
        leaders = among == among.max(-1, keepdims=True)
        credits.append(np.einsum("ivmi->ivm", leaders / leaders.sum(-1, keepdims=True)))
    return np.mean(credits, (0, 1, 2))


@pytest.mark.parametrize("decimals", [0, 6])  # with many ties, and with none
def test_it_is_the_mean_over_every_gallery(decimals):
    scores = made_up().score.values.round(decimals)
    cube = made_up(scores=scores)
    found = cube.facesim.by_gallery_size(range(1, 9)).accuracy
    expected = [in_every_gallery(scores[:, 1:], size) for size in range(1, 9)]
    np.testing.assert_allclose(found.T, expected)
    # Without scores, a tie below the top counts as its mid-rank, which is exact at both ends.
    bare = cube.drop_dims("candidate").facesim.by_gallery_size(range(1, 9)).accuracy
    np.testing.assert_allclose(bare.sel(gallery_size=[2, 8]), found.sel(gallery_size=[2, 8]))
    np.testing.assert_allclose(bare, found, atol=0.015 if decimals == 0 else 1e-12)


@pytest.mark.parametrize("by", [None, "subset", "face"])
def test_the_whole_gallery_gives_accuracy_and_its_interval(by):
    cube = made_up(faces=20, scores=made_up(faces=20).score.values.round())
    found = cube.facesim.by_gallery_size(by=by)
    assert found.gallery_size.values.tolist() == [2, 3, 5, 10, 20]
    xr.testing.assert_allclose(found.sel(gallery_size=20, drop=True), cube.facesim.accuracy(by))


@pytest.mark.parametrize("spread", [0, 1])  # identical faces, and random scores
def test_no_signal_gives_one_in_the_gallerys_size(spread):
    scores = spread * np.random.default_rng(0).normal(size=(100, 6, 40, 100))
    cube = made_up(faces=100, models=[f"m{k}" for k in range(40)], scores=scores)
    found = cube.drop_dims("candidate").facesim.by_gallery_size([2, 5, 20])
    guess = 1 / found.gallery_size
    np.testing.assert_allclose(found.accuracy.mean("model"), guess, atol=0.005 * spread + 1e-12)
    assert ((found.low <= guess) & (guess <= found.high)).mean() >= 0.92


def test_it_predicts_real_smaller_runs():
    keys = "camera.size=16", "camera.samples=1", "models=[correlation]", "jobs=1"
    keys += ("split=single_frontal",)
    whole, part = (facesim.run(*keys, f"faces.count={count}") for count in (6, 4))
    first = whole.score.isel(face=slice(4), candidate=slice(4))
    np.testing.assert_allclose(first, part.score, atol=1e-5)  # so any gallery is a real run
    found = whole.facesim.by_gallery_size(4).accuracy.item()
    tested = whole.score.values[:, ~whole.trained.values]
    assert whole.facesim.accuracy().accuracy < found == pytest.approx(in_every_gallery(tested, 4))


def test_selected_faces_were_still_named_among_all():
    cube = made_up().assign_coords(studied=8)
    some, bare = (own.isel(face=[0, 1, 2]) for own in (cube, cube.drop_dims("candidate")))
    xr.testing.assert_allclose(some.facesim.by_gallery_size(), bare.facesim.by_gallery_size())
    assert chance(bare) == chance(some.drop_vars("studied")) == 1 / 8
    with pytest.raises(InputError, match="use all its faces"):
        bare.drop_vars("studied").facesim.by_gallery_size()


def test_each_job_of_a_sweep_has_its_own_gallery():
    runs = {count: made_up(faces=count).assign_coords(studied=count) for count in (4, 8)}
    found = joined("faces_count", runs).facesim.by_gallery_size()
    assert found.gallery_size.values.tolist() == [2, 3, 4, 5, 8]
    small = found.sel(faces_count=4)
    assert small.accuracy[:, 3:].isnull().all() and not small.probes[:, 3:].any()
    np.testing.assert_allclose(small.low[:, :3], runs[4].facesim.by_gallery_size().low)


@pytest.mark.parametrize("sizes", [0, 9, [2.5], [], "all"])
def test_sizes_that_cannot_be_are_refused(sizes):
    with pytest.raises(InputError, match="from 1 to the 8 studied"):
        made_up().facesim.by_gallery_size(sizes)


def test_the_plot_has_the_numbers_and_chance_on_a_logarithmic_axis():
    from matplotlib import pyplot

    cube = made_up(models=["m"])
    guess, line = cube.facesim.plot.by_gallery_size([2, 4, 8]).axes[0].lines
    expected = cube.facesim.by_gallery_size([2, 4, 8]).accuracy[0]
    np.testing.assert_allclose(line.get_data(), [np.log10([2, 4, 8]), 100 * expected])
    np.testing.assert_allclose(guess.get_ydata()[[0, -1]], [50, 12.5])
    pyplot.close("all")
