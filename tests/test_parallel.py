import os
import subprocess
import sys
from threading import Barrier, Event

import pytest
import xarray as xr
from joblib import parallel_config
from threadpoolctl import threadpool_info

import facesim
from facesim.compute import parallel, threads

TINY = ("camera.size=24", "camera.samples=1", "faces.count=5", "cache=false")
LINEAR = "models=[correlation,eigenfaces,subspace]"


def test_threads_keep_the_order_and_run_only_a_little_ahead():
    begun = []
    with parallel.using(2):
        results = parallel.over_faces(lambda k: begun.append(k) or k * k, range(100))
        assert next(results) == 0
        assert len(begun) <= 8
        assert list(results) == [k * k for k in range(1, 100)]


def test_work_side_by_side_stops_at_its_next_step_once_the_caller_has_left():
    begun, left, steps = Barrier(3), Event(), []

    def work(item):
        begun.wait(10)
        left.wait(10)
        threads.each(steps.append, [item])

    with threads.limited(2):
        before = threadpool_info()
        with threads.side_by_side(work, range(20)):
            begun.wait(10)
        left.set()
        assert threadpool_info() == before
        both_free = Barrier(2)
        assert sorted(threads.each(both_free.wait, [10, 10])) == [0, 1]
    assert steps == []


def test_the_size_of_a_batch_changes_no_result(monkeypatch):
    whole = facesim.run(*TINY, "models=[correlation]")
    monkeypatch.setattr("facesim.tasks.batches.BATCH_BYTES", 25 * 24 * 24 * 4)
    monkeypatch.setattr("facesim.images.base.HELD_BYTES", 0)
    xr.testing.assert_allclose(facesim.run(*TINY, "models=[correlation]"), whole, atol=1e-4)


@pytest.mark.slow
def test_a_run_on_two_dask_workers_gives_the_same_cube():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        with parallel_config("dask"):
            assert os.getpid() not in parallel.over_faces(lambda _: os.getpid(), range(4))

        def tasks():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        before = tasks()
        cube = facesim.run(*TINY, LINEAR, f"dask={cluster.scheduler_address}")
        assert tasks() > before + 5
    xr.testing.assert_allclose(cube, facesim.run(*TINY, LINEAR), atol=1e-3)


def test_a_limit_holds_for_a_blas_that_loads_later():
    script = """
from threadpoolctl import threadpool_info
from facesim.compute import threads
with threads.limited(1):
    import scipy.linalg
    print({library["num_threads"] for library in threadpool_info()})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{1}"
