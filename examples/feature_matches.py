"""How many features match between two views of a head, with and without the vertical penalty.

    python examples/feature_matches.py [override ...]

Prints the percentage that match the frontal view's, with 95% intervals over five seeds, and draws
one head's matches in feature_matches.png.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import stats

from facesim.analysis import style
from facesim.jobs.settings import settings_from

POSES = [[0, 0, 0], [15, 0, 0], [30, 0, 0], [0, 15, 0], [0, -15, 0], [0, 30, 0], [0, -30, 0]]
ALPHAS = 1, 3
SEEDS = range(5)


def prepared(seed, overrides):
    """The images, and the model with each α."""
    design = "experiment=viewpoint", "task=identify", "poses=list", f"poses.angles={POSES}"
    settings = settings_from([*design, *overrides, f"seed={seed}"])
    model = settings.models["feature_matching"]
    return settings.image_set(), [replace(model, alpha=alpha) for alpha in ALPHAS]


def percentages(images, models):
    """(turned poses, models): the mean over the heads."""
    shares = []
    for face in range(len(images.faces)):
        frontal, *turned = (models[0].describe(x, images.camera) for x in images.images(face))
        shares.append([[model.matched(view, frontal) for model in models] for view in turned])
    return 100 * np.mean(shares, 0)


def interval(values):
    mean, reach = values.mean(), stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)
    return f"{mean:5.1f} [{mean - reach:5.1f}, {mean + reach:5.1f}]"


def draw(images, models, pose=2):
    pair, width = images.images(0, np.array([0, pose])), images.camera.width
    figure, grid = style.subplots(1, len(models), (9, 2.7))
    frontal, turned = (models[0].describe(image, images.camera) for image in pair)
    shown = np.hstack([images.camera.turned(image) for image in pair]).clip(0) ** (1 / 2.2)
    for axes, model in zip(grid[0], models, strict=True):
        axes.imshow(shown, "gray", extent=np.array([-1, 3, -1, 1]) * width / 2)
        for probe, stored in zip(turned, frontal, strict=True):
            partners = model.partners(probe, stored)
            ends = stored.places[partners >= 0], probe.places[partners[partners >= 0]] + [width, 0]
            axes.plot(*np.transpose(ends, (2, 0, 1)), color=style.COLORS[1], linewidth=0.5)
        axes.set_title(f"α = {model.alpha}: {model.matched(turned, frontal):.0%} match")
        axes.set_axis_off()
    figure.savefig("feature_matches.png", dpi=150)


def main(overrides):
    found = np.array([percentages(*prepared(seed, overrides)) for seed in SEEDS])
    print(f"{'yaw':>4}{'pitch':>6}{'alpha=1':>22}{'alpha=3':>22}{'gain':>22}")
    for (yaw, pitch, _), (plain, penalised) in zip(
        POSES[1:], found.transpose(1, 2, 0), strict=True
    ):
        cells = map(interval, (plain, penalised, penalised - plain))
        print(f"{yaw:4}{pitch:6}  {'  '.join(cells)}")
    draw(*prepared(SEEDS[0], overrides))


if __name__ == "__main__":
    main(sys.argv[1:])
