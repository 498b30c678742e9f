import numpy as np
import pytest
from scipy.ndimage import correlate

import facesim
from facesim.jobs.settings import settings_from
from facesim.lights.geometry import spiral
from facesim.models.base import Training
from facesim.models.lighting.class_prior import ClassPrior
from facesim.models.lighting.prior.agreement import Probes, Slips, agreement
from facesim.models.lighting.prior.lamps import LAMPS, LightMeter, towards
from facesim.models.lighting.prior.look_alikes import look_alikes
from facesim.models.lighting.prior.shading import Examples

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


@pytest.mark.parametrize(("lights", "heads", "kept"), [(2, 3, 4), (3, 19, 24)])
def test_look_alikes_are_those_of_an_exhaustive_search(lights, heads, kept):
    random = np.random.default_rng(0)
    # Small whole numbers leave no rounding, and many ties, which the first tried must win.
    images = random.integers(3, size=(lights, 11, 11))
    examples = random.integers(3, size=(lights, 15, 15, heads))
    mask, tent = random.random((11, 11)) > 0.2, np.outer([1, 2, 3, 2, 1], [1, 2, 3, 2, 1])
    mask[0] = mask[3:9, :4] = False
    shifts, costs = np.array([[2, 2], [0, 4], [4, 1]]), np.array([1, 1.125, 0.875])
    differences, places = [], []
    for (row, column), cost in zip(shifts, costs, strict=True):
        for head in range(heads):
            window = slice(row, row + 11), slice(column, column + 11), head
            error = ((examples[:, *window] - images) ** 2).sum(0) * mask
            differences.append(cost * correlate(error, tent, mode="constant"))
            places.append(np.arange(examples[0].size).reshape(examples.shape[1:])[window])
    order = np.argsort(differences, 0, kind="stable")[:kept]
    found = look_alikes(images, mask, examples, shifts, costs, 2, kept)
    assert np.array_equal(found[mask], np.take_along_axis(np.array(places), order, 0)[:, mask].T)


def test_examples_are_mixed_and_blended_as_numpy_would():
    random = np.random.default_rng(0)
    table = random.integers(256, size=(30, 30, 3, 192), dtype=np.uint8)
    heads = Examples(table, np.ascontiguousarray(np.moveaxis(table, -1, 0)), None)
    weights = random.normal(size=(2, 192)) * (random.random((2, 192)) < 0.05)
    expected = np.einsum("nl,yxml->nyxm", weights, table / 255)
    np.testing.assert_allclose(heads.under(weights), expected, atol=1e-5)
    places = random.integers(2700, size=(5, 24), dtype=np.int32)
    shares, rows = random.normal(size=(5, 24)).astype(np.float32), table.reshape(-1, 192)[places]
    blend, variance = heads.blended(places, shares)
    np.testing.assert_allclose(
        blend, np.einsum("pk,pkl->pl", shares, rows / 255).clip(0), atol=1e-5
    )
    np.testing.assert_allclose(variance, (rows / 255).var(1), atol=1e-6)


def test_agreement_is_the_mutual_information_of_a_positive_correlation():
    image = np.random.default_rng(0).random(400, np.float32)
    probe = 3 * image + np.random.default_rng(1).random(400, np.float32)
    one_tile = np.float32(np.arange(16) == 0) * np.ones((1, 400, 1), np.float32)
    relit = np.array([image, 1 - image])[:, None, None, :, None] * one_tile
    places = np.uint32(np.array([range(399, -1, -1), range(400)])[:, None, :, None] * one_tile)
    probes = Probes(probe[None], np.ones((1, 1), np.float32), one_tile[None])
    slips = Slips(places, np.float32([1, 0.5]), np.arange(1))
    found = agreement(relit, probes, slips, 0.0, np.array([0, 0]), np.array([0, 1]))
    expected = -np.log(1 - np.corrcoef(image, probe)[0, 1] ** 2) / 2
    assert found == pytest.approx([0.5 * expected, 0], abs=5e-3)


@pytest.fixture(scope="module")
def studied():
    """Seven faces, of which the last repeats the second; and probes, some with fill light."""
    scene = "camera.size=64", "cache=false", "faces.count=6", "lights=sphere", "lights.count=8"
    source = settings_from(scene).image_set()
    images = np.stack([source.images(face) for face in (*range(6), 1)])
    given = {"training_poses": np.zeros((14, 3))}
    labels, seen = np.arange(7).repeat(2), np.concatenate(images[:, :2])
    fitted = ClassPrior(heads=4).fit(Training(seen, labels, source.mask, source.camera, 0, given))
    return fitted, np.concatenate([images[1, 2:], images[3, 4:] + 0.2 * images[3, 0]])


def plainly(fitted, probe):
    """A probe's scores by the model's definition, one tile at a time."""
    frame, contrast = fitted.frame, fitted.contrast
    image = frame.reduced(probe[None])
    [lights], tiles = fitted.meter.weights(frame.rows(image)), (frame.slots >= 0).swapaxes(1, 2)
    floor = frame.noise(image) + 0.03**2
    precisions = 1 / (np.tensordot(lights, fitted.spread, 1) ** 2 + floor)
    relit = np.einsum("l,flvkt->fvkt", lights, fitted.relit)
    shares = []
    for block, lane in np.argwhere(tiles.any(2)):
        own = ..., block, np.flatnonzero(tiles[block, lane]), lane
        weights, faces, seen = precisions[own], relit[own], image.take(fitted.slips.places[own])
        faces, seen = (x - np.average(x, 1, weights, keepdims=True) for x in (faces, seen))
        variances = np.outer(faces**2 @ weights + 1e-3, seen**2 @ weights + 0.1 * len(weights))
        shares.append(np.maximum(faces * weights @ seen.T, 0) ** 2 / variances)
    areas = tiles.sum(2)[tiles.any(2)] / tiles.sum()
    best = (np.tensordot(areas, shares, 1) * fitted.slips.discounts).argmax(1)
    nats = -np.tensordot(areas, np.log(1 - np.array(shares)), 1) / 2 * fitted.slips.discounts
    seen = contrast.seen(image[:, frame.mask].copy())
    marks = (seen.shifted([0])[0] @ fitted.filled.T).max(0)
    return nats[np.arange(len(best)), best] + 2 * seen.fill * marks


def test_scores_are_those_of_the_plain_definition(studied):
    fitted, probes = studied
    expected = [plainly(fitted, probe) for probe in probes]
    np.testing.assert_allclose(fitted.score(probes), expected, atol=1e-4)


def test_the_first_pass_finds_the_best_face_and_its_pairs_are_exact(studied):
    fitted, probes = studied
    probes = np.concatenate([probes, probes[-1:] * (np.arange(64) < 20)])  # the last is mostly dark
    expected, estimates = fitted.score(probes), fitted.first_pass()(probes)
    assert np.array_equal(estimates.scores.argmax(1), expected.argmax(1))
    assert np.abs(estimates.scores - expected).max() > 1e-3
    np.testing.assert_allclose(estimates.scores[-1], expected[-1], atol=1e-6)
    faces, rows = np.nonzero(np.random.default_rng(0).random(expected.T.shape) < 0.4)
    np.testing.assert_allclose(estimates.exact(rows, faces), expected[rows, faces], atol=1e-6)


def test_identical_faces_tie_exactly(studied):
    fitted, probes = studied
    found = fitted.score(probes)
    assert np.array_equal(found[:, 1], found[:, 6])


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
