from functools import partial

import numpy as np
import pytest
from lambertian import CAMERA, images, surface, training
from scipy.ndimage import gaussian_filter, shift
from scipy.optimize import nnls

import facesim
from facesim.compute import imaging
from facesim.compute.halves import first_half, paired, second_half
from facesim.lights.geometry import spiral
from facesim.models.lighting.cast_rays import Reduction
from facesim.models.lighting.cone_cast import ConeCast
from facesim.models.lighting.contrast import Contrast, best_correlation, frontal
from facesim.models.lighting.stereo.shape import Shape
from facesim.models.numerics.linear import pictures, unit_rows

MASK = np.ones((40, 40), bool)
CONTRAST = Contrast.of(MASK, 2.0)
MARKS = np.random.default_rng(0).uniform(0.8, 1, (2, 40, 40)).astype(np.float32)
FIELDS = [surface(seed, relief=2)[1] for seed in range(2)]
PROBES = images(FIELDS[0], spiral(7, 90))


def test_marks_match_under_any_shading_and_a_shift_of_a_pixel():
    shaded = np.roll(MARKS[0], 1, 0) * np.geomspace(0.2, 4, 40, dtype=np.float32)
    [shifts] = CONTRAST.seen(shaded.reshape(1, -1)).shifted([0])
    own, other = (shifts @ CONTRAST.strips(CONTRAST.of_images(MARKS)).T).max(0)
    assert own > 0.85 and abs(other) < 0.1


def test_black_shadows_have_no_fill():
    halves = np.where(np.arange(40) < 20, np.float32([[[0]], [[0.1]]]), 1) * MASK
    expected = 0.1 / (0.1 + 0.1 * np.sqrt((1 + 0.1**2) / 2))
    assert CONTRAST.seen(halves.reshape(2, -1)).fill == pytest.approx([0, expected], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "split"), [("cone_cast", "subsets"), ("class_prior", "single_frontal")]
)
def test_grazing_light_on_photographs(yale_path, model, split):
    """By distance alone, and without the fill light, these models err on 13% and 6% of them."""
    faces = "faces=yaleb", f"faces.path={yale_path}", "faces.count=7"
    cube = facesim.run(*faces, f"split={split}", f"models=[{model}]")
    assert cube.correct.where(cube.subset >= 4).mean() > 0.975


def plain_contrast(images, mask, pitch):
    """The local contrast and the local mean, by SciPy."""
    blurred = partial(gaussian_filter, sigma=max(1.8 / pitch, 0.6), mode="mirror", axes=(-2, -1))
    local = blurred(images)[:, mask] / blurred(1.0 * mask)[mask]
    excess, level = images[:, mask] - local, local + 0.1 * local.mean(1, keepdims=True)
    return unit_rows(excess / np.hypot(excess, level / 20)), local


@pytest.mark.parametrize("pitch", [0.9, 2.0])
def test_contrast_is_right_in_a_mask_with_holes_that_touches_the_edge(pitch):
    mask = np.random.default_rng(1).random((40, 40)) < np.linspace(0.3, 1.5, 40)
    expected, _ = plain_contrast(MARKS * mask, mask, pitch)
    np.testing.assert_allclose(
        Contrast.of(mask, pitch, 1 / 20).of_images(MARKS * mask), expected, atol=1e-5
    )


def plain_shifts(rows, mask, pitch):
    """(9, n, P) contrasts in each shift, at length 1 less its cost."""
    shifts = np.array(list(np.ndindex(3, 3))) - 1
    moved = [unit_rows(shift(pictures(rows, mask), (0, *-by), order=0)[:, mask]) for by in shifts]
    return (1 - 0.015 * pitch * np.hypot(*shifts.T))[:, None, None] * moved


def test_shifts_are_right_in_a_mask_with_holes_that_touches_the_edge():
    mask = np.random.default_rng(1).random((40, 40)) < np.linspace(0.3, 1.5, 40)
    contrast, rows = Contrast.of(mask, 2.0), MARKS[:, mask].copy()
    own, seen = contrast.of_rows(rows), contrast.seen(rows)
    expected = plain_shifts(own, mask, 2.0)[:, 0] @ own.T
    np.testing.assert_allclose(seen.shifted([0])[0] @ contrast.strips(own).T, expected, atol=1e-5)
    found = [best_correlation(strip, seen, 0) for strip in contrast.strips(own)]
    np.testing.assert_allclose(found, expected.max(0), atol=1e-5)


