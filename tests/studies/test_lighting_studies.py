"""The thesis's experiments, its future work and the Yale B table, at a small size."""

from functools import cache

import numpy as np
import pytest
import xarray as xr

import facesim
from facesim.analysis.tables import printed
from facesim.studies import (
    jackson_interpolation,
    jackson_naming,
    multiple_lights,
    shadows,
    study_of,
    yale_b,
)
from facesim.studies.presenting import tabulated

SMALL = ("camera.size=32", "camera.samples=1", "jobs=1")
CONE = ("faces.count=6", "models=[correlation,cone]")
PAIRS = ("faces.count=6", "task.distractors=3", "models=[correlation]")


@cache
def run(experiment, *overrides):
    return facesim.run(f"experiment={experiment}", *SMALL, *overrides)


def test_the_cone_gets_the_thesis_extra_lights_and_no_other_model_does():
    trained = run("jackson", *CONE).trained.transpose("experiment", ...)
    assert trained.sel(model="correlation").sum("light").values.tolist() == [6, 6, 1, 1, 6]
    assert trained.sel(model="cone").sum("light").values.tolist() == [6, 6, 7, 8, 6]
    frontal = trained.sel(model="cone", light="az+000_el+000")
    assert frontal.values.tolist() == [True, False, True, True, True]


def test_the_cone_falls_with_distance_and_after_coplanar_training():
    cube = run("jackson", *CONE).sel(model="cone")
    curves = jackson_naming.by_distance(cube).accuracy
    assert (curves.sel(distance_bin=0) > 0.9).all()
    coplanar = curves.sel(experiment="jackson_5")
    assert coplanar.sel(distance_bin=75) < coplanar.sel(distance_bin=15) - 0.2
    overall = cube.facesim.accuracy().accuracy
    assert overall.sel(experiment="jackson_5") < overall.sel(experiment="jackson_1") - 0.1


@pytest.mark.parametrize(
    ("experiment", "origin", "lights", "distances"),
    [
        ("jackson_horizontal", (10, 10), 14, [10, 20, 30, 50, 60]),
        ("jackson_vertical", (10, -10), 13, [10, 20, 30, 40, 50, 60]),
    ],
)
def test_distance_is_from_the_near_frontal_light(experiment, origin, lights, distances):
    cube = run(experiment, *PAIRS)
    found = jackson_interpolation.frontal_distance(cube).dropna("light")
    assert len(found) == lights
    assert np.unique(found).tolist() == distances
    exact = np.hypot(found.azimuth - origin[0], found.elevation - origin[1])
    np.testing.assert_allclose(found, exact, atol=5)


def test_correlation_interpolates_better_than_it_extrapolates():
    enough = "faces.count=16", "task.distractors=10", "models=[correlation]"  # as in the thesis
    cube, _ = jackson_interpolation.with_measure(run("jackson_horizontal", *enough))
    found = jackson_interpolation.contrasts(cube).sel(model="correlation", contrast="inter − extra")
    evidence = cube.evidence.sel(model="correlation")
    gap = evidence.isel(candidate=0) - evidence.isel(candidate=slice(1, None)).mean("candidate")
    inter, extra = (gap.where(cube.condition == name).mean() for name in ("inter", "extra"))
    assert found.separation == pytest.approx(float(inter - extra), rel=1e-4)
    assert 0 < found.low < found.separation < found.high


def test_below_and_above_are_the_vertical_designs_extra_lights():
    cube, measure = jackson_interpolation.with_measure(run("jackson_vertical", *PAIRS))
    cube[measure] = xr.zeros_like(cube[measure]) + cube.elevation
    found = jackson_interpolation.contrasts(cube)[measure].sel(contrast="below − above")
    assert found.item() == pytest.approx(-25 - 45)


def test_inversion_changes_nothing_for_correlation():
    upright, inverted = (run(f"jackson_{name}", *PAIRS) for name in ("horizontal", "inverted"))
    np.testing.assert_allclose(inverted.score, upright.score, atol=1e-4)
    small = "faces.count=1", "camera.size=16"
    first, second = (facesim.render(f"experiment=jackson_{name}", *small).values
                     for name in ("horizontal", "inverted"))  # fmt: skip
    np.testing.assert_array_equal(second, first[..., ::-1, :])


