"""The bas-relief ambiguity: a flattened, sheared head gives the same images, shadows included.

    python examples/bas_relief.py

The transform G takes depth z to λz + μx + νy. With each light s moved to Gs, and each albedo
multiplied by the length of G⁻ᵀn, albedo × n·s is unchanged, and so is every shadow.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from facesim.analysis import style
from facesim.compute.arrays import Array
from facesim.cube.store import fresh_folder
from facesim.faces.builtin import Builtin
from facesim.io.srgb import srgb_from_linear
from facesim.lights.geometry import unit_vectors
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh
from facesim.renderers.surface import vertex_normals
from facesim.renderers.truth import shadow_masks
from facesim.views.camera import CameraSettings

G = np.array([[1, 0, 0], [0, 1, 0], [0.2, -0.1, 0.5]])  # the last row is μ, ν, λ
LIGHTS = Lighting.white(unit_vectors(np.array([[0, 0], [60, 15], [-70, -20], [15, 65]])))


def relief_of(head: Mesh) -> Mesh:
    gain = np.linalg.norm(vertex_normals(head) @ np.linalg.inv(G), axis=1, keepdims=True)
    return replace(head.transformed(G, np.zeros(3)), albedo=(head.albedo * gain).astype(np.float32))


def lights_for_relief(lights: Lighting) -> Lighting:
    moved = lights.directions @ G.T
    length = np.linalg.norm(moved, axis=1, keepdims=True)
    return replace(lights, directions=moved / length, colors=lights.colors * length)


def compare(head: Mesh, camera: Camera, lights: Lighting) -> tuple[dict[str, float], Array]:
    """How the relief under these lights differs from the head under its own, and its images."""
    scenes = (head, camera, LIGHTS), (relief_of(head), camera, lights)
    first, second = (Native().render(*scene) for scene in scenes)
    one, other = (shadow_masks(*scene)[1] for scene in scenes)
    return {
        "RMS difference (% of the image)": np.linalg.norm(first - second) / np.linalg.norm(first),
        "overlap of cast shadows (%)": (one & other).sum() / (one | other).sum(),
    }, second


def main(size: int = 128, heads: int = 5) -> pd.DataFrame:
    camera = CameraSettings(size=size).optics
    meshes = [Builtin().heads(seed).mesh(0) for seed in range(heads)]
    cases = {"lights moved": lights_for_relief(LIGHTS), "lights not moved": LIGHTS}
    found = {name: [compare(head, camera, own) for head in meshes] for name, own in cases.items()}
    shares = {name: pd.DataFrame([share for share, _ in own]) for name, own in found.items()}
    table = 100 * pd.concat({k: v.agg(["mean", "min", "max"]).T for k, v in shares.items()})
    print(f"The relief against the head, for a head from each of {heads} seeds")
    print(table.to_string(float_format="{:.1f}".format))

    head, relief = meshes[0], relief_of(meshes[0])
    rows = {"The head": (head, Native().render(head, camera, LIGHTS))}
    rows |= {f"Its relief, {name}": (relief, own[0][1]) for name, own in found.items()}
    to_profile = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]), np.array([60, 0, 0])
    figure, grid = style.subplots(3, 5, (6.5, 4.5))
    for row, (name, (mesh, images)) in zip(grid, rows.items(), strict=True):
        turned = mesh.painted(0.5).transformed(*to_profile)
        profile = Native().render(turned, Camera(size, 320, samples=2), LIGHTS.take(np.array([0])))
        for axes, image in zip(row, [*profile, *images], strict=True):
            axes.imshow(srgb_from_linear(image), "gray", vmin=0, vmax=1)
            axes.set_axis_off()
        row[0].set_title("From the side", size=style.FONT_SIZE, loc="left")
        row[1].set_title(name, size=style.FONT_SIZE, loc="left").set_in_layout(False)
    figure.savefig(file := fresh_folder() / "bas_relief.png", dpi=90)
    print(file)
    return table


if __name__ == "__main__":
    main()
