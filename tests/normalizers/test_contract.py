"""What every packaged normalizer promises. A new file in conf/normalizer is covered unasked."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import facesim
from facesim.compute import threads
from facesim.config.compose import options
from facesim.errors import InputError
from facesim.jobs.settings import settings_from
from facesim.views.camera import CameraSettings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NAMES = sorted(options()["normalizer"])
GLOBAL = ("histogram", "normal_distribution", "regression")


@cache
def named(name):
    return settings_from([f"normalizer={name}"]).normalizer


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def scene(size, count=3):
    """A smooth, textured pattern that is the same in millimetres at every size."""
    y, x = (np.indices((size, size)) + 0.5) * 132 / size
    k = np.arange(1, count + 1)[:, None, None]
    texture = 1 + 0.3 * np.sin(x / 2.3 + k) * np.cos(y / 2.9) + 0.2 * np.sin(x / 7 + k * y / 9)
    mask = CameraSettings(size=size).mask
    return np.float32(texture * (0.05 + x / 200) * mask), mask, 132 / size


@pytest.mark.parametrize(
    ("shape", "pixel_size"),
    [((1, 1), 1), ((1, 7), 1), ((5, 2), 1), ((8, 8), 16), ((9, 9), 1e-4),
     ((33, 21), 1e4), ((65, 65), 2)],
)  # fmt: skip
def test_it_is_finite_on_black_flat_and_saturated_images_of_any_size(name, shape, pixel_size):
    random = np.random.default_rng(0)
    spot = np.zeros(shape)
    spot.flat[0] = 1
    noise = random.normal(size=shape)
    kinds = [
        0 * spot,
        0 * spot + 0.3,
        0 * spot + 1,
        noise > 0,
        spot,
        noise,
        -abs(noise),
        1e6 * spot,
    ]
    for mask in (np.ones(shape, bool), (random.random(shape) < 0.5) | (spot > 0)):
        images = np.float32(kinds) * mask
        images.flags.writeable = False
        for equalize in ("none", "both"):
            transform = replace(named(name), equalize=equalize).fit(images, mask, pixel_size)
            result = transform(images)
            assert (result.shape, result.dtype) == (images.shape, np.float32)
            assert np.isfinite(result).all()
            assert not result[:, ~mask].any()


def test_each_image_is_treated_on_its_own(name):
    images, mask, pixel_size = scene(40, count=5)
    transform = named(name).fit(images[:2], mask, pixel_size)
    with threads.limited(2):
        together = transform(images)
    alone = np.concatenate([transform(image[None]) for image in images])
    np.testing.assert_allclose(together, alone, atol=1e-5)


@pytest.mark.parametrize("size", [24, 100])
def test_a_flat_image_stays_exactly_flat(name, size):
    """Equalising afterwards would blow up any halo, and any rounding error, to full contrast."""
    images, mask, pixel_size = scene(size)
    flat = np.float32([0, 0.37])[:, None, None] * mask
    tolerance, equalize = (0.02, "none") if name == "clahe" else (0, "after")
    result = replace(named(name), equalize=equalize).fit(images, mask, pixel_size)(flat)
    assert np.ptp(result[:, mask], axis=1).max() <= tolerance


@pytest.mark.parametrize("name", [n for n in NAMES if not any(word in n for word in GLOBAL)])
def test_the_rim_looks_like_the_middle(name):
    from scipy.ndimage import binary_erosion

    mask = CameraSettings(size=96).mask
    images = np.float32(np.random.default_rng(0).uniform(0.4, 0.6, (8, 96, 96)) * mask)
    result = named(name).fit(images, mask, 132 / 96)(images)
    rim, middle = mask & ~binary_erosion(mask, iterations=2), binary_erosion(mask, iterations=12)
    spread = result[:, middle].std()
    assert abs(result[:, rim].mean() - result[:, middle].mean()) < 0.1 * spread
    assert result[:, rim].std() == pytest.approx(spread, rel=0.3)


def test_sizes_scale_with_the_face(name):
    normalizer = named(name)
    if name == "gradientfaces":
        normalizer = replace(normalizer, coding="angle")
    small, large = (normalizer.fit(*s)(s[0]) for s in (scene(100, 1), scene(300, 1)))
    inside = scene(100)[1]
    least = 0.8 if name == "self_quotient" else 0.95  # its choice of side is a coin toss on a slope
    assert np.corrcoef(small[0][inside], large[0, 1::3, 1::3][inside])[0, 1] > least


def test_equalisation_goes_before_and_after(name):
    images, mask, pixel_size = scene(24)
    equalized = named("histogram_equalization").fit(images, mask, pixel_size)
    plain, before, after, both = (
        replace(named(name), equalize=when).fit(images, mask, pixel_size)
        for when in ("none", "before", "after", "both")
    )
    np.testing.assert_array_equal(before(images), plain(equalized(images)))
    np.testing.assert_array_equal(after(images), equalized(plain(images)))
    np.testing.assert_array_equal(both(images), equalized(before(images)))


def test_only_untouched_images_count_as_linear(name):
    assert named(name).keeps_linear == (name == "none")
    assert not replace(named(name), equalize="after").keeps_linear


def test_the_cone_cannot_follow_a_normalizer():
    small = "camera.size=16", "camera.samples=1", "faces.count=2", "models=[correlation,cone]"
    cube = facesim.run("normalizer=log", *small)
    assert "linear" in cube.failure.sel(model="cone").item()
    assert cube.correct.sel(model="cone").isnull().all()
    assert cube.correct.sel(model="correlation").notnull().all()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["normalizer=tan_triggs", "normalizer.inner=3"], "less than normalizer.outer"),
        (["normalizer=multiscale_retinex", "normalizer.sigmas=[]"], "sigmas"),
        (["normalizer.equalize=true"], "equalize"),
    ],
)
def test_bad_settings_are_refused(overrides, cause):
    with pytest.raises(InputError, match=cause):
        settings_from(overrides)
