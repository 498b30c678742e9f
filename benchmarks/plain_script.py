"""The default experiment as one would write it with Mitsuba, scikit-learn and SciPy.

It borrows facesim's heads and settings, prints its accuracies, and writes no cube or report.
"""

import numpy as np
from scipy.optimize import nnls
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize

from benchmarks.peers import mitsuba_ray_test
from facesim.compute import threads
from facesim.faces.builtin import Builtin
from facesim.lights.geometry import spiral
from facesim.lights.harvard import Harvard
from facesim.models.lighting.cone import Cone
from facesim.views.camera import CameraSettings

heads, lights, camera = Builtin().heads(0), Harvard().lights(0), CameraSettings()
faces, trained = np.arange(len(heads.labels)), lights.own_training
images = [mitsuba_ray_test(heads.mesh(f), camera.optics, lights.lighting) for f in faces]
pixels = np.array(images)[:, :, camera.mask]
labels, truth = np.repeat(faces, trained.sum()), np.repeat(faces, len(lights))
probes, seen = pixels.reshape(len(truth), -1), np.tile(trained, len(faces))

standard, answers = normalize(probes - probes.mean(1, keepdims=True)), {}
for name, steps in {
    "correlation": [],
    "eigenfaces": [PCA(20)],
    "eigenfaces_drop3": [PCA(23), FunctionTransformer(lambda rows: rows[:, 3:])],
    "fisherfaces": [PCA(len(labels) - len(faces)), LinearDiscriminantAnalysis()],
}.items():
    model = make_pipeline(*steps, KNeighborsClassifier(1))
    answers[name] = model.fit(standard[seen], labels).predict(standard)

bases = [np.linalg.svd(own[trained], full_matrices=False)[2][:3] for own in pixels]
answers["subspace"] = np.argmax([np.linalg.norm(probes @ b.T, axis=1) for b in bases], 0)


def cone_distances(basis):
    rays = np.maximum(spiral(Cone().rays) @ basis, 0).T.copy()
    return [nnls(rays, probe, maxiter=10_000)[1] for probe in probes]


answers["cone"] = np.argmin(threads.each(cone_distances, bases), 0)
for name, answer in answers.items():
    print(f"{name}: {100 * (answer == truth)[~seen].mean():.1f}")
