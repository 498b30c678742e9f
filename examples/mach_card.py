"""The chromatic Mach card (Bloj, Hurlbert and Kersten, in Kersten 1999). Needs the mitsuba extra.

    python examples/mach_card.py

A folded card is magenta on the left and white on the right. As a corner, the magenta side tints
the white one. A Bayesian observer is shown that image and matches the white side to one of 23
chips, believing the card to be a corner or a roof, and not knowing the light's direction.

The talk gives no reflectances, fold or noise, so those below are ours, and d′ depends on them.
"""

import numpy as np
import pandas as pd

from facesim.analysis import style
from facesim.compute.arrays import Array
from facesim.cube.store import fresh_folder
from facesim.io.srgb import srgb_from_linear
from facesim.lights.geometry import unit_vectors
from facesim.renderers.pathtracer import Mitsuba
from facesim.renderers.scene import Camera, Lighting, Mesh

WHITE, MAGENTA = np.array([0.7, 0.7, 0.7]), np.array([0.7, 0.1, 0.7])
CHIPS = np.linspace(-0.3, 0.8, 23)  # chroma, which is 1 − green / red: 0 is white
NOISES = (0.025, 0.05, 0.1)  # SDs of perceived chroma: half, one and two steps between chips
AZIMUTHS = np.arange(-40, 41, 10)  # a light must be within 45° to reach both sides
FRONTAL = len(AZIMUTHS) // 2  # the light that is really on
SHAPES = {"corner": 1, "roof": -1}  # whether the outer edges come forward
HALF = 50.0  # mm from the fold to the side of the picture


def render(shape: str, size: int, paths: int) -> Array:
    """(lights, H, W, 3): a tall card with a right-angled fold, and one bounce of light."""
    panel = np.array([[0, -4, 0], [1, -4, 1], [1, 4, 1], [0, 4, 0]]) * [1, 1, SHAPES[shape]] * HALF
    triangles = np.array([[0, 2, 1], [0, 3, 2], [4, 5, 6], [4, 6, 7]])
    card = Mesh.grey(np.vstack([panel * [-1, 1, 1], panel]), triangles)
    card.albedo[:4], card.albedo[4:] = MAGENTA, WHITE
    lights = Lighting.white(unit_vectors(np.stack([AZIMUTHS, 0 * AZIMUTHS], 1)))
    return Mitsuba(bounces=1, paths=paths).render(card, Camera(size, 2 * HALF, color=True), lights)


def chroma(images: Array) -> Array:
    """(lights, places) on the white side, from the fold outwards."""
    colors = images[:, :, images.shape[2] // 2 :].mean(1)
    return np.asarray(1 - colors[..., 1] / colors[..., 0])


def matches(observed: Array, if_white: Array, noise: float) -> Array:
    """p(chip | observed, shape): the talk's sum of likelihoods over lights and places.

    With one bounce, a chip in the white side's place just multiplies the light that reaches it.
    """
    predicted = 1 - (1 - CHIPS[:, None, None]) * (1 - if_white)
    likelihood = np.exp(-0.5 * ((predicted - observed) / noise) ** 2).sum((1, 2))
    return np.asarray(likelihood / likelihood.sum())


def main(size: int = 32, paths: int = 256) -> pd.DataFrame:
    images = {shape: render(shape, size, paths) for shape in SHAPES}
    observed = chroma(images["corner"])[FRONTAL]
    rows, posteriors = {}, {}
    for noise in NOISES:
        both = np.array([matches(observed, chroma(own), noise) for own in images.values()])
        corner, roof = means = both @ CHIPS
        spread = np.sqrt(np.mean(both @ CHIPS**2 - means**2))
        rows[noise] = {"corner": corner, "roof": roof, "SD": spread, "d′": (roof - corner) / spread}
        posteriors[noise] = both
    table = pd.DataFrame(rows).T.rename_axis("noise")
    print(f"The white side's chroma is {observed[0]:.2f} at the fold, {observed[-1]:.2f} outside.")
    print("Mean chroma of the chip chosen (0 is white), by the shape believed:")
    print(table.round(3).to_string())

    figure, grid = style.subplots(1, 3, (7.5, 2.4), width_ratios=[1, 1, 2])
    plot = grid[0, 2]
    for index, shape in enumerate(SHAPES):
        grid[0, index].imshow(srgb_from_linear(images[shape][FRONTAL]))
        grid[0, index].set_title(f"A real {shape}", size=style.FONT_SIZE)
        grid[0, index].set_axis_off()
        plot.plot(CHIPS, posteriors[NOISES[1]][index], label=shape, **style.look(index).line)
    plot.set(xlabel="Chroma of the chip (0 is white)", ylabel="Probability of the match")
    plot.set_title("The corner's image, believed to be a …", size=style.FONT_SIZE)
    plot.legend(frameon=False, fontsize=style.FONT_SIZE)
    figure.savefig(file := fresh_folder() / "mach_card.png", dpi=90)
    print(file)
    return table


if __name__ == "__main__":
    main()
