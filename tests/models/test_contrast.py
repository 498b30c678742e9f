import numpy as np
import pytest

import facesim
from facesim.models.lighting.contrast import Contrast

MASK = np.ones((40, 40), bool)
CONTRAST = Contrast.of(MASK, 2.0)
MARKS = np.random.default_rng(0).uniform(0.8, 1, (2, 40, 40)).astype(np.float32)


def test_marks_match_under_any_shading_and_a_shift_of_a_pixel():
    shaded = np.roll(MARKS[0], 1, 0) * np.geomspace(0.2, 4, 40, dtype=np.float32)
    own, other = (CONTRAST.of_probes(shaded[None])[0] @ CONTRAST.of_images(MARKS).T).max(0)
    assert own > 0.85 and abs(other) < 0.1


def test_black_shadows_have_no_fill():
    halves = np.where(np.arange(40) < 20, np.float32([[[0]], [[0.1]]]), 1) * MASK
    expected = 0.1 / (0.1 + 0.1 * np.sqrt((1 + 0.1**2) / 2))
    assert CONTRAST.fill(halves) == pytest.approx([0, expected], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "split"), [("cone_cast", "subsets"), ("class_prior", "single_frontal")]
)
def test_grazing_light_on_photographs(yale_path, model, split):
    """By distance alone, and without the fill light, these models err on 13% and 6% of them."""
    faces = "faces=yaleb", f"faces.path={yale_path}", "faces.count=7"
    cube = facesim.run(*faces, f"split={split}", f"models=[{model}]")
    assert cube.correct.where(cube.subset >= 4).mean() > 0.975
