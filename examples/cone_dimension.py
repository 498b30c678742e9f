"""How flat is the illumination cone? Principal components of a sphere and of heads.

    python examples/cone_dimension.py

Rendered images under lights all round, beside the analytic PCA of Ramamoorthi (2002), which needs
only normals and albedo. Components are uncentred, and figures are percentages of the energy.
"""

import numpy as np
import pandas as pd
from trimesh.creation import icosphere

from facesim.analysis import style
from facesim.compute.arrays import Array
from facesim.cube.store import fresh_folder
from facesim.faces.builtin import Builtin
from facesim.lights.geometry import spiral
from facesim.renderers.native import Native
from facesim.renderers.scene import LUMINANCE, Camera, Lighting, Mesh
from facesim.renderers.truth import surface_maps
from facesim.views.camera import CameraSettings

COMPONENTS = np.array([1, 3, 5, 7, 9])
KERNEL = np.pi * np.repeat([1, 2 / 3, 1 / 4], [1, 3, 5])  # max(0, cos) in harmonics of order 0–2


def harmonics(unit: Array) -> Array:
    """(N, 3) unit vectors → (N, 9) spherical harmonics, orthonormal over the sphere."""
    x, y, z = unit.T
    terms = [x**0, x, y, z, x * y, x * z, y * z, x * x - y * y, 3 * z * z - 1]
    return np.stack(terms, 1) * np.sqrt(np.array([1, 3, 3, 3, 15, 15, 15, 3.75, 1.25]) / 4 / np.pi)


def analyse(mesh: Mesh, camera: Camera, lights: int) -> tuple[dict[str, float], Array]:
    """The percentages by name, and the first nine (9, H, W) basis images."""
    directions = spiral(lights)
    rows = Native().render(mesh, camera, Lighting.white(directions)).reshape(lights, -1)
    _, sizes, basis = np.linalg.svd(rows, full_matrices=False)
    empirical = np.cumsum(sizes**2) / np.sum(sizes**2)

    maps = surface_maps(mesh, camera)
    albedo = maps.albedo[maps.mask] @ LUMINANCE
    images = albedo[:, None] * harmonics(maps.normals[maps.mask]) * KERNEL
    eigenvalues = np.linalg.eigvalsh(images.T @ images / (4 * np.pi))[::-1]
    analytic = np.cumsum(eigenvalues) / (albedo @ albedo / 6)  # max(0, cos)² averages 1/6

    # Each pixel, as a function of the light's direction, is fitted by the nine harmonics.
    span = np.linalg.qr(harmonics(directions))[0]
    shares = {f"empirical, {n}": empirical[n - 1] for n in COMPONENTS}
    shares |= {f"analytic, {n}": analytic[n - 1] for n in COMPONENTS}
    shares["nine harmonics"] = np.sum((span.T @ rows) ** 2) / np.sum(sizes**2)
    percent = {name: 100 * float(share) for name, share in shares.items()}
    return percent, basis[:9].reshape(9, camera.size, camera.size)


def main(size: int = 64, lights: int = 400, heads: int = 5) -> pd.DataFrame:
    ball = icosphere(4, radius=60)
    sphere, sphere_basis = analyse(Mesh.grey(ball.vertices, ball.faces), Camera(size, 132), lights)
    face = CameraSettings(size=size, samples=1).optics
    found = [analyse(Builtin().heads(seed).mesh(0), face, lights) for seed in range(heads)]
    spread = pd.DataFrame([percent for percent, _ in found]).agg(["mean", "min", "max"])
    table = pd.concat([pd.Series(sphere, name="sphere"), spread.T.add_prefix("head ")], axis=1)
    print(f"Energy (%) in the first components: {lights} lights, a head from each of {heads} seeds")
    print(table.round(1).to_string())

    figure, grid = style.subplots(2, 9, (9, 2.3))
    for row, basis in zip(grid, (sphere_basis, found[0][1]), strict=True):
        for number, (axes, image) in enumerate(zip(row, basis, strict=True), 1):
            reach = np.percentile(np.abs(image), 99)
            axes.imshow(image * np.sign(image.sum()), "RdBu_r", vmin=-reach, vmax=reach)
            axes.set_title(number, size=style.FONT_SIZE)
            axes.set_axis_off()
    figure.savefig(file := fresh_folder() / "cone_dimension.png", dpi=90)
    print(f"The basis images (red is positive, blue negative): {file}")
    return table


if __name__ == "__main__":
    main()
