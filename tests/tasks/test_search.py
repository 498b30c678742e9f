from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

import facesim
from facesim.models.base import Estimates
from facesim.models.image.correlation import Correlation
from facesim.models.numerics.face_rows import (
    DISTANCE,
    ENERGY,
    PRODUCT,
    FaceRows,
    sketched_subspaces,
)
from facesim.models.numerics.linear import unit_rows
from facesim.models.numerics.shared_axes import SharedAxes
from facesim.models.search import refine
from facesim.tasks.audit import SAMPLE, Audit, _samples
from facesim.tasks.standing import standing

FEW = "lights=grid", "lights.azimuth=[0,60]", "lights.elevation=[0,15]", "camera.size=16"
LARGE = "faces.count=210", "split=single_frontal", "camera.samples=1", *FEW


@pytest.mark.parametrize("size", [20, 600, 2100])
@pytest.mark.parametrize("rule", [DISTANCE, PRODUCT, ENERGY])
def test_rows_of_uneven_faces_score_as_their_definitions_say(rule, size):
    random = np.random.default_rng(0)
    labels = random.permutation(np.arange(300).repeat(random.integers(1, 6, 300)))
    rows = (random.normal(size=(len(labels), size)) / (3 * size) ** 0.5).astype(np.float32)
    probes = (random.normal(size=(70, size)) / size**0.5).astype(np.float32)
    each = {DISTANCE: -cdist(probes, rows, "sqeuclidean"), PRODUCT: probes @ rows.T}.get(rule)
    expected = np.column_stack(
        [
            np.minimum(((probes @ rows[own].T) ** 2).sum(1) - 1, 0)
            if rule == ENERGY
            else each[:, own].max(1)
            for own in labels == np.arange(300)[:, None]
        ]
    )
    stored = FaceRows.of(rule, rows, labels)
    np.testing.assert_allclose(stored.scores(probes), expected, atol=1e-5)
    which, faces = random.integers(0, 70, 900), np.sort(random.integers(0, 300, 900))
    pairs = stored.pair_scores(probes, np.vecdot(probes, probes), which, faces)
    np.testing.assert_allclose(pairs, expected[which, faces], atol=1e-5)


@pytest.mark.parametrize("rule", [DISTANCE, PRODUCT, ENERGY])
def test_equal_faces_tie_exactly_from_one_tile_to_another(rule):
    rows = np.random.default_rng(0).normal(size=(401, 3, 37)).astype(np.float32) / 20
    rows[[150, 400]] = rows[1]
    scores = FaceRows.of(rule, rows.reshape(-1, 37), np.arange(401).repeat(3)).scores(rows[:, 0])
    assert (scores[:, [150, 400]] == scores[:, [1]]).all()


@pytest.mark.parametrize("rule", [DISTANCE, PRODUCT])
@pytest.mark.parametrize(("size", "within", "error"), [(100, 0.02, 0.03), (1100, 1, 4e-4)])
def test_estimates_are_near_the_scores(rule, size, within, error):
    random = np.random.default_rng(0)
    points = random.normal(size=(220, 1, 60)) + within * random.normal(size=(220, 5, 60))
    rows = unit_rows(points.reshape(-1, 60) @ random.normal(size=(60, size))).astype(np.float32)
    stored = FaceRows.of(rule, rows, np.arange(220).repeat(5))
    estimates = stored.first_pass(lambda probes: probes)(rows[::20])
    np.testing.assert_allclose(estimates.scores, stored.scores(rows[::20]), atol=error)


@pytest.mark.parametrize(("smooth", "most_patterns"), [(True, 450), (False, 2000)])
def test_strips_lose_little_beside_the_best_axes_whatever_the_rows(smooth, most_patterns):
    random = np.random.default_rng(0)
    rows = gaussian_filter1d(random.normal(size=(500, 2000)), 4).astype(np.float32)
    rows = rows if smooth else rows[:, random.permutation(2000)]
    shared = SharedAxes.of(rows)
    axes = shared.cut(np.eye(2000, dtype=np.float32))
    np.testing.assert_allclose(axes.T @ axes, np.eye(256), atol=2e-4)
    least = np.square(np.linalg.svd(rows.astype(float), compute_uv=False)[256:]).sum()
    assert np.square(rows - shared.cut(rows) @ axes.T).sum() < 1.25 * least
    assert sum(patterns.count for _, patterns in shared.strips) <= most_patterns


