"""Random sweeps of made-up jobs, checked cell by cell."""

import json
from itertools import product

import numpy as np
import pytest
import xarray as xr
from made_up_cubes import made_up

from facesim.cube import store
from facesim.cube.gather import gather
from facesim.cube.record import JobRecord, Record

SWEPT = {"split": ["a", "a far longer näme"], "camera_noise": [0.5, 0.0, 2.0]}
MODELS = ("m", "a longer model", "李")


def random_job(random):
    """A cube with some of the faces, lights and models, each in an order of its own."""
    cube = made_up(random.integers(1000), random.integers(6), faces=4, models=MODELS)
    picks = {d: random.permutation(n)[: random.integers(1, n + 1)] for d, n in cube.sizes.items()}
    cube = cube.isel(picks | {"candidate": picks["face"]}).assign_attrs(store.provenance({}))
    return cube.drop_vars("score") if random.random() < 0.3 else cube


@pytest.mark.parametrize("seed", range(12))
def test_each_job_is_found_whole_at_its_labels_and_nothing_else_is(seed, tmp_path):
    random = np.random.default_rng(seed)
    points = [dict(zip(SWEPT, values, strict=True)) for values in product(*SWEPT.values())]
    jobs = [JobRecord(str(index), point, {}) for index, point in enumerate(points)]
    done = random.permutation(len(jobs))[: random.integers(1, len(jobs) + 1)]
    cubes = {jobs[index].name: random_job(random) for index in done}
    cube = gather(Record(None, jobs), cubes, {})
    store.save(cube, tmp_path / store.CUBE)
    xr.testing.assert_identical(store.load(tmp_path), cube)

    assert store.complete(cube) == (len(done) == len(jobs))
    assert json.loads(cube.attrs["swept"]) == list(SWEPT)
    assert cube.trained.dtype == bool
    for name in "correct", "margin", "score":
        counts = [part[name].count() for part in cubes.values() if name in part]
        assert name not in cube or cube[name].count() == sum(counts)
    for job in jobs:
        there = cube.sel(job.labels)
        if (part := cubes.get(job.name)) is None:
            assert there.error == "not finished"
            assert (there.predicted == "").all()
            continue
        assert there.trained.sum() == part.trained.sum()
        own = there.sel({dim: part[dim].values for dim in part.dims})
        for name, variable in part.variables.items():
            assert own[name].variable.broadcast_equals(variable), name
