from collections import Counter

import numpy as np
import pytest

import facesim
from facesim.jobs.settings import settings_from

SPLIT = "split=inter_extra_ortho"
VIEWS = "poses=inter_extra_ortho"
ONE_LIGHT = "lights=list", "lights.directions=[[0,0]]"


def select(*overrides):
    settings = settings_from(overrides)
    images = settings.image_set()
    return images, settings.split.select(images)


def lights_by_condition(*overrides):
    images, selection = select(SPLIT, *overrides)
    assert (selection.trained == (selection.condition == "trained")).all()
    angles = images.lights.angles
    return {
        name: set(map(tuple, angles[selection.condition == name])) for name in selection.condition
    }


def test_horizontal_has_the_theses_14_test_lights():
    assert lights_by_condition("lights=mpi") == {
        "trained": {(10, 10), (50, 10)},
        "inter": {(az, 10) for az in (20, 30, 40)},
        "extra": {(az, 10) for az in (-20, -10, 0, 60, 70)},
        "ortho": {(10, el) for el in (-20, -10, 0, 20, 30, 40)},
        "other": {(10, -30), (10, 50)},
    }


def test_vertical_has_the_theses_13_test_lights():
    assert lights_by_condition("lights=mpi", "split.axis=vertical") == {
        "trained": {(10, -10), (10, 30)},
        "inter": {(10, el) for el in (0, 10, 20)},
        "extra": {(10, el) for el in (-30, -20, 40, 50)},
        "ortho": {(az, 10) for az in (-20, -10, 0, 20, 30, 40)},
        "other": {(az, 10) for az in (50, 60, 70)},
    }


def test_any_two_lights_in_a_row_will_do():
    found = lights_by_condition("split.train=[[45,0],[15,0]]")
    assert found["inter"] == {(30, 0)}
    assert found["extra"] == {(0, 0), (60, 0), (75, 0)}
    assert found["ortho"] == {(45, el) for el in range(-75, 76, 15) if el}


def test_the_viewpoint_study():
    images, selection = select(SPLIT, VIEWS, *ONE_LIGHT)
    angles, names = images.poses.angles, selection.condition[:, 0]
    assert (angles % 15 == 0).all(1).sum() == 15
    assert angles[selection.trained[:, 0], 0].tolist() == [-5, 0, 5, 55, 60, 65]
    assert angles[names == "inter", 0].tolist() == [15, 30, 45]
    assert angles[names == "extra", 0].tolist() == [-60, -45, -30, -15]
    assert angles[names == "ortho up", 1].tolist() == [15, 30, 45]
    assert angles[names == "ortho down", 1].tolist() == [-45, -30, -15]
    assert select(SPLIT, VIEWS, *ONE_LIGHT, "poses.frames=11")[1].trained.sum() == 22


def test_pose_and_light_together():
    counts = Counter(select(SPLIT, VIEWS, "lights=mpi", "split.over=both")[1].condition.ravel())
    assert counts["trained"] == 6 * 2
    assert counts["ortho up pose, extra light"] == 3 * 5
    counts = Counter(select(SPLIT, VIEWS, "lights=mpi")[1].condition.ravel())
    assert (counts["trained"], counts["trained pose"], counts["inter"]) == (12, 6 * 16, 3 * 18)


def test_a_split_over_lights_can_list_its_poses():
    poses = "poses=list", "poses.angles=[[0,0,0],[30,0,0]]"
    _, selection = select(*poses, "split=meridian", "split.poses=[[30,0,0]]")
    assert selection.trained.sum(1).tolist() == [0, 6]
    assert select(VIEWS, *ONE_LIGHT)[1].trained.sum() == 6


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([SPLIT], r"needs the light \(10, 10\)"),
        ([SPLIT, "split.train=[[0,0],[15,15]]"], "same elevation or azimuth"),
        ([SPLIT, "split.train=[[0,0],[15,0]]", "split.axis=vertical"], "not vertical"),
        ([SPLIT, VIEWS, "split.axis=vertical"], "split.over=both"),
        ([SPLIT, "split.over=poses"], r"needs the pose \(60, 0, 0\)"),
        (["split.poses=[[20,0,0]]"], r"needs the pose \(20, 0, 0\)"),
    ],
)
def test_a_design_that_does_not_fit_is_refused(overrides, message):
    with pytest.raises(facesim.InputError, match=message):
        select(*overrides)


def test_the_cube_carries_the_conditions():
    small = "camera=head", "camera.size=24", "camera.samples=1", "faces.count=2"
    cube = facesim.run(SPLIT, VIEWS, *ONE_LIGHT, *small, "models=[correlation]")
    assert (cube.trained == (cube.condition == "trained")).all()
    assert np.unique(cube.condition.where(cube.pitch > 0, "ortho up")) == ["ortho up"]
    assert cube.correct.where(cube.trained).min() == 1