def test_a_resized_plane_keeps_its_slope_and_its_outline():
    depth = np.where(np.arange(8)[:, None] < 4, np.arange(8, dtype=np.float32), np.nan)
    small = Shape(np.ones((3, 8, 8), np.float32), depth, 1.0).resized(4)
    np.testing.assert_allclose(small.depth, [[0.5, 2.5, 4.5, 6.5]] * 2 + [[np.nan] * 4] * 2)
    assert small.pitch == 2 and small.field.shape == (3, 4, 4)


def test_paired_numbers_come_back_rounded():
    numbers = np.float32([[[0, -1, 1 + 3 / 512, 3e-20]], [[-7e20, 0, -2 + 1 / 512, 0.3]]])
    pairs = paired(*numbers)
    np.testing.assert_allclose([first_half(pairs), second_half(pairs)], numbers, rtol=1 / 256)


@pytest.mark.parametrize("coarse", [32, 40, 48])
def test_a_reduction_is_a_resizing(coarse):
    small, rows = np.ones((coarse, coarse), bool), PROBES[:, CAMERA.mask].copy()
    expected = imaging.resized(PROBES, small.shape)[:, small]
    np.testing.assert_allclose(Reduction.of(CAMERA.mask, small)(rows), expected, atol=1e-6)


def test_the_cone_by_contrast_scores_as_its_formula_does():
    cones, mask = ConeCast(rays=70).fit(training(FIELDS)), CAMERA.mask
    pitch, probes = CAMERA.width / CAMERA.size, (PROBES + 0.05) * mask
    seen, local = plain_contrast(probes, mask, pitch)
    darkest = np.quantile(local, 0.1, axis=1)
    fill = darkest / (darkest + 0.1 * np.sqrt((local**2).mean(1)))
    moved = plain_shifts(seen, mask, pitch)

    def in_blocks(images):
        return imaging.resized(images, (21, 21)).reshape(len(images), -1).astype(float)

    def scores(face):
        shape, directions = cones.shape(face), cones.caster.directions
        lit = 255.0 * shape.visibility(directions)
        lit = np.rint(gaussian_filter(lit, 1.5 / pitch, truncate=2.5, axes=(1, 2))) / 255
        rays = shape.lit(directions, "attached") * lit * mask
        np.testing.assert_allclose(cones.ray_images(face), rays, atol=1e-5)
        lengths = np.linalg.norm(in_blocks(rays), axis=1)
        used = rays[lengths > 0] / lengths[lengths > 0, None, None]
        # Rays that all have a small entry more, which the probe lacks, pay a cost for their weight.
        design = np.c_[in_blocks(used), np.full(len(used), 1e-4)].T
        blocks = unit_rows(in_blocks(probes))
        costs = 0.3 * (blocks.sum(1) / np.sqrt(np.count_nonzero(in_blocks(mask[None])))) ** 4
        weights = np.array([nnls(design, row)[0] for row in np.c_[blocks, -costs / 1e-4]])
        lit = np.tensordot(weights, used, 1)
        missed = 1 - np.vecdot(unit_rows(in_blocks(lit)), blocks) ** 2
        relit, _ = plain_contrast(lit, mask, pitch)
        filled, _ = plain_contrast(rays[frontal(directions)].mean(0)[None], mask, pitch)
        alike = np.vecdot(moved, relit + fill[:, None] * filled).max(0)
        return alike - 0.07 * (1 - fill) * np.log(missed + 1e-3)

    np.testing.assert_allclose(cones.score(probes).T, [scores(0), scores(1)], atol=5e-4)


def test_a_probe_is_scored_in_full_unless_a_face_stands_out_in_its_estimates():
    fields = [surface(seed)[1] for seed in range(24)]
    marks = np.random.default_rng(0).uniform(0.7, 1, (25, 48, 48))
    cones = ConeCast(rays=8).fit(training([x * m for x, m in zip(fields, marks, strict=False)]))
    known, stranger = (images(fields[0] * marks[k], spiral(1, 20))[0] for k in (0, 24))
    probes = np.stack([known, stranger])
    estimates, scores = cones.first_pass()(probes).scores, cones.score(probes)
    assert estimates[0].argmax() == 0 and not np.allclose(estimates[0], scores[0], atol=1e-3)
    np.testing.assert_allclose(estimates[1], scores[1], atol=1e-6)
