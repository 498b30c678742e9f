"""Gabor jets, edge maps, RBF networks and the ideal observer beside libraries; and `class_prior`.

Each side gets the same images and all the cores, for the same job.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter
from scipy.special import logsumexp
from skimage.feature import canny
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from benchmarks.timing import seconds, table
from facesim.compute import threads
from facesim.jobs.settings import settings_from
from facesim.models.base import Training
from facesim.models.image.edges import Edges
from facesim.models.image.gabor_jets import GaborJets
from facesim.models.knowledge import KNOWLEDGE, Provenance
from facesim.models.lighting.class_prior import ClassPrior
from facesim.models.lighting.ideal_observer import IdealObserver
from facesim.models.lighting.prior import shading
from facesim.models.viewpoint.rbf import RBF

NOISE = 0.02


class Lab:
    def __init__(self, faces, size=128):
        keys = f"faces.count={faces}", f"camera.size={size}", f"camera.noise={NOISE}"
        self.images = settings_from([*keys, "cache=false"]).image_set()
        self.pixels = np.stack(threads.each(self.images.images, range(faces)))
        self.probes, self.mask = np.concatenate(self.pixels), self.images.mask

    def training(self, model):
        labels, views = np.nonzero(self.images.present & self.images.lights.own_training)
        source = Provenance(self.images, labels, views)
        given = {name: KNOWLEDGE[name](source) for name in getattr(model, "knows", ())}
        return Training(self.pixels[labels, views], labels, self.mask, self.images.camera, 0, given)


def jets(lab):
    bank, images = GaborJets().bank(lab.mask, 1.0), lab.probes[:40]
    # The usual way: transfer functions made once, and no padding, which favours the peer.
    frequency = fft.fftfreq(len(lab.mask)).astype(np.float32)
    filters = np.complex64(
        [
            np.exp(-2 * np.pi**2 * ((frequency * wave - np.cos(angle)) ** 2
                                    + (frequency[:, None] * wave - np.sin(angle)) ** 2))
            for wave in 4 * 2 ** (np.arange(5) / 2)
            for angle in np.arange(8) * np.pi / 8
        ]
    )  # fmt: skip

    def peer(image):
        return np.abs(fft.ifft2(fft.fft2(image) * filters)[:, bank.rows[:, None], bank.columns])

    return "Gabor jets", "scipy.fft", images, bank.jets, lambda x: threads.each(peer, x)


def edges(lab):
    def peer(image):
        found = canny(image, 1.5, 0.5, 0.7, lab.mask, use_quantiles=True)
        return gaussian_filter(found.astype(np.float32), 2)

    def ours(images):
        return Edges().maps(images, lab.mask, 1.0)

    return "Edge maps", "scikit-image", lab.probes[:100], ours, lambda x: threads.each(peer, x)


def networks(lab):
    training = lab.training(RBF())

    def standardized(images):
        rows = images.reshape(len(images), -1).take(np.flatnonzero(lab.mask), 1)
        rows -= rows.mean(1, keepdims=True)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def peer(probes):
        centres, own = standardized(training.images), training.by_face()
        weights = np.zeros((len(centres), len(own)), np.float32)
        for face, k in enumerate(own):
            gram = rbf_kernel(centres[k], gamma=2) + 0.001 * np.eye(len(k))
            weights[k, face] = np.linalg.solve(gram, np.ones(len(k)))
        return rbf_kernel(standardized(probes), centres, gamma=2) @ weights

    return "RBF networks", "scikit-learn", lab.probes, lambda x: RBF().fit(training).score(x), peer


def ideal(lab):
    training = lab.training(IdealObserver())
    truth = training.given["true_heads"].images

    def peer(probes):
        squares = euclidean_distances(probes[:, lab.mask], np.concatenate(truth), squared=True)
        return logsumexp(squares.reshape(len(probes), len(truth), -1) / (-2 * NOISE**2), 2)

    def ours(probes):
        return IdealObserver().fit(training).score(probes)

    return "Ideal observer", "scikit-learn", lab.probes, ours, peer


def compared(lab):
    for case in jets, edges, networks, ideal:
        name, library, images, *sides = case(lab)
        for side in sides:
            side(images[:2])
        ours, peer = (len(images) / seconds(lambda s=s, x=images: s(x)) for s in sides)
        yield name, ours, library, peer, ours / peer


def class_prior(lab):
    model = ClassPrior()
    training = lab.training(model)
    model.fit(training).score(lab.probes[:2])

    def cold():
        shading.examples.cache_clear()
        return model.fit(training)

    first, again, fitted = seconds(cold), seconds(lambda: model.fit(training)), model.fit(training)
    probes = lab.probes[:660]
    return training.faces, first, again, len(probes) / seconds(lambda: fitted.score(probes))


if __name__ == "__main__":
    small = Lab(10)
    header = "Work", "Ours", "Peer", "Theirs", "Ratio"
    table("Images a second, 10 faces at 128²", header, compared(small))
    header = "Faces", "Fit, with rendering the prior (s)", "Fit again (s)", "Probes a second"
    table("class_prior, from six images a face", header, map(class_prior, (small, Lab(50))))
