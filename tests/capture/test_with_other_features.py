"""Where the capture, and the heads that stand in for photographs, meet the other settings."""

from dataclasses import replace

import numpy as np
import pytest

from facesim.capture.settings import IDEAL
from facesim.errors import InputError
from facesim.images.stand_ins import stand_ins
from facesim.jobs.settings import settings_from

SMALL = "faces.count=1", "camera.size=32", "jobs=1", "cache=false"
LIGHTS = "lights=list", "lights.directions=[[0,0],[70,0]]"


def image_set(*overrides):
    return settings_from([*SMALL, *overrides]).image_set()


def standing_in_for(people):
    return stand_ins(people, people.heads, people.renderer, IDEAL, 0)


def test_the_crop_for_face_recognisers_can_be_metered():
    images = image_set(*LIGHTS, "camera=arcface", "capture.metered=0.3")
    brightest = images.images(0)[0].max(-1)[images.camera.inner_face]
    assert brightest[brightest > 0].mean() == pytest.approx(0.3, rel=0.01)


def test_a_neutral_image_is_the_same_beside_other_expressions():
    keys = *LIGHTS, "capture=photographic"
    beside = image_set(*keys, "expressions=list", "expressions.names=[happy,neutral]")
    assert np.array_equal(beside.images(0, np.array([2, 3])), image_set(*keys).images(0))


@pytest.mark.parametrize("inverted", [False, True])
def test_stand_ins_fill_the_photographs_mask_and_are_matched_within_it(inverted):
    people = image_set(*LIGHTS, f"camera.inverted={inverted}", "camera.luminance=0.1")
    mask = people.mask & (np.arange(32) < 20)[:, None]
    frontal = standing_in_for(replace(people, mask=mask)).images(0)[0]
    assert np.array_equal(frontal > 0, mask)
    assert frontal[mask].mean() == pytest.approx(0.1, rel=0.01)


def test_stand_ins_do_not_take_a_sky_for_a_lamp():
    with pytest.raises(InputError, match=r"window_turn\+000 is natural light"):
        standing_in_for(image_set("lights=environment", "lights.skies=[window]"))


def test_only_posture_relief_and_drift_tell_identical_heads_apart():
    same = *LIGHTS, "faces.count=2", "faces.distinctiveness=0", "capture=photographic"
    by_image = [f"capture.{key}=0" for key in ("sway", "warp", "shot_noise", "read_noise")]
    by_face = [f"capture.{key}=0" for key in ("posture", "relief", "drift")]
    for left_on in (None, *by_face):
        images = image_set(*same, *by_image, *(key for key in by_face if key != left_on))
        assert np.array_equal(images.images(0), images.images(1)) == (left_on is None)
