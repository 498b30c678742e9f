"""A part of a cube gives what that part gives alone."""

from functools import cache

import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import roc_auc_score

import facesim
from facesim.analysis.summary import summary_table
from facesim.tasks.stored import TASKS

SMALL = "camera.size=16", "camera.samples=1", "camera.noise=0.05", "models=[correlation]", "jobs=1"
SMALL += "lights=sphere", "lights.count=9", "lights.cap=80", "split=random", "split.count=2"
SLOW = pytest.mark.slow
NAMES = ",".join(task.name for task in TASKS)


@cache
def run(*keys):
    return facesim.run(*SMALL, *keys)


def statistics(cube, task, by):
    found = [cube.facesim.measure(name, by) for name in task.measures]
    return [*found, cube.facesim.verification(by, far=0.2).drop_vars("reason")]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
@pytest.mark.parametrize(
    ("fixed", "swept"),
    [
        ((), {"faces.count": (4, 6)}),
        pytest.param(("seed=0,1",), {"faces.count": (4, 6)}, marks=SLOW),
        pytest.param(("faces.count=4", "split.seed=1,2"), {"lights.count": (7, 9)}, marks=SLOW),
    ],
)
def test_every_slice_of_a_sweep_equals_its_single_run(task, fixed, swept):
    [(key, values)] = swept.items()
    sweep = run(*fixed, f"task={NAMES}", f"{key}={values[0]},{values[1]}")
    axis = "subset" if task.name == "match" else "distance_bin"  # nothing is trained in match
    for by in [None, axis] if fixed else [None]:
        together = statistics(sweep, task, by)
        for value in values:
            at = {"task": task.name, key.replace(".", "_"): value}
            alone = statistics(run(*fixed, f"task={task.name}", f"{key}={value}"), task, by)
            cut_first = statistics(sweep.sel(at), task, by)
            for single, whole, cut in zip(alone, together, cut_first, strict=True):
                for name in single.data_vars:
                    for part in whole[name].sel(at), cut[name]:
                        part = part.reindex_like(single[name]).transpose(*single[name].dims)
                        np.testing.assert_allclose(part, single[name], atol=1e-6, err_msg=name)


def test_one_face_one_candidate_or_distractors_alone_give_only_what_they_can():
    pairs, old = (run(f"task={name}", "faces.count=4") for name in ("same_different", "old_new"))
    pairs, old = pairs.isel(model=0), old.isel(model=0)
    tests = pairs.isel(face=0, light=~pairs.trained.values).evidence
    one = pairs.isel(face=0).facesim.measure("auc")
    assert one.auc == pytest.approx(
        roc_auc_score(np.tile(tests.candidate == "(target)", len(tests)), tests.values.ravel())
    )
    assert one.low.isnull()
    for whole, targets, strangers in [
        (pairs, pairs.isel(candidate=0), pairs.isel(candidate=slice(1, None))),
        (old, old.isel(face=old.target.values), old.isel(face=~old.target.values)),
    ]:
        for part, has, lacks in [
            (targets, "hit_rate", "false_alarm_rate"),
            (strangers, "false_alarm_rate", "hit_rate"),
        ]:
            expected, found = whole.facesim.measure(has), part.facesim.measure(has)
            xr.testing.assert_allclose(
                found.reset_coords(drop=True), expected.reset_coords(drop=True)
            )
            assert part.facesim.detection()[[lacks, "auc", "d_prime"]].isnull().to_dataarray().all()


def test_a_yes_no_summary_leads_with_auc():
    cube = run("task=old_new", "faces.count=4")
    lines = summary_table(cube).splitlines()
    assert lines[0].startswith("AUC on untrained lights") and "d′" in lines[1]
    assert f"{cube.facesim.detection().auc.item():.3f}" in lines[2].split()


def test_drawn_references_count_as_a_draw_of_lights():
    cube = run("faces.count=4", "task=match", "split.seed=1,2")
    assert "the intervals cover that draw" in summary_table(cube)
