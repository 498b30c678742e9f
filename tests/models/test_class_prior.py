import numpy as np
import pytest
from scipy.ndimage import correlate

import facesim
from facesim.lights.geometry import spiral
from facesim.models.lighting.prior.lamps import LAMPS, LightMeter, towards
from facesim.models.lighting.prior.patches import agreement, look_alikes

SMALL = ("camera.size=32", "cache=false", "models.class_prior.heads=8")
GREY = (*SMALL, "faces.albedo=0.7", "camera.noise=0.02", "faces.count=8")


def errors(*overrides):
    cube = facesim.run(*overrides)
    return (1 - cube.correct.where(~cube.trained)).mean(["face", "light"]).to_series()


def test_any_direction_is_a_positive_sum_of_three_lamps():
    directions = spiral(50)
    weights = towards(directions)
    assert weights[:, :-1] @ LAMPS == pytest.approx(directions)
    assert weights.min() == 0
    assert np.count_nonzero(weights, axis=1).max() == 3


def test_the_meter_finds_one_source_with_ambient_light_or_two_sources():
    normals = spiral(500, 85)
    meter = LightMeter.of(np.vstack([np.maximum(LAMPS @ normals.T, 0), np.ones(500)]))
    sources = np.array([[0.8, 0, 0.6], [-0.8, 0.6, 0]])
    first, second = np.maximum(sources @ normals.T, 0)
    one, two = meter.weights(np.array([2 * first + 0.3, first + second]))
    assert one[:-1] @ LAMPS == pytest.approx(2 * sources[0], abs=0.1)
    assert one[-1] == pytest.approx(0.3, abs=0.03)
    assert two[:-1] @ LAMPS == pytest.approx(sources.sum(0), abs=0.1)


def test_look_alikes_are_those_of_an_exhaustive_search():
    random = np.random.default_rng(0)
    images, examples = random.random((2, 8, 8)), random.random((2, 3, 12, 12))
    mask, tent = random.random((8, 8)) > 0.2, np.outer([1, 2, 3, 2, 1], [1, 2, 3, 2, 1])
    shifts, costs = np.array([[2, 2], [0, 4], [4, 1]]), np.array([1, 1.1, 0.9])
    differences, places = [], []
    for (row, column), cost in zip(shifts, costs, strict=True):
        for head in range(3):
            window = head, slice(row, row + 8), slice(column, column + 8)
            error = ((examples[:, *window] - images) ** 2).sum(0) * mask
            differences.append(cost * correlate(error, tent, mode="constant"))
            places.append(np.arange(432).reshape(3, 12, 12)[window])
    expected = np.take_along_axis(np.array(places), np.argsort(differences, 0)[:4], 0)
    found = look_alikes(images, mask, examples, shifts, costs, 2, 4)
    assert np.array_equal(found[mask], expected[:, mask].T)


def test_agreement_is_the_mutual_information_of_a_positive_correlation():
    image = np.random.default_rng(0).random(400, np.float32)
    probe = 3 * image + np.random.default_rng(1).random(400, np.float32)
    relit, shown = np.array([[image], [1 - image]]), np.array([[probe[::-1], probe]])
    one = np.ones((1, 400, 1))
    found = agreement(relit[..., None], one[:, 0], shown[..., None], one, np.array([1, 0.5]), 0.0)
    expected = -np.log(1 - np.corrcoef(image, probe)[0, 1] ** 2) / 2
    assert found[0] == pytest.approx([0.5 * expected, 0], abs=5e-3)


@pytest.mark.parametrize("known", ["true", "false"])
def test_it_generalises_from_one_image(known):
    models = "models=[correlation,class_prior]", f"models.class_prior.known_lights={known}"
    error = errors(*GREY, "split=single_frontal", *models)
    assert error.class_prior < error.correlation / 2


def test_it_generalises_off_the_meridian_on_other_heads(ict_path):
    faces = "faces=ict", f"faces.path={ict_path}"
    error = errors(*faces, *GREY, "split=meridian", "models=[cone,class_prior]")
    assert error.class_prior < error.cone / 2


def test_it_generalises_from_one_photograph(yale_path):
    faces = "faces=yaleb", f"faces.path={yale_path}", "faces.count=7"
    error = errors(*faces, *SMALL, "split=single_frontal", "models=[correlation,class_prior]")
    assert error.class_prior < error.correlation / 2


def test_gain_changes_nothing_and_inversion_costs_it():
    scene = *SMALL, "faces.count=3", "models=[class_prior]", "lights=sphere", "lights.count=12"
    plain, brighter, inverted = (
        facesim.run(*scene, *key) for key in ([], ["lights.intensity=4"], ["camera.inverted=true"])
    )
    assert brighter.score.values == pytest.approx(plain.score.values, abs=1e-3)
    own = plain.face == plain.candidate
    assert inverted.score.where(own).mean() < plain.score.where(own).mean() - 0.01
    assert plain.knows.item() == "face_class"


def test_it_learns_each_studied_pose():
    poses = "poses=list", "poses.angles=[[0,0,0],[25,0,0]]"
    cube = facesim.run(
        *GREY, *poses, "models=[class_prior]", "lights=sphere", "lights.count=20", "lights.cap=70"
    )
    assert cube.trained.any("light").all()
    assert (cube.correct.where(~cube.trained).mean(["face", "light"]) > 0.9).all()
