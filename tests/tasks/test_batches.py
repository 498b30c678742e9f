import threading
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr

import facesim
from facesim.compute import threads
from facesim.images.base import BATCH_BYTES
from facesim.jobs.settings import settings_from
from facesim.models.gallery import NearestNeighbour
from facesim.models.image.correlation import Correlation
from facesim.normalizers.none import Unchanged
from facesim.tasks.batches import Batches, most_in_memory

TINY = "camera.size=24", "camera.samples=1", "faces.count=9", "cache=false"


@dataclass(frozen=True)
class OwnModel(Correlation):
    pass


@dataclass(frozen=True)
class OwnNormalizer(Unchanged):
    pass


def plan(cores, faces, of=Batches.of):
    settings = settings_from(["cache=false"])
    with threads.limited(cores):
        return of(settings.image_set(), settings.normalizer, settings.models.values(), faces)


@pytest.mark.parametrize(
    ("keys", "on_other_threads"),
    [
        ((), True),
        ((f"+models.own._target_={__name__}.OwnModel",), False),
        ((f"normalizer._target_={__name__}.OwnNormalizer",), False),
    ],
)
def test_a_users_classes_never_score_on_several_threads(keys, on_other_threads, monkeypatch):
    callers, score = set(), NearestNeighbour.score

    def watched(*arguments):
        callers.add(threading.current_thread())
        return score(*arguments)

    monkeypatch.setattr(NearestNeighbour, "score", watched)
    facesim.run(*TINY, "models=[correlation]", "jobs=2", *keys)
    assert {own is not threading.main_thread() for own in callers} == {on_other_threads}


def test_batches_side_by_side_give_the_scores_of_one_thread(monkeypatch):
    monkeypatch.setattr("facesim.tasks.batches.BATCH_BYTES", 40 * 24 * 24 * 4)
    run = *TINY, "models=[correlation,eigenfaces,fisherfaces,subspace,cone,harmonics,nine_points]"
    one, two = (facesim.run(*run, f"jobs={jobs}").score for jobs in (1, 2))
    xr.testing.assert_allclose(two, one, atol=1e-4)


@pytest.mark.parametrize("cores", [2, 3, 16, 200])
def test_every_thread_has_as_many_batches_and_memory_is_bounded(cores):
    batches, faces = plan(cores, 1000), list(range(1000))
    parts = batches.split(faces, 66)
    assert np.concatenate(parts).tolist() == faces
    assert batches.together == cores
    assert len(parts) % cores == 0
    assert max(map(len, parts)) <= max(1, batches.probes // 66)
    assert cores * batches.probes * 4 * 128**2 <= 4 * BATCH_BYTES


def test_a_few_faces_share_the_threads_and_none_make_no_batch():
    assert plan(8, 10).together == 1
    assert plan(2, 1000).split([], 66) == []


def test_the_estimate_covers_any_share_of_the_cores():
    shares = [plan(cores, 60) for cores in range(1, 17)]
    assert plan(16, 60, most_in_memory) == max(own.probes * own.together for own in shares)
