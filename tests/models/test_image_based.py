"""Edge maps, Gabor jets and radial basis functions, against independent libraries."""

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.signal import fftconvolve
from skimage.filters import gabor_kernel

import facesim
from facesim.errors import CannotTrain
from facesim.models.base import Training
from facesim.models.image.edges import Edges
from facesim.models.image.gabor_jets import GaborJets
from facesim.models.numerics.linear import standardized
from facesim.models.viewpoint.rbf import RBF
from facesim.views.camera import CameraSettings

CAMERA = CameraSettings(size=48)
IMAGES = np.random.default_rng(0).random((12, 48, 48), np.float32) * CAMERA.mask


def test_a_step_is_one_edge_whatever_its_sign_and_the_rim_is_none():
    step = np.float32(np.interp(np.arange(48), [19, 21], [0.2, 0.8]))
    images = np.float32([step, 5 - 3 * step, 0 * step + 1])[:, None] * CAMERA.mask
    bright, dark, flat = Edges(tolerance=0.01).maps(images, CAMERA.mask, 2.75)
    assert set(np.nonzero(bright[8:-8])[1]) == set(np.nonzero(dark[8:-8])[1]) == {20}
    assert not flat.any()


def test_jets_are_the_magnitudes_of_scikit_image_s_gabor_filters():
    bank = GaborJets(grid=4, scales=2, orientations=3, wavelength=4).bank(CAMERA.mask, 1.0)
    centred = (IMAGES[0] - IMAGES[0][CAMERA.mask].mean()) * CAMERA.mask
    nodes, expected = np.ix_(bank.rows, bank.columns), []
    for wavelength in 4, 4 * 2**0.5:
        for angle in np.radians([0, 60, 120]):
            kernel = gabor_kernel(1 / wavelength, angle, 1, wavelength, wavelength, n_stds=8)
            response = 2 * np.pi * np.abs(fftconvolve(centred, kernel, "same"))
            expected.append(response[nodes][CAMERA.mask[nodes]])
    assert bank.jets(IMAGES)[0] == pytest.approx(np.transpose(expected), abs=1e-5)


def test_a_wavelength_that_the_pixels_cannot_hold_is_refused():
    with pytest.raises(CannotTrain, match="2 pixels"):
        GaborJets(wavelength=3).bank(CAMERA.mask, 2.75)


def test_rbf_networks_are_scipy_s_interpolants():
    labels, rows = np.array([1, 0, 1, 0, 0, 1, 1]), standardized(IMAGES, CAMERA.mask)
    found = RBF(width=1, ridge=0.01).fit(Training(IMAGES[:7], labels, CAMERA.mask, CAMERA))
    for face in 0, 1:
        own = rows[:7][labels == face]
        keys = {"smoothing": 0.01, "kernel": "gaussian", "epsilon": 0.5**0.5, "degree": -1}
        expected = RBFInterpolator(own, np.ones(len(own)), **keys)(rows)
        assert found.score(IMAGES)[:, face] == pytest.approx(expected, abs=1e-5)


def test_rbf_answers_more_between_its_poses_than_beyond_them():
    poses = "poses=list", "poses.angles=[[-10,0,0],[0,0,0],[10,0,0],[20,0,0]]"
    scene = "camera=head", "camera.size=32", "faces.count=2", "lights=list", "cache=false"
    images = facesim.render(*scene, *poses, "lights.directions=[[0,0]]").values[:, :, 0]
    camera = CameraSettings(size=32, aperture="none")
    training = Training(np.concatenate(images[:, [0, 2]]), np.arange(4) // 2, camera.mask, camera)
    trained, between, _, beyond = RBF().fit(training).score(images[0])[:, 0]
    assert trained == pytest.approx(1, abs=0.01)
    assert trained > between > beyond
