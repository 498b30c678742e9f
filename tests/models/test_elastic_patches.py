from itertools import product

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, zoom

import facesim
from facesim.errors import CannotTrain
from facesim.models.base import Training
from facesim.models.image.elastic_patches import ElasticPatches, _layout
from facesim.views.camera import CameraSettings

SKINS = 1 + gaussian_filter(np.random.default_rng(0).normal(size=(4, 132, 132)), (0, 1, 1))


def scores(probes, model=None, gallery=SKINS, labels=range(4), width=132):
    camera = CameraSettings(size=len(gallery[0]), width=width)
    training = Training(np.float32(gallery * camera.mask), np.array(labels), camera.mask, camera)
    return (model or ElasticPatches()).fit(training).score(np.float32(probes * camera.mask))


def test_an_image_scores_1_against_itself_at_any_gain_and_little_against_others():
    found = scores(7 * SKINS)
    np.testing.assert_allclose(found.diagonal(), 1, atol=1e-4)
    assert found[~np.eye(4, dtype=bool)].max() < 0.25


def test_parts_may_move_apart_at_the_stated_cost():
    torn = np.concatenate([np.roll(SKINS, 4, 2)[:, :66], np.roll(SKINS, -4, 2)[:, 66:]], 1)
    free, stiff = (scores(torn, ElasticPatches(stiffness=s)).diagonal() for s in (0, 0.003))
    assert free.min() > 0.8
    np.testing.assert_allclose(free - stiff, 0.003 * 4**2, atol=2e-3)
    assert scores(torn, ElasticPatches(reach=0)).max() < 0.2


def test_patches_that_disagree_count_as_no_evidence():
    spoilt = np.where(np.arange(132) < 66, SKINS, 2 - SKINS)
    assert scores(spoilt, ElasticPatches(reach=0)).diagonal().min() > 0.4


def test_each_patch_takes_its_best_training_image():
    halves = np.where(np.arange(132) < 66, SKINS[0], SKINS[1])[None]
    assert scores(halves, labels=[0, 0, 1, 1])[0, 0] > 0.85 > 0.65 > scores(halves).max()


def test_finer_images_give_the_same_scores():
    fine = zoom(SKINS, (1, 2, 2), order=0)
    np.testing.assert_allclose(scores(fine, gallery=fine), scores(SKINS), atol=0.01)


def test_a_frame_narrower_than_a_patch_is_refused():
    with pytest.raises(CannotTrain, match="as wide as its patches"):
        scores(SKINS, width=2)


def test_best_halves_the_errors_of_correlation_on_yale_b(yale_path):
    """On the development faces, from the frontal image alone."""
    faces = "faces=yaleb", f"faces.path={yale_path}", "faces.count=7"
    models = "models=[elastic_patches,correlation]"
    cube = facesim.run("experiment=best", *faces, "split=single_frontal", models)
    ours, baseline = (1 - cube.correct).where(cube.subset > 1).sum(["face", "light"]).values
    assert baseline > 0
    assert ours <= baseline / 2


def plainly(matcher, model, probes):
    """The model's definition, one patch and move at a time."""
    sliding, pixel = matcher.sliding, matcher.texture.frame.pixel_size
    places, patches = _layout(matcher.texture.frame.mask, model.patch / pixel, sliding.step)
    rows, columns = np.moveaxis(places[patches].reshape(len(patches), -1, 2), -1, 0)
    radius = round(model.reach / pixel)

    def unit(textures, down=0, across=0):
        framed = np.pad(np.float64(textures), [(0, 0), (radius,) * 2, (radius,) * 2, (0, 0)])
        found = framed[:, rows + radius + down, columns + radius + across]
        return found / np.sqrt((found**2).sum((2, 3), keepdims=True) + 1e-3)

    seen = unit(matcher.texture(probes))
    best = np.zeros((len(probes), len(matcher.gallery), len(patches)))
    for down, across in product(range(-radius, radius + 1), repeat=2):
        if down**2 + across**2 <= radius * (radius + 1):
            cost = model.stiffness * pixel**2 * (down**2 + across**2)
            for face, own in enumerate(matcher.gallery):
                found = np.einsum("nbkc,mbkc->nmb", seen, unit(own, down, across)).max(1)
                best[:, face] = np.maximum(best[:, face], found - cost)
    return best.mean(2)


def fitted(model, size, width, labels, noise=0.3):
    """Skins, of which the images are noisy copies; and 19 moved, half-shadowed probes."""
    random, camera = np.random.default_rng(1), CameraSettings(size=size, width=width)
    skins = gaussian_filter(random.normal(size=(max(labels) + 1, size, size)), (0, 1, 1))
    images = 3 + skins[labels] + noise * skins.std() * random.normal(size=(len(labels), size, size))
    images[-1, : size // 2] = 0
    images = np.float32(images * camera.mask)
    moved = [np.roll(images[k % len(images)], (k % 5 - 2, k % 9 - 4), (0, 1)) for k in range(19)]
    probes = np.stack(moved) * camera.mask
    probes[::3, :, : size // 3] = 0
    return model.fit(Training(images, np.array(labels), camera.mask, camera)), probes


@pytest.mark.parametrize(
    ("model", "size", "width"),
    [
        (ElasticPatches(), 50, 50),  # whole squares, and moves in two phases
        (ElasticPatches(stiffness=0), 44, 60),  # four squares to a cell, and two runs to a phase
        (ElasticPatches(), 32, 132),  # part of a square and of a run
    ],
)
def test_scores_are_those_of_the_plain_definition(model, size, width):
    matcher, probes = fitted(model, size, width, [0] * 7 + [1])
    np.testing.assert_allclose(matcher.score(probes), plainly(matcher, model, probes), atol=1e-5)


def test_the_first_pass_is_a_close_lower_bound_and_its_pairs_are_exact():
    matcher, probes = fitted(ElasticPatches(), 64, 64, np.arange(8).repeat(4), noise=0.1)
    expected, estimates = matcher.score(probes), matcher.first_pass()(probes)
    assert (estimates.scores <= expected + 1e-6).all()
    assert 0 < (expected - estimates.scores).max() < 0.1
    faces, rows = np.nonzero(np.random.default_rng(0).random((8, 19)) < 0.4)
    np.testing.assert_allclose(estimates.exact(rows, faces), expected[rows, faces], atol=1e-6)


def test_a_probe_that_resembles_no_face_is_scored_in_full():
    matcher, probes = fitted(ElasticPatches(), 64, 64, np.arange(8).repeat(4), noise=0.1)
    strangers = np.ascontiguousarray(probes[:, ::-1, ::-1])
    errors = np.abs(matcher.first_pass()(strangers).scores - matcher.score(strangers)).max(1)
    assert (errors < 1e-6).mean() > 0.7  # among eight faces, one stands out now and then by chance


def test_images_that_are_unlike_each_other_leave_no_first_pass():
    matcher, _ = fitted(ElasticPatches(), 64, 64, np.arange(3).repeat(4), noise=10)
    assert matcher.first_pass() is None


def test_identical_faces_tie_exactly():
    found = scores(SKINS, gallery=SKINS[[0, 1, 2, 0, 1]], labels=[0, 0, 1, 2, 2])
    assert np.array_equal(found[:, 0], found[:, 2])
