"""The cone beside SciPy's NNLS, and Eigenfaces and Fisherfaces beside scikit-learn and OpenCV.

Every side starts from the same 128² images and ends with an answer for every probe. OpenCV takes
minutes at 200 faces, so it is stopped; to wait for it, give a number of seconds as the argument.
"""

import multiprocessing
import sys

import cv2
import numpy as np
from scipy.optimize import nnls
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

import facesim
from benchmarks.timing import seconds, table
from facesim.models.base import Training
from facesim.models.image.eigenfaces import Eigenfaces
from facesim.models.image.fisherfaces import Fisherfaces
from facesim.models.lighting.cone import Cone
from facesim.models.numerics.linear import pixels, unit_pixels
from facesim.views.camera import CameraSettings

CAMERA = CameraSettings()
COMPONENTS = Eigenfaces().components
FACES = 10, 200
SCIPY_PAIRS = 200  # of a probe and a cone; SciPy is too slow for them all


def experiment(faces):
    """The Harvard rig's frontal training set, and its other 60 lights as probes."""
    images = facesim.render(f"faces.count={faces}", "camera.samples=1", "cache=false")
    trained = images.subset.values == 1
    studied, probes = (images.values[:, at].reshape(-1, 128, 128) for at in (trained, ~trained))
    return Training(
        studied, np.repeat(np.arange(faces), trained.sum()), CAMERA.mask, CAMERA
    ), probes


def timed(work):
    """The best time of `work()`, and its result."""
    results = []
    return seconds(lambda: results.append(work())), results[0]


def peer_rows(images):
    """Standardised pixels in NumPy, with one copy."""
    rows = pixels(images, CAMERA.mask)
    rows -= rows.mean(1, keepdims=True)
    rows /= np.sqrt(np.vecdot(rows, rows))[:, None]
    return rows


def sklearn_eigenfaces(training, probes, solver):
    pca = PCA(COMPONENTS, svd_solver=solver, copy=False, random_state=0)
    gallery = pca.fit_transform(peer_rows(training.images))
    return nearest_label(gallery, training.labels, pca.transform(peer_rows(probes)))


def sklearn_fisherfaces(training, probes, solver):
    pca = PCA(len(training.labels) - training.faces, svd_solver=solver, copy=False, random_state=0)
    points = pca.fit_transform(peer_rows(training.images)).astype(float)
    lda = LinearDiscriminantAnalysis(tol=1e-9).fit(points, training.labels)
    axes = unit_columns(lda.scalings_)
    return nearest_label(points @ axes, training.labels, pca.transform(peer_rows(probes)) @ axes)


SKLEARN = {
    "Eigenfaces": (sklearn_eigenfaces, ("randomized", "arpack")),
    "Fisherfaces": (sklearn_fisherfaces, ("full",)),
}


def nearest_label(gallery, labels, points):
    return KNeighborsClassifier(1, algorithm="brute").fit(gallery, labels).predict(points)


def opencv(name, images, labels, probes):
    """Trained by OpenCV; its `predict` takes one probe at a time, so one product replaces it."""

    def identify():
        if name == "Eigenfaces":
            recognizer = cv2.face.EigenFaceRecognizer_create(COMPONENTS)
        else:
            recognizer = cv2.face.FisherFaceRecognizer_create()
        rows = peer_rows(images)
        recognizer.train(list(rows), labels.astype(np.int32))
        axes = unit_columns(recognizer.getEigenVectors()).astype(np.float32)
        return nearest_label(rows @ axes, labels, peer_rows(probes) @ axes)

    return timed(identify)


def unit_columns(axes):
    """The libraries each scale a discriminant in their own way; ours have length 1."""
    return axes / np.linalg.norm(axes, axis=0)


def patiently(patience, *arguments):
    """`opencv(*arguments)` in a process that can be stopped, or None if it takes longer."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(unit_columns, [np.ones((1, 1))])  # waits for the imports
        try:
            return pool.apply_async(opencv, arguments).get(patience)
        except multiprocessing.TimeoutError:
            return None


def linear_row(training, probes, model, patience):
    name = type(model).__name__
    ours, answers = timed(lambda: model.fit(training).score(probes).argmax(1))
    sklearn, solvers = SKLEARN[name]
    trials = [timed(lambda s=solver: sklearn(training, probes, s)) for solver in solvers]
    peers = [
        (min(time for time, _ in trials), trials[-1][1]),  # answers from the exact solver
        patiently(patience, name, training.images, training.labels, probes),
    ]
    times = [1000 * peer[0] if peer else f"stopped after {patience:g} s" for peer in peers]
    same = [f"{np.mean(answers == peer[1]):.2%}" if peer else "" for peer in peers]
    ratio = min(peer[0] for peer in peers if peer) / ours
    return name, training.faces, 1000 * ours, *times, ratio, *same


def cone_row(training, probes):
    probes = probes[:: training.faces // 10]
    ours, scores = timed(lambda: Cone().fit(training).score(probes))
    cones, random = Cone().fit(training), np.random.default_rng(0)
    pairs = random.integers(scores.shape, size=(SCIPY_PAIRS, 2))
    pairs[:, 1] = pairs[:, 1] % 10 * (training.faces // 10)
    rays = {face: np.ascontiguousarray(cones.rays(face).T, float) for face in set(pairs[:, 1])}
    rows = unit_pixels(probes, CAMERA.mask).astype(float)
    scipy, distances = timed(lambda: [nnls(rays[face], rows[probe])[1] for probe, face in pairs])
    gap = np.abs(np.sqrt(np.maximum(-scores[*pairs.T], 0)) - distances).max()
    ours, scipy = 1e6 * ours / scores.size, 1e6 * scipy / SCIPY_PAIRS
    return training.faces, ours, scipy, scipy / ours, f"{gap:.1e}"


def main(patience=12.0):
    models = Eigenfaces(), Fisherfaces()
    experiments = [experiment(faces) for faces in FACES]
    training, probes = experiments[0]
    for model in (Cone(), Eigenfaces()):
        model.fit(training).score(probes)
    table(
        "Distance from a unit probe to a cone, µs (ours includes fitting the cones)",
        ["Faces", "facesim", "scipy.optimize.nnls", "Ratio", "Largest difference"],
        (cone_row(*data) for data in experiments),
    )
    peers = ["scikit-learn", "OpenCV"]
    table(
        "Training and identifying, ms",
        ["Model", "Faces", "facesim", *peers, "Ratio", *(f"Same answer as {p}" for p in peers)],
        (linear_row(*data, model, patience) for data in experiments for model in models),
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
