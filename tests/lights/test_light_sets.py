import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import box, joined, plane

import facesim
from facesim.lights import geometry
from facesim.lights.grid import Grid
from facesim.lights.harvard import Harvard
from facesim.lights.listed import Lamp, Listed
from facesim.lights.sphere import Sphere
from facesim.lights.yaleb import YaleB
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera
from facesim.views.poses import camera_from_head

SMALL = "faces.count=1", "camera.size=24"


@pytest.mark.parametrize(
    ("rig", "sizes"), [(Harvard, [6, 9, 13, 17, 21]), (YaleB, [7, 12, 12, 14, 19])]
)
def test_the_published_rigs_have_their_published_subsets(rig, sizes):
    lights = rig().lights(0)
    assert np.bincount(lights.subset)[1:].tolist() == sizes
    np.testing.assert_array_equal(lights.own_training, lights.subset == 1)


def test_positive_azimuth_lights_the_right_and_elevation_the_top():
    images = facesim.render(*SMALL, "lights=list", "lights.directions=[[60,0],[0,60],[0,-60]]")[0]
    right, above, below = images.values
    assert images.light.values.tolist() == ["az+060_el+000", "az+000_el+060", "az+000_el-060"]
    assert right[:, 12:].sum() > 2 * right[:, :12].sum()
    assert above[18:].sum() < below[18:].sum()  # the chin curves downwards


@settings(derandomize=True)
@given(st.floats(-360, 360), st.floats(-89, 89))
def test_a_direction_has_one_label_however_it_is_written(azimuth, elevation):
    azimuth, elevation = round(azimuth, 2), round(elevation, 2)
    angles = np.array([[azimuth, elevation], [azimuth - 360, elevation]])
    angles = np.vstack([angles, geometry.angles_of(geometry.unit_vectors(angles))])
    assert len({geometry.label(*direction) for direction in geometry.canonical(angles)}) == 1


@pytest.mark.parametrize("sampling", ["even", "random"])
def test_sampled_lights_cover_their_cap_evenly(sampling):
    lights = Sphere(count=4000, cap=60, sampling=sampling).lights(0)
    assert len(lights) == 4000
    assert lights.eccentricity.max() <= 60.01
    np.testing.assert_allclose(lights.lighting.directions.mean(0), [0, 0, 0.75], atol=0.02)
    assert lights.eccentricity[lights.own_training].max() == np.sort(lights.eccentricity)[5]


def test_random_lights_depend_on_the_seed_and_not_on_the_count():
    few, many, other = (
        Sphere(count=count, sampling="random").lights(seed).labels
        for count, seed in ((5, 0), (50, 0), (5, 1))
    )
    assert few == many[:5] != other


def test_a_grid_round_the_head_has_no_light_twice():
    assert len(Grid(azimuth=(-180, 180), elevation=(0, 0), step=90).lights(0)) == 4


def test_a_condition_of_several_lamps_is_their_sum_and_points_where_they_do():
    both = "{both:[{direction:[-90,0]},{direction:[0,0],intensity:2,color:[0.5,0.5,0.5]}]}"
    listed = "lights=list", "lights.directions=[[-90,0],[0,0]]", f"lights.conditions={both}"
    images = facesim.render(*SMALL, *listed)[0]
    np.testing.assert_allclose(images.sel(light="both"), images[0] + images[1], atol=1e-6)
    assert images.azimuth.sel(light="both") == -45


def test_lamps_that_cancel_point_at_the_camera():
    opposed = Listed(conditions={"sides": (Lamp((-90, 0)), Lamp((90, 0)))})
    assert opposed.lights(0).angles.tolist() == [[0, 0]]


def test_an_extended_light_has_a_penumbra_of_the_right_width():
    scene, camera = joined(plane(), box(half=20, height=20)), Camera(200, 120)
    lighting = Listed(directions=((45, 0),), radius=10, radius_samples=256).lights(0).lighting
    row = Native().render(scene, camera, lighting)[0, 100]
    x = (np.arange(200) - 99.5) * 0.6
    np.testing.assert_allclose(row[x > 25], np.cos(np.radians(45)), atol=1e-3)
    penumbra = x[(x < -20) & (row > 0) & (row < row[-1] - 1e-5)]
    edges = -20 - 20 * np.tan(np.radians([55, 35]))
    np.testing.assert_allclose(penumbra[[0, -1]], edges, atol=1.0)


@pytest.mark.parametrize(
    ("pose", "point", "expected"),
    [
        ((90, 0, 0), (0, 0, 1), (1, 0, 0)),
        ((0, 90, 0), (0, 0, 1), (0, 1, 0)),
        ((0, 0, 90), (1, 0, 0), (0, 1, 0)),
    ],
)
def test_yaw_turns_the_nose_right_pitch_up_and_roll_anticlockwise(pose, point, expected):
    np.testing.assert_allclose(camera_from_head(np.array(pose)) @ point, expected, atol=1e-12)


def test_noise_has_its_sd_and_belongs_to_the_image_not_to_the_set():
    noisy = facesim.render(*SMALL, "camera.aperture=none", "camera.noise=0.05")
    assert (noisy - facesim.render(*SMALL, "camera.aperture=none")).std() == pytest.approx(
        0.05, rel=0.02
    )
    one = "lights=list", "lights.directions=[[30,15]]"
    alone = facesim.render(*SMALL, "camera.aperture=none", "camera.noise=0.05", *one)
    np.testing.assert_allclose(alone, noisy.sel(light=alone.light), atol=1e-6)


def test_quantisation_leaves_only_its_levels():
    assert set(np.unique(facesim.render(*SMALL, "camera.bits=2") * 3).round(5)) <= {0, 1, 2, 3}


def test_jitter_moves_each_eye_by_its_sd():
    truth = facesim.ground_truth(*SMALL, "camera.jitter=2", "lights=sphere", "lights.count=200")
    eyes = truth.landmarks.sel(landmark=["eye_left", "eye_right"])
    np.testing.assert_allclose(eyes.std("light") * 132 / 24, 2, rtol=0.2)


@pytest.mark.parametrize(
    "overrides", [("camera.jitter=1",), ("lights.distance=300", "camera.color=true")]
)
def test_images_are_bit_identical_for_any_jobs(overrides):
    one, three = (facesim.render(*SMALL, *overrides, "cache=false", f"jobs={n}") for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_the_default_split_trains_on_point_lights_and_not_on_lamps_that_sum_to_one():
    both = "lights.conditions={both:[{direction:[-75,0]},{direction:[75,0]}]}"
    scene = "lights=list", "lights.directions=[[10,0],[0,20],[60,0]]", both
    small = "faces.count=2", "camera.size=16", "models=[correlation]"
    assert facesim.run(*scene, *small).trained.values.tolist() == [True, True, False, False]
    by_subset = facesim.run(*scene, *small, "split=subsets")
    assert by_subset.trained.values.tolist() == [True, False, False, False]
