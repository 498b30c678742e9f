"""Depth from a cast shadow, when the light's direction is unknown (Kersten 1999).

    python examples/depth_from_shadows.py

A square floats z above a floor, and a light at angle α puts its shadow x = z tan α to one side.
Summing over α gives p(z|x) ∝ z / (x² + z²), which peaks at z = x. Here x is measured in rendered
scenes, every depth and angle is as likely as any other, and the observer is told nothing but x.
"""

import numpy as np
import pandas as pd

from facesim.analysis import style
from facesim.compute.arrays import Array
from facesim.cube.store import fresh_folder
from facesim.lights.geometry import unit_vectors
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh

# Millimetres.
CAMERA = Camera(size=64, width=128)
EDGE, SIDE = -24.0, 32.0  # the square's right edge, and its side
DEPTHS = np.arange(5.0, 101, 5)
OFFSETS = (20, 40)  # what the observer sees
NOISE = 2.0  # the SD of the observer's measurement: one pixel


def render(depth: float, angles: Array) -> Array:
    """(N, H, W) images of the square over its floor, lit from so many degrees to the left."""
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    square = corners * SIDE / 2 + [EDGE - SIDE / 2, 0, depth]
    triangles = np.array([[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]])
    scene = Mesh.grey(np.vstack([corners * CAMERA.width, square]), triangles, 0.5)
    scene.albedo[4:] = 1
    lights = Lighting.white(unit_vectors(np.stack([-angles, 0 * angles], 1)))
    return Native().render(scene, CAMERA, lights)


def shadow_offsets(images: Array) -> Array:
    """From the square's right edge to its shadow's; infinite if that is not seen."""
    dark = images[:, CAMERA.size // 2] == 0
    beyond = dark[:, ::-1].argmax(1)  # lit pixels to the right of the shadow
    return np.where(beyond > 0, CAMERA.width * (0.5 - beyond / CAMERA.size) - EDGE, np.inf)


def main(lights: int = 900) -> pd.DataFrame:
    angles = (np.arange(lights) + 0.5) * 90 / lights
    measured = np.array([shadow_offsets(render(depth, angles)) for depth in DEPTHS])
    figure, grid = style.subplots(1, 4, (8.5, 2.4), width_ratios=[1, 1, 1, 2.2])
    plot, rows = grid[0, 3], {}
    for offset, color in zip(OFFSETS, style.COLORS, strict=False):
        rendered = np.exp(-0.5 * ((measured - offset) / NOISE) ** 2).sum(1)
        formula = DEPTHS / (offset**2 + DEPTHS**2)
        rendered, formula = rendered / rendered.sum(), formula / formula.sum()
        rows[f"x = {offset} mm"] = {
            "likeliest depth (mm)": DEPTHS[rendered.argmax()],
            "largest error (% of the peak)": 100 * np.abs(rendered - formula).max() / formula.max(),
        }
        plot.plot(DEPTHS, formula, color=color)
        plot.plot(DEPTHS, rendered, "o", color=color, ms=3.5, label=f"x = {offset} mm")
    table = pd.DataFrame(rows).T
    print(f"The posterior from {measured.size:,} rendered scenes, against z / (x² + z²)")
    print(table.round(1).to_string())

    plot.set(xlabel="Depth z (mm)", ylabel="p(z | x)", ylim=(0, None))
    plot.set_title("Rendered (dots) and z / (x² + z²) (lines)", size=style.FONT_SIZE)
    plot.legend(frameon=False, fontsize=style.FONT_SIZE)
    for axes, depth in zip(grid[0], (10, 20, 60), strict=False):
        angle = np.degrees(np.arctan([OFFSETS[0] / depth]))
        axes.imshow(render(depth, angle)[0], "gray")  # each scaled to its brightest
        axes.set_title(f"z = {depth} mm, α = {angle[0]:.0f}°", size=style.FONT_SIZE)
        axes.set_axis_off()
    figure.savefig(file := fresh_folder() / "depth_from_shadows.png", dpi=90)
    print(file)
    return table


if __name__ == "__main__":
    main()
