"""Draws the picture in docs/normalizers.md: a built-in head under two lights, by each normalizer.

python -m tools.draw_normalizers
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from omegaconf import OmegaConf

import facesim
from facesim.config.compose import options
from facesim.jobs.settings import settings_from
from facesim.views.camera import CameraSettings

PICTURE = Path(__file__).parents[1] / "docs/images/normalizers.jpg"
CAMERA = CameraSettings(size=192)
LIGHTS = "lights=list", "lights.directions=[[0,10],[60,20]]", "lights.ambient=0.05"
COLUMNS = 4


def main() -> None:
    study = OmegaConf.load(options()["experiment"]["normalizer_study"])
    names = study.hydra.sweeper.params.normalizer.replace(",", " ").split()
    images = facesim.render("faces.count=1", f"camera.size={CAMERA.size}", *LIGHTS).values[0]
    figure = Figure(figsize=(12, 11), layout="constrained")
    grid = figure.subplots(-(-len(names) // COLUMNS), COLUMNS)
    for axes in grid.flat:
        axes.set_axis_off()
    for name, axes in zip(names, grid.flat, strict=False):
        normalizer = settings_from([f"normalizer={name}"]).normalizer
        shown = normalizer.fit(images[:1], CAMERA.mask, CAMERA.width / CAMERA.size)(images)
        low, high = np.percentile(shown[:, CAMERA.mask], [0.5, 99.5])
        pair = np.hstack(np.where(CAMERA.mask, shown, np.nan))
        axes.imshow(pair, cmap="gray", vmin=low, vmax=high)
        axes.set_title(name, fontsize=12)
    figure.savefig(PICTURE, dpi=120, pil_kwargs={"quality": 85})


if __name__ == "__main__":
    main()
