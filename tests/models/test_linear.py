import numpy as np
import pytest
from lambertian import CAMERA, images, surface, training
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from facesim.lights.geometry import spiral
from facesim.models.image.correlation import Correlation
from facesim.models.image.eigenfaces import Eigenfaces
from facesim.models.image.fisherfaces import Fisherfaces
from facesim.models.lighting.subspace import Subspace
from facesim.models.numerics import eigen
from facesim.models.numerics.eigen import leading_vectors
from facesim.models.numerics.linear import first_copies, pixels, standardized

FIELDS = [surface(seed)[1] for seed in range(5)]
PROBES = np.concatenate([images(field, spiral(4, 80)) for field in FIELDS])


def noisy(pictures):
    return pictures + np.random.default_rng(0).normal(0, 0.02, pictures.shape) * CAMERA.mask


STUDIED = training(FIELDS, sensor=noisy)


def nearest(project):
    gallery, probes = (project(standardized(x, CAMERA.mask)) for x in (STUDIED.images, PROBES))
    return -((probes[:, None] - gallery) ** 2).sum(2).reshape(len(PROBES), 5, -1).min(2)


def test_correlation_is_pearsons():
    r = np.corrcoef(pixels(PROBES, CAMERA.mask), pixels(STUDIED.images, CAMERA.mask))[:20, 20:]
    expected = 2 * r.reshape(20, 5, -1).max(2) - 2
    np.testing.assert_allclose(Correlation().fit(STUDIED).score(PROBES), expected, atol=1e-5)


@pytest.mark.parametrize("drop", [0, 3])
def test_eigenfaces_equal_scikit_learns(drop):
    pca = PCA(8 + drop, svd_solver="full").fit(standardized(STUDIED.images, CAMERA.mask))
    expected = nearest(lambda rows: pca.transform(rows)[:, drop:])
    np.testing.assert_allclose(Eigenfaces(8, drop).fit(STUDIED).score(PROBES), expected, atol=1e-4)


@pytest.mark.parametrize(("components", "discriminants"), [(1000, 200), (12, 2), (3, 200)])
def test_fisherfaces_equal_scikit_learns(components, discriminants):
    rows = standardized(STUDIED.images, CAMERA.mask).astype(float)
    pca = PCA(min(components, 35 - 5), svd_solver="full").fit(rows)
    lda = LinearDiscriminantAnalysis().fit(pca.transform(rows), STUDIED.labels)
    axes = (lda.scalings_ / np.linalg.norm(lda.scalings_, axis=0))[:, :discriminants]
    scores = Fisherfaces(components, discriminants).fit(STUDIED).score(PROBES)
    np.testing.assert_allclose(scores, nearest(lambda x: pca.transform(x) @ axes), atol=1e-4)


@pytest.mark.parametrize("shape", [(200, 1500), (1500, 200)])
def test_the_faintest_components_are_precise_enough_to_whiten(shape):
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.standard_normal((side, 200)))[0] for side in shape)
    rows = (left * np.geomspace(1, 5e-4, 200) @ right.T).astype(np.float32)
    expected = np.linalg.svd(rows.astype(float), compute_uv=False) ** 2
    np.testing.assert_allclose(leading_vectors(rows, 200)[0], expected, rtol=1e-6)


def test_the_subspace_holds_every_shadow_free_image():
    probes = np.concatenate([images(field, 3 * spiral(1, 30)) for field in FIELDS])
    assert (pixels(probes, CAMERA.mask) > 0).all()
    residual = -Subspace().fit(training(FIELDS)).score(probes)
    assert np.abs(np.diag(residual)).max() < 2e-6
    assert residual[~np.eye(5, dtype=bool)].min() > 1e-3


@pytest.mark.parametrize("rank", [400, 12])
def test_the_krylov_route_finds_the_leading_eigenvectors(rank):
    rows = np.random.default_rng(0).standard_normal((500, rank)) / np.arange(1, rank + 1) ** 0.5
    gram = rows @ rows.T
    energy, vectors = leading_vectors(rows.astype(np.float32), 20)
    true_energy, true_vectors = (part[..., ::-1] for part in np.linalg.eigh(gram))
    assert len(energy) == min(rank, 20)
    np.testing.assert_allclose(energy, true_energy[: len(energy)], rtol=1e-4)
    assert np.abs(np.vecdot(vectors.T, true_vectors.T[: len(energy)])).min() > 0.999


@pytest.mark.parametrize(("decay", "rank"), [(0.9, 700), (0.0, 700), (0.9, 130), (0.9, 90)])
def test_many_vectors_span_what_a_whole_decomposition_gives(decay, rank, monkeypatch):
    """Fisherfaces whitens them, so the weakest moves its answers as much as the strongest."""
    monkeypatch.setattr(eigen, "_WHOLE_FOR_MANY", 100)
    random = np.random.default_rng(1)
    rows = random.normal(size=(600, rank)) / np.arange(1, rank + 1) ** decay
    rows = rows @ np.linalg.qr(random.normal(size=(800, rank)))[0].T
    energy, vectors = leading_vectors(rows.astype(np.float32), 120)
    true_vectors, lengths, _ = np.linalg.svd(rows, full_matrices=False)
    assert len(energy) == min(rank, 120)
    np.testing.assert_allclose(energy, lengths[: len(energy)] ** 2, rtol=1e-3)
    assert np.linalg.svd(vectors.T @ true_vectors[:, : len(energy)]).S.min() > 0.999


@pytest.mark.parametrize("used", [0, 5, 30])
def test_the_iteration_ends_on_rows_that_are_mostly_zero(used):
    rows = (
        np.eye(400, 500, dtype=np.float32) * (np.arange(500) < used) * np.arange(1, 501, dtype="f")
    )
    energy, _ = leading_vectors(rows, 20)
    np.testing.assert_allclose(energy, np.arange(used, 0, -1)[:20] ** 2, rtol=1e-4)


def test_a_uniform_image_standardises_to_zeros():
    assert not standardized(np.full((1, 48, 48), 0.3, np.float32), CAMERA.mask).any()


def test_copies_are_told_from_rows_with_the_same_values_in_another_order():
    rows = np.array([[1, 2], [2, 1], [1, 2], [2, 1], [3, 3]], np.float32)
    assert first_copies(rows).tolist() == [0, 1, 0, 1, 4]
