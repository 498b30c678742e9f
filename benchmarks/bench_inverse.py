"""`inverse_graphics`, which has no peer: fitting 20 faces, and scoring probes against them."""

from time import perf_counter

import numpy as np

import facesim
from benchmarks.timing import seconds, table
from facesim.models.base import Training
from facesim.models.inverse.inverse_graphics import InverseGraphics
from facesim.views.camera import CameraSettings

FACES = 20
CAMERA = CameraSettings(width=320, aperture="none")
LIGHTS = [[0, 0], [15, 0], [-15, 0], [0, 15], [0, -15], [15, 15], [45, 0], [-45, 30], [30, -40]]


def main():
    images = facesim.render(
        *(f"faces.count={FACES}", "camera=head", "lights=list", f"lights.directions={LIGHTS}"),
        *("poses=list", "poses.angles=[[0,0,0],[30,0,0]]"),
    ).values

    def fit(count):
        labels = np.repeat(np.arange(FACES), count)
        studied = np.concatenate(images[:, 0, :count])
        return InverseGraphics().fit(Training(studied, labels, CAMERA.mask, CAMERA))

    model, probes = fit(1), np.concatenate(images[:, 1, 6:])
    start = perf_counter()
    model.score(probes)  # once only: a probe's fit is kept
    rate = len(probes) / (perf_counter() - start)
    table(
        "Inverse graphics, 128² pixels",
        ["s to fit a face: 1 image", "6 images", f"probes a second, {FACES} faces"],
        [[seconds(lambda: fit(1)) / FACES, seconds(lambda: fit(6)) / FACES, rate]],
    )


if __name__ == "__main__":
    main()
