"""The property that defines each normalizer, against closed forms and other libraries."""

import cv2
import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.exposure import match_histograms

from facesim.normalizers import local, point, ratios, regression, retinex
from facesim.normalizers.clahe import Clahe
from facesim.normalizers.diffusion import AnisotropicDiffusion, IsotropicDiffusion
from facesim.normalizers.filters import gaussian
from facesim.normalizers.frame import Frame
from facesim.normalizers.gross_brajovic import GrossBrajovic
from facesim.normalizers.lattice import Lattice
from facesim.normalizers.self_quotient import SelfQuotient
from facesim.normalizers.tan_triggs import TanTriggs
from facesim.views.camera import CameraSettings

SIZE = 48
OVAL, WHOLE = CameraSettings(size=SIZE).mask, np.ones((SIZE, SIZE), bool)
Y, X = np.indices((SIZE, SIZE))
TEXTURE = np.float32(np.random.default_rng(0).uniform(0.2, 1, (SIZE, SIZE)))
STEP = np.where(X < SIZE // 2, 0.2, 1.0)
QUOTIENTS = [retinex.Retinex(), retinex.MultiscaleRetinex(), SelfQuotient(), GrossBrajovic(),
             IsotropicDiffusion(), AnisotropicDiffusion(), TanTriggs(), ratios.Weberface(),
             ratios.Gradientfaces(), local.LocalNormal(), point.Log(), Clahe()]  # fmt: skip


def apply(normalizer, image, mask=OVAL, training=TEXTURE):
    """At one pixel a millimetre."""
    return normalizer.fit(np.float32([training * mask]), mask, 1.0)(np.float32([image * mask]))[0]


def illumination(normalizer, image, mask=OVAL):
    return normalizer.illuminations(Frame(mask, 1.0))[0](np.float32([image * mask]))[0]


def lifted(image, floor=0.02):
    return image / image[OVAL].mean() + floor


def blurred(image, sigma, mask=OVAL):
    def blur(values):
        return ndimage.gaussian_filter(
            values, sigma, mode="constant", radius=int(np.ceil(3 * sigma))
        )

    return blur(image * mask * 1.0) / np.maximum(blur(mask * 1.0), 1e-30)


def in_windows(function, image, side):
    """`function(the window's pixels in the oval, its centre)` at each pixel of the oval."""
    padded = np.pad(np.where(OVAL, image, np.nan), side // 2, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side))[OVAL]
    return function(windows.reshape(len(windows), -1), image[OVAL][:, None])


def close(found, expected, tolerance=1e-5):
    found, expected = (a[OVAL] if np.shape(a) == OVAL.shape else a for a in (found, expected))
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_equalization_gives_each_pixel_its_quantile_and_ties_share_one():
    image = np.round(10 * TEXTURE - 5)  # with negative values, and both 0 and −0
    expected = (stats.rankdata(image[OVAL]) - 0.5) / OVAL.sum()
    close(apply(point.HistogramEqualization(), image), expected)


def test_matching_gives_a_probe_the_histogram_of_the_training_images():
    training = TEXTURE.T**3
    found = apply(point.HistogramMatching(), TEXTURE, training=training)
    close(found, match_histograms(TEXTURE[OVAL], training[OVAL]))


def test_stretching_maps_the_range_onto_0_to_1():
    values = TEXTURE[OVAL]
    close(
        apply(point.HistogramStretching(saturate=0), TEXTURE),
        (values - values.min()) / np.ptp(values),
    )
    clipped = apply(point.HistogramStretching(saturate=10), TEXTURE)[OVAL]
    close([(clipped == 0).mean(), (clipped == 1).mean()], 0.1, 1e-3)


def test_normal_distribution_makes_a_skewed_histogram_normal():
    assert (
        stats.kstest(apply(point.NormalDistribution(), TEXTURE**4)[OVAL], "norm").statistic < 1e-3
    )
    close(apply(point.NormalDistribution(method="moments"), TEXTURE), stats.zscore(TEXTURE[OVAL]))


def test_log_turns_ratios_into_differences():
    found = apply(point.Log(floor=1e-4), TEXTURE * STEP) - apply(point.Log(floor=1e-4), TEXTURE)
    assert np.ptp((found - np.log(STEP))[OVAL]) < 2e-3


def local_quantiles(windows, centre):
    return ((windows < centre).sum(1) + (windows == centre).sum(1) / 2) / (windows > -1).sum(1)


def test_local_equalization_gives_each_pixel_its_quantile_in_its_window():
    image = np.round(20 * TEXTURE)
    close(apply(local.LocalEqualization(), image), in_windows(local_quantiles, image, 15))


def test_local_matching_gives_each_window_the_training_histogram():
    expected = np.quantile(TEXTURE[OVAL] ** 2, in_windows(local_quantiles, TEXTURE * STEP, 15))
    close(apply(local.LocalMatching(), TEXTURE * STEP, training=TEXTURE**2), expected, 1e-2)


def test_local_normal_gives_each_window_mean_0_and_sd_1():
    def score(windows, centre):
        return (centre[:, 0] - np.nanmean(windows, 1)) / (np.nanstd(windows, 1) + 0.01)

    close(apply(local.LocalNormal(), TEXTURE), in_windows(score, lifted(TEXTURE, 0), 7), 1e-4)


@pytest.mark.parametrize("limit", [4, 256])
def test_clahe_agrees_with_opencv_without_an_aperture(limit):
    levels = np.uint8(np.random.default_rng(0).normal(90, 6, (192, 192)) + np.arange(192) / 8)
    levels[0, 0] = 255
    found = apply(Clahe(tile=64, limit=limit), levels, levels >= 0, levels)
    close(found, cv2.createCLAHE(limit, (3, 3)).apply(levels) / 255, 0.015)


@pytest.mark.parametrize(
    "normalizer",
    [regression.LinearRegression(), regression.QuadraticRegression(), regression.CubicRegression()],
)
def test_a_regression_removes_its_own_polynomial_and_no_more(normalizer):
    degree, x, y = normalizer.degree, X / SIZE, Y / SIZE
    terms = np.array([x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)])
    assert not apply(normalizer, np.tensordot(np.arange(len(terms)) - 1.5, terms, 1)).any()
    assert abs(apply(normalizer, x * y**degree)).max() > 1e-3
    fit = np.linalg.lstsq(terms[:, OVAL].T, TEXTURE[OVAL])[0] @ terms[:, OVAL]
    close(apply(normalizer, TEXTURE), TEXTURE[OVAL] - fit)


@pytest.mark.parametrize("normalizer", QUOTIENTS, ids=lambda found: type(found).__name__)
@pytest.mark.parametrize("gain", [1e-3, 200])
def test_a_quotient_ignores_a_global_gain(normalizer, gain):
    expected = apply(normalizer, TEXTURE * STEP)
    assert expected[OVAL].std() > 0.05
    close(apply(normalizer, gain * TEXTURE * STEP), expected, 3e-3)


@pytest.mark.parametrize("sigma", [0.7, 2, 6, 30])
def test_the_blur_is_scipys_over_the_aperture(sigma):
    mask = CameraSettings(size=150).mask
    image = np.float32(np.random.default_rng(0).random(mask.shape) * mask)
    close(gaussian(Frame(mask, 1.0), sigma)(image[None])[0], blurred(image, sigma, mask) * mask)


def test_retinex_is_the_log_of_the_image_over_its_blur():
    light = lifted(TEXTURE * STEP)
    expected = [np.log(light[OVAL] / blurred(light, sigma)[OVAL]) for sigma in (3, 6, 12)]
    close(apply(retinex.Retinex(), TEXTURE * STEP), expected[1], 2e-5)
    close(apply(retinex.MultiscaleRetinex(), TEXTURE * STEP), np.mean(expected, 0), 2e-5)


def test_the_self_quotient_smooths_over_the_larger_side_of_each_window():
    def smooth(windows, centre):
        mean = np.nanmean(windows, 1, keepdims=True)
        above, below = windows >= mean, windows < mean
        taps = stats.norm.pdf(np.arange(-3, 4), scale=7 / 4)
        lead = (above.sum(1) - below.sum(1))[:, None]
        side = above & (lead >= 0) | below & (lead <= 0)
        return np.average(np.nan_to_num(windows), 1, side * np.outer(taps, taps).ravel())

    close(illumination(SelfQuotient(windows=(7,)), TEXTURE), in_windows(smooth, TEXTURE, 7))


@pytest.mark.parametrize(
    "normalizer", [SelfQuotient(), GrossBrajovic(), IsotropicDiffusion(), AnisotropicDiffusion()]
)
def test_it_keeps_a_shadows_edge_where_a_gaussian_makes_a_halo(normalizer):
    halo = abs(apply(retinex.Retinex(), STEP, WHOLE)).max()
    assert halo > 0.9
    assert abs(apply(normalizer, STEP, WHOLE)).max() < 0.6 * halo
    speck = STEP * np.where((X == 36) & (Y == 24), 1.02, 1)  # which is texture, not lighting
    assert (apply(normalizer, speck, WHOLE) - apply(normalizer, STEP, WHOLE))[24, 36] > 0.015


def test_gross_brajovic_minimises_its_energy():
    image, index = (TEXTURE * STEP)[OVAL], np.cumsum(OVAL).reshape(OVAL.shape) - 1
    system = np.eye(len(image))
    for first, second in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        joined = OVAL[first] & OVAL[second]
        for a, b in zip(index[first][joined], index[second][joined], strict=True):
            weber = abs(image[a] - image[b]) / min(image[a], image[b])
            system[[a, b, a, b], [a, b, b, a]] += np.array([1, 1, -1, -1]) * 36 / (1 + weber / 0.02)
    close(
        illumination(GrossBrajovic(), TEXTURE * STEP)[OVAL] / np.linalg.solve(system, image),
        1,
        3e-3,
    )


@pytest.mark.parametrize("kind", [IsotropicDiffusion, AnisotropicDiffusion])
def test_diffusion_conserves_light_and_without_edges_is_a_gaussian(kind):
    found = illumination(kind(), TEXTURE * STEP)
    assert found.sum() == pytest.approx((TEXTURE * STEP)[OVAL].sum(), rel=1e-5)
    close(illumination(kind(), (TEXTURE * STEP)[:, ::-1].T, OVAL.T), found[:, ::-1].T, 1e-4)
    linear = illumination(kind(sigma=3, contrast=100, steps=200), STEP, WHOLE)
    close(linear, ndimage.gaussian_filter(STEP, 3), 5e-3)


@pytest.mark.parametrize(("across", "along"), [(X, Y), (Y, X), (X + Y, X - Y), (X - Y, X + Y)])
def test_the_tensor_smooths_along_an_edge_where_the_scalar_stops(across, along):
    slope, ripple = 20 + 0.3 * across, 0.3 * np.sin(1.5 * along)

    def ripple_left(normalizer):
        left = illumination(normalizer, slope + ripple) - illumination(normalizer, slope)
        return left[OVAL].std() / ripple.std()

    assert ripple_left(AnisotropicDiffusion(contrast=0.005, edge_sigma=2)) < 0.25
    assert ripple_left(IsotropicDiffusion(contrast=0.005)) > 0.75


@pytest.mark.parametrize("slant", [1, 2])
@pytest.mark.parametrize("density", [0.1, 0.6, 1])
def test_a_step_in_the_lattice_finds_the_neighbour_or_nothing(slant, density):
    mask = np.random.default_rng(0).random((13, 9)) < density
    image, lattice = TEXTURE[:13, :9] * mask, Lattice.of(mask, slant)
    for down, right in np.indices((3, 3)).reshape(2, -1).T - 1:
        moved = np.roll(lattice.pack(image[None]), -down * lattice.down - right * lattice.right)
        expected = np.pad(image, 1)[1 + down :, 1 + right :][:13, :9] * mask
        np.testing.assert_array_equal(lattice.unpack(moved)[0], expected)


def test_tan_triggs_follows_the_published_steps():
    light = (TEXTURE * STEP) ** 0.2
    detail = (blurred(light, 1) - blurred(light, 2))[OVAL]
    detail /= np.mean(abs(detail) ** 0.1) ** 10
    detail /= np.mean(np.minimum(10, abs(detail)) ** 0.1) ** 10
    close(apply(TanTriggs(), TEXTURE * STEP), 10 * np.tanh(detail / 10), 0.02)


def test_weberface_is_the_arctangent_of_the_summed_weber_contrast():
    light = lifted(TEXTURE, 0)
    summed = in_windows(lambda windows, centre: (centre - windows).sum(1), light, 3)
    expected, whole = np.arctan(2 * summed / (light[OVAL] + 0.02)), np.isfinite(summed)
    close(apply(ratios.Weberface(sigma=0), TEXTURE)[OVAL][whole], expected[whole])


@pytest.mark.parametrize("angle", [-3.1, -1, 0.3, 2, 3.1])
def test_gradientfaces_give_the_direction_whatever_the_slope(angle):
    image, inner = np.exp((np.cos(angle) * X - np.sin(angle) * Y) / 40), np.s_[15:-15, 15:-15]
    close(apply(ratios.Gradientfaces(coding="angle"), image)[inner], angle, 1e-3)
    pair = apply(ratios.Gradientfaces(), image)[24, 24:26]
    close(np.sort(pair), np.sort([np.cos(angle), np.sin(angle)]), 1e-3)
