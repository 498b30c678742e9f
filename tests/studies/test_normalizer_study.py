import numpy as np
import pytest
import xarray as xr
from omegaconf import OmegaConf

import facesim
from facesim.analysis.tables import printed
from facesim.config.compose import options
from facesim.studies import normalizer_study as study

SMALL = ("experiment=normalizer_study", "faces.count=3", "camera.size=16", "camera.samples=1")


def made_up():
    """Right on the trained subset, and on subset 1, which has three of the seven lights."""
    subset, trained_on = [1, 1, 1, 2, 3, 4, 5], [1, 2, 3, 4]
    cube = xr.Dataset(coords={"subset": ("light", subset), "split_subsets": trained_on})
    cube.coords["trained"] = cube.subset == cube.split_subsets
    correct = (cube.trained | (cube.subset == 1)).astype(float)
    sizes = {"face": ["a", "b"], "model": ["m"], "normalizer": ["none", "log"]}
    return cube.assign(correct=correct.expand_dims(sizes).copy())


def test_the_16_rates_count_equally_and_include_trained_images():
    found = study.means(made_up())
    np.testing.assert_allclose(found["all"], 7 / 16)
    np.testing.assert_allclose(found["untrained"], 3 / 12)


def test_a_normalizer_with_a_failed_job_gets_no_mean_and_ranks_last():
    cube = made_up()
    cube.correct.loc[{"normalizer": "none", "split_subsets": 4}] = np.nan
    rows = [line.split() for line in printed(study.tables(cube)).splitlines()[-3:-1]]
    assert rows == [["log", "43.8", "25.0"], ["none", "-", "-"]]


def test_the_study_sweeps_every_normalizer():
    found = options()
    swept = OmegaConf.load(found["experiment"]["normalizer_study"]).hydra.sweeper.params.normalizer
    assert sorted(swept.replace(",", " ").split()) == sorted(found["normalizer"])


@pytest.mark.parametrize(
    ("overrides", "rates", "rows"),
    [
        (["normalizer=none,log"], "4 × 4", 2),
        (["normalizer=log", "split.subsets=2"], "1 × 4", 1),
        (["normalizer=log", "split.subsets=2", "normalizer.equalize=none,after", "seed=0,1"],
         "1 × 4", 2),
    ],
)  # fmt: skip
def test_a_run_gives_a_table_and_a_chart(overrides, rates, rows):
    cube = facesim.run(*SMALL, *overrides, "jobs=1")
    assert rates in printed(study.tables(cube))
    diagonal = study.rates(cube).sel(test_subset=2)
    diagonal = diagonal.sel(split_subsets=2) if "split_subsets" in cube.dims else diagonal
    assert (diagonal["all"] == 1).all()
    assert diagonal["untrained"].isnull().all()
    names = study.figures(cube)["normalizer_ranking"].axes[0].get_yticklabels()
    assert len(names) == rows
    assert any(name.get_text().startswith("log") for name in names)
