import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesim.cube.coordinates import training_coordinates
from facesim.faces.base import Heads
from facesim.images.rendered import Rendered
from facesim.jobs.settings import settings_from
from facesim.lights import listed
from facesim.splits.by_light import AlsoTrain, Listed, Own, Random
from facesim.views.camera import CameraSettings
from facesim.views.poses import poses_at
from facesim.views.table import Views

seeded = settings(max_examples=40, deadline=None, derandomize=True)
directions = st.lists(
    st.tuples(st.integers(-179, 180), st.integers(-89, 89)), min_size=2, max_size=30, unique=True
)


def under(angles, seed=0):
    """An image set with no pixels to look at."""
    lights = listed.Listed(directions=tuple(angles)).lights(seed)
    heads = Heads(("a", "b"), None, aligned=True)
    return Rendered.of(heads, Views.of(poses_at(np.zeros(3)), lights), CameraSettings(), None, seed)


def chosen(split, images):
    return set(np.array(images.lights.labels)[np.ravel(split.select(images).trained)])


@pytest.mark.parametrize(
    ("name", "azimuths", "elevations"),
    [
        ("own", (0, 15), (-15, 0, 15)),
        ("frontal", (0, 15), (-15, 0, 15)),
        ("extreme", (60, 75), (-15, 0, 15)),
        ("single_frontal", (0,), (0,)),
        ("single_extreme", (75,), (0,)),
        ("meridian", range(0, 76, 15), (0,)),
    ],
)
def test_the_thesis_splits(name, azimuths, elevations):
    run = settings_from([f"split={name}"])
    expected = {f"az{az:+04d}_el{el:+04d}" for az in azimuths for el in elevations}
    assert chosen(run.split, run.image_set()) == expected


def test_a_direction_names_the_single_light_and_not_two_that_sum_to_it():
    pair = "lights.conditions={pair:[{direction:[-45,0]},{direction:[45,0]}]}"
    run = settings_from(["lights=list", "lights.directions=[[0,0]]", pair, "split=single_frontal"])
    assert chosen(run.split, run.image_set()) == {"az+000_el+000"}


@seeded
@given(directions, st.integers(0, 2**32), st.data())
def test_a_split_does_not_depend_on_the_order_of_the_lights(angles, seed, data):
    count = data.draw(st.integers(1, len(angles)))
    images, shuffled = under(angles, seed), under(data.draw(st.permutations(angles)), seed)
    for split in (Random(count), Listed(tuple(angles[:count])), Own()):
        assert chosen(split, images) == chosen(split, shuffled)
        assert isinstance(split, Own) or len(chosen(split, images)) == count


@seeded
@given(directions, st.data())
def test_extra_lights_are_added_to_the_split(angles, data):
    images, extra = under(angles), data.draw(st.integers(0, len(angles) - 2))
    trained = np.arange(len(angles)) == 0
    extended = AlsoTrain((angles[1],), extra).extend(trained, images)
    assert extended[:2].all()
    assert extended.sum() == 2 + extra


@seeded
@given(directions, st.data())
def test_distances_are_to_the_nearest_trained_light(angles, data):
    count, lights = data.draw(st.integers(1, len(angles))), under(angles).lights
    trained = np.arange(len(angles)) < count
    found = training_coordinates(trained[None], None, under(angles).views)
    vectors = lights.lighting.directions
    chord = np.linalg.norm(vectors[:, None] - vectors[:count], axis=2).min(1)
    np.testing.assert_allclose(found["distance"], np.degrees(2 * np.arcsin(chord / 2)), atol=1e-3)
    assert (found["grid_distance"] >= found["distance"] - 1e-3).all()
    np.testing.assert_array_equal(found["distance_bin"] == 0, trained)