def test_every_combination_of_lamps_is_tested_and_the_cone_holds_their_sums():
    cube = run("multiple_lights", *CONE)
    assert cube.trained.sum() == 6
    found = multiple_lights.by_lamps(cube)
    assert (found.probes.sel(model="cone") / 6).values.tolist() == [4, 6, 4, 1]
    assert found.accuracy.sel(model="cone").mean() > found.accuracy.sel(model="correlation").mean()


def test_cast_shadows_cost_the_attached_cone_its_margin():
    cube = run("shadows", *CONE)
    margin = cube.facesim.measure("margin").margin.sel(model="cone")
    assert margin.sel(renderer_shadows="attached") > margin.sel(renderer_shadows="cast")
    each = cube.facesim.accuracy("distance_bin").accuracy
    lost = each.sel(renderer_shadows="attached") - each.sel(renderer_shadows="cast")
    np.testing.assert_allclose(shadows.cost(cube).difference, lost, atol=1e-6)


def test_the_cone_learns_novel_objects_from_frontal_lights():
    found = run("novel_objects", *CONE).facesim.accuracy().accuracy
    assert (found.sel(model="cone", split="frontal") > 0.9).all()


def test_errors_on_the_yale_b_lights_grow_with_the_subset():
    found = yale_b.errors(run("yale_b", *CONE))
    assert found.subset.values.tolist() == [2, 3, 4, 5]
    error = found[yale_b.ERROR]
    assert ((found.low <= error) & (error <= found.high)).all()
    assert (error.sel(subset=2) == 0).all()
    assert error.sel(subset=4, model="cone") < error.sel(subset=4, model="correlation")


def test_yale_b_runs_on_the_photographs(yale_path):
    cube = facesim.run("experiment=yale_b", "faces=yaleb", f"faces.path={yale_path}", *CONE)
    error = yale_b.errors(cube)[yale_b.ERROR].sel(subset=4)
    assert error.sel(model="cone") < 0.15 < error.sel(model="correlation")


@pytest.mark.parametrize(
    ("experiment", "lacking"),
    [("jackson_4", r"light \(75, 0\)"), ("jackson_vertical", "lights"), ("shadows", "renderer")],
)
def test_photographs_are_told_what_they_lack(experiment, lacking, yale_path):
    with pytest.raises(facesim.InputError, match=lacking):
        people = "faces=yaleb", f"faces.path={yale_path}", "faces.count=3"
        facesim.run(f"experiment={experiment}", *people)


@pytest.mark.parametrize(
    ("experiment", "overrides", "stems"),
    [
        ("jackson", CONE, ["jackson"]),
        ("jackson_horizontal", PAIRS, ["conditions", "frontal_distance"]),
        ("multiple_lights", CONE, ["lamps"]),
        ("novel_objects", CONE, ["novel_objects"]),
        ("shadows", CONE, ["shadows"]),
        ("yale_b", CONE, ["errors"]),
    ],
)
def test_each_study_has_a_table_and_a_figure(experiment, overrides, stems):
    cube = run(experiment, *overrides)
    study = study_of(cube)
    assert "correlation" in printed(study.tables(cube))
    assert list(study.figures(cube)) == stems


def test_another_split_leaves_chapter_3_with_nothing_to_add():
    cube = run("jackson_horizontal", *PAIRS, "split=random")
    assert printed(jackson_interpolation.tables(cube)) == ""
    assert jackson_interpolation.figures(cube) == {}


def test_a_table_puts_each_interval_beside_its_value():
    values = xr.DataArray([[0.5, np.nan], [0.25, np.nan]], {"subset": [2, 3], "model": ["a", "b"]})
    result = xr.Dataset({"accuracy": values, "low": values - 0.1, "high": values + 0.2})
    last = printed(tabulated("Title", result, "accuracy", "subset")).splitlines()[-1]
    assert " ".join(last.split()) == "a 50.0 [40.0, 70.0] 25.0 [15.0, 45.0]"
