import numpy as np
import pytest

import facesim
from facesim.models.sharing import already, shared, sharing

MASK = np.ones((2, 2), bool)


def masked(probes, mask):
    return probes[:, mask]


def frozen(value):
    probes = np.full((3, 2, 2), value)
    probes.flags.writeable = False
    return probes


def test_work_is_shared_within_one_batch_only():
    probes = frozen(1)
    with sharing():
        first = shared(masked, probes, MASK)
        assert shared(masked, probes, MASK) is first
        assert shared(masked, probes, np.eye(2, dtype=bool)).shape == (3, 2)
        assert [shared(masked, frozen(k), MASK).max() for k in range(5)] == list(range(5))
    assert already(masked, probes, MASK) is None


def test_probes_that_can_change_are_not_shared():
    probes = np.zeros((3, 2, 2))
    with sharing():
        shared(masked, probes, MASK)
        probes += 1
        assert shared(masked, probes, MASK).all()


@pytest.mark.parametrize("model", ["eigenfaces", "fisherfaces", "cone"])
def test_a_model_scores_the_same_after_others_as_alone(model):
    scene = "faces.count=4", "camera.size=24", "cache=false"
    alone, *after = (
        facesim.run(*scene, f"models=[{others}{model}]")["score"].sel(model=model)
        for others in ("", "correlation,", "subspace,")
    )
    np.testing.assert_array_equal(after, [alone, alone])


@pytest.mark.parametrize("model", ["correlation", "subspace", "cone"])
def test_a_fitted_model_scores_labelled_images(model):
    scene = "faces.count=2", "camera.size=24", "cache=false"
    fitted, images = facesim.fit(*scene, f"models=[{model}]")[model], facesim.render(*scene)[0]
    np.testing.assert_array_equal(fitted.score(images), fitted.score(images.values))
