import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, zoom

import facesim
from facesim.errors import CannotTrain
from facesim.models.base import Training
from facesim.models.image.elastic_patches import ElasticPatches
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