def test_short_scattered_rows_have_no_first_pass():
    rows = np.random.default_rng(0).normal(size=(1200, 100))
    assert FaceRows.of(DISTANCE, rows, np.arange(1200) // 6).first_pass(lambda x: x) is None


def test_faces_that_are_all_black_have_estimates():
    black = np.zeros((3, 40), np.float32)
    estimate = sketched_subspaces(lambda face: black, 210, black, 0.25)
    assert (estimate(np.eye(2, 40, dtype=np.float32)) == -1).all()


def searched(exact, guesses, width=16):
    estimates = Estimates(guesses.astype(np.float32), lambda which, faces: exact[which, faces])
    return estimates.scores, refine(estimates, width, exact.__getitem__) / exact.size


@pytest.mark.parametrize(("noise", "most"), [(0.0, 0.021), (0.1, 0.024), (0.4, 0.4), (30.0, 1.0)])
def test_the_worse_the_estimates_the_more_faces_are_scored(noise, most):
    random = np.random.default_rng(1)
    exact = random.normal(size=(500, 1000)).astype(np.float32)
    scores, share = searched(exact, exact + 5 + noise * random.normal(size=exact.shape))
    assert share <= most
    if noise < 1:
        assert (scores.argmax(1) == exact.argmax(1)).all()
        assert (scores.max(1) == exact.max(1)).all()
        assert abs((scores - exact).mean()) < 2 * noise + 1e-5


def test_the_true_face_is_scored_exactly_but_never_wins_for_being_true():
    exact = np.random.default_rng(2).normal(size=(300, 400)).astype(np.float32)
    rows, truth = np.arange(300), np.where(np.arange(300) < 100, exact.argmax(1), 7)
    guesses = 0.7 * exact
    guesses[rows, truth] -= 3  # so far down that the search misses it
    blind, told = (Estimates(guesses.copy(), lambda a, b: exact[a, b]) for _ in range(2))
    refine(blind, 16, exact.__getitem__)
    refine(told, 16, exact.__getitem__, truth)
    assert (told.scores.argmax(1) == blind.scores.argmax(1)).all()
    assert (told.scores.argmax(1)[:100] != truth[:100]).all()
    loses = exact.argmax(1) != truth
    close = np.abs(told.scores - exact)[loses].max(1) < 0.25
    assert close.mean() > 0.97  # but for probes whose missed face was one of the ordinary ones
    assert (told.scores[rows, truth] == exact[rows, truth])[loses].all()


def test_a_tie_among_more_faces_than_the_width_is_found_whole():
    exact = np.zeros((2, 400), np.float32) - 1
    exact[0, ::10] = -0.5
    scores, _ = searched(exact, exact - 0.1)
    assert standing(scores, np.zeros(2, int))[:, 1].tolist() == [40, 400]


def test_standing_equals_scipys_ranks():
    scores = np.random.default_rng(0).integers(0, 30, (200, 53)).astype(np.float32)
    truth = np.arange(200) % 53
    chosen, leaders, rank, margin = standing(scores, truth).T
    true, top = scores[np.arange(200), truth], scores == scores.max(1, keepdims=True)
    assert (chosen == np.where(top.sum(1) == 1, scores.argmax(1), -1)).all()
    assert (leaders == top.sum(1) * (true == scores.max(1))).all()
    assert (rank == rankdata(-scores, axis=1)[np.arange(200), truth]).all()
    rivals = np.where(np.arange(53) == truth[:, None], -1, scores).max(1)
    np.testing.assert_allclose(margin, (true - rivals) / scores.std(1), atol=1e-5)


def test_samples_never_share_a_probe_and_hold_only_images_that_exist():
    present = np.random.default_rng(0).random((300, 11)) < 0.8
    samples = np.array(list(_samples(present, np.arange(11) < 2, 0)))
    assert (samples.sum(0) == present).all()
    assert samples[0].sum() == SAMPLE and 100 < samples[0].any(1).sum() < 200


def test_half_of_a_sample_is_untrained_even_when_few_views_are():
    trained = np.arange(24) < 22
    first = next(_samples(np.ones((1000, 24), bool), trained, 0))
    assert 0.4 < first[:, ~trained].sum() / SAMPLE < 0.6


def test_errors_that_belong_to_faces_shift_no_ranks():
    random = np.random.default_rng(0)
    exact, truth = random.normal(size=(4000, 400)).astype(np.float32), np.arange(4000) % 400
    for _ in range(4):
        scores, _ = searched(exact, exact + 0.1 * random.normal(size=400))
        scores[np.arange(4000), truth] = exact[np.arange(4000), truth]
        assert abs((standing(scores, truth) - standing(exact, truth))[:, 2].mean()) < 1.5


@dataclass(frozen=True)
class Misleading:
    """Correlation, whose first pass puts the best face so many places down, with no other error."""

    places: int = 0

    def fit(self, training):
        return _Misleading(Correlation().fit(training).score, self.places)


@dataclass(frozen=True)
class _Misleading:
    score: object
    places: int

    def first_pass(self):
        def estimates(probes):
            exact = self.score(probes)
            guesses, rows = exact.copy(), np.arange(len(exact))
            guesses[rows, exact.argmax(1)] = np.sort(exact)[:, -1 - self.places] - 1e-6
            return Estimates(guesses, lambda which, faces: exact[which, faces])

        return estimates


def misleading(label, places):
    return f"+models.{label}={{_target_:{__name__}.Misleading,places:{places}}}"


def test_a_run_widens_a_search_that_misses_and_gives_up_one_that_must_be_too_wide():
    models = "models=[correlation]", *map(misleading, ["fair", "poor", "useless"], [2, 10, 100])
    cube = facesim.run(*LARGE, *models)
    assert (cube.predicted == cube.predicted.sel(model="correlation")).all()
    assert cube.search_checked.values.tolist() == [0, SAMPLE, SAMPLE, 0]
    np.testing.assert_array_equal(cube.search_agreement, [np.nan, 1, 1, np.nan])
    np.testing.assert_allclose(cube.search_share, [1, 20 / 210, 36 / 210, 1], atol=0.01)


@dataclass(frozen=True)
class Inherited:
    """Changes a model's `score`, but not the first pass that came with it."""

    def fit(self, training):
        own = _Misleading(Correlation().fit(training).score, 0)
        return SimpleNamespace(
            score=lambda probes: own.score(probes).round(2) + own.score(probes[:, :, ::-1]) / 100,
            first_pass=own.first_pass,
        )


def test_a_search_whose_exact_scores_are_not_the_models_is_given_up():
    run = *LARGE, "models=[correlation]", f"+models.own={{_target_:{__name__}.Inherited}}"
    searched, full = facesim.run(*run), facesim.run(*run, "task.exhaustive=true")
    assert (searched.predicted == full.predicted).all()


@dataclass(frozen=True)
class Muddled:
    """Correlation, whose first pass has the best faces right, and the rest in no order."""

    def fit(self, training):
        score = Correlation().fit(training).score

        def estimates(probes):
            exact = score(probes)
            rest = exact < np.sort(exact)[:, [-60]]
            guesses = np.where(rest, exact.min(1, keepdims=True), exact)
            return Estimates(guesses, lambda which, faces: exact[which, faces])

        return SimpleNamespace(score=score, first_pass=lambda: estimates)


def test_a_search_with_the_right_answers_and_biased_ranks_is_given_up():
    cube = facesim.run(
        *LARGE, "models=[correlation]", f"+models.own={{_target_:{__name__}.Muddled}}"
    )
    assert (cube.true_rank == cube.true_rank.sel(model="correlation")).all()


def test_the_recorded_agreement_can_be_below_one(monkeypatch):
    check = Audit.check  # with no first sample to widen it, the search meets the second too narrow
    monkeypatch.setattr(Audit, "check", lambda *given: given[-1] and check(*given))
    cube = facesim.run(*LARGE, "faces.count=260", "models=[correlation]", misleading("poor", 20))
    assert (cube.predicted == cube.predicted.sel(model="correlation")).all()
    poor = cube.sel(model="poor")  # wrong throughout one sample, and right in the next
    assert (poor.search_checked, poor.search_agreement) == (2 * SAMPLE, 0.5)


@pytest.mark.parametrize("key", ["task.exhaustive=true", "task.scores=true"])
def test_a_setting_forces_every_pair(key, monkeypatch):
    monkeypatch.setattr(_Misleading, "first_pass", None)
    cube = facesim.run(*LARGE, "models=[correlation]", misleading("poor", 10), key)
    assert (cube.margin == cube.margin.sel(model="correlation")).all()


@pytest.mark.slow
@pytest.mark.parametrize("scene", [(), ("lights=yaleb", "capture=photographic")])
def test_searched_models_answer_as_exhaustive_ones_do(scene):
    run = (
        "faces.count=350",
        "camera.size=48",
        "seed=5",
        "models=[correlation,subspace,cone]",
        *scene,
    )
    searched, full = facesim.run(*run), facesim.run(*run, "task.exhaustive=true")
    # Under grazing light on glossy skin, the cone's search gives way to scoring every pair.
    assert (searched.search_share[: 2 if scene else 3] < 0.25).all() and (
        full.search_share == 1
    ).all()
    assert ((searched.predicted == full.predicted).mean(["face", "light"]) >= 0.999).all()
    assert abs(searched.margin - full.margin).mean() < 0.02 * abs(full.margin).mean()
    assert abs(np.log(searched.true_rank / full.true_rank)).mean() < 0.02
