"""Draws the guides' pictures, by running what the guides run.

python -m tools.draw_guides [NAME …]

`report` needs chromium, and `layers` the networks extra.
"""

import sys
from contextlib import chdir
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

import numpy as np
import trimesh
from matplotlib.figure import Figure
from PIL import Image

import facesim
from facesim.cli import main as command
from facesim.io.srgb import srgb_from_linear
from facesim.psychophysics import compare, simulate
from facesim.studies import viewpoint as viewpoint_study
from tools.draw_heads import IMAGES

PORTRAIT = (
    *("camera=head", "camera.color=true", "camera.size=200", "lights=list"),
    *("lights.directions=[[25,20]]", "lights.ambient=0.1"),
)


def save_plot(figure: Figure, name: str) -> None:
    """As a PNG of few colours, which is a third of the size."""
    figure.savefig("plot.png", dpi=120)
    Image.open("plot.png").convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        IMAGES / f"{name}.png", optimize=True
    )


def save_sheet(pictures: list[tuple[str, np.ndarray]], columns: int, name: str) -> None:
    """Linear images, each under its title."""
    rows = len(pictures) // columns
    figure = Figure(figsize=(2 * columns, 2.2 * rows), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(rows, columns).flat, pictures, strict=True):
        axes.imshow(srgb_from_linear(image.clip(0, 1)))
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(IMAGES / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 85})


def curves() -> None:
    cube = facesim.run("split=frontal,meridian", "seed=0,1", "models=[correlation,cone]")
    save_plot(cube.facesim.plot.curves(), "curves")


def manipulations() -> None:
    changes = (
        *("camera.cutout=true", "camera.inverted=true", "camera.negative=true"),
        *("camera.two_tone=true", "camera.depth=-1", "camera.noise=0.1", "camera.luminance=0.3"),
    )
    scene = "faces.count=1", *PORTRAIT, "camera.width=290"
    pictures = [("Unchanged", facesim.render(*scene))]
    pictures += [(change, facesim.render(*scene, change)) for change in changes]
    save_sheet([(title, x.squeeze().values) for title, x in pictures], 4, "manipulations")


def scans() -> None:
    command(["heads", "out=scans", "faces.count=3"])
    turns, scales = [(0, 60, 0), (-90, 0, 0), (10, -30, 150)], [0.7, 0.5, 0.85]
    Path("turned").mkdir()
    for file, turn, scale in zip(sorted(Path("scans").glob("*.obj")), turns, scales, strict=True):
        mesh = trimesh.load_mesh(file)
        mesh.apply_translation(-mesh.bounds.mean(0)).apply_scale(scale)
        mesh.apply_transform(trimesh.transformations.euler_matrix(*np.radians(turn)))
        mesh.export(f"turned/{file.stem}.glb")
    pictures = []
    for align, title in {"none": "in its file", "eyes": "aligned"}.items():
        heads = facesim.render(
            "faces=meshes", "faces.path=turned", f"faces.align={align}", *PORTRAIT
        )
        pictures += [(f"{head.face.item()}, {title}", head.squeeze().values) for head in heads]
    save_sheet(pictures, 3, "scans")


def comparison() -> None:
    command(["render", "out=stimuli"])
    command(["trials", "stimuli", "split=frontal", "--participants", "10"])
    scene = "faces=photos", "faces.path=stimuli", "split=frontal"
    cube = facesim.run(*scene, "models=[correlation,fisherfaces]")
    trials = simulate(cube, "fisherfaces", participants=10, lists="stimuli/trials")
    save_plot(compare(cube, trials).figure(), "comparison")


def layers() -> None:
    cube = facesim.run(
        *("models=[network]", "models.network.name=timm/resnet18.a1_in1k"),
        *("models.network.layer=layer*", "capture=photographic", "task.representation=true"),
    )
    save_plot(cube.facesim.plot.layers(), "layers")


def viewpoint() -> None:
    cube = facesim.run("experiment=viewpoint", "seed=0,1,2,3,4")
    [figure] = viewpoint_study.figures(cube).values()
    save_plot(figure, "viewpoint")


def report() -> None:
    from playwright.sync_api import sync_playwright

    command(["run", "out=first"])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 1248})
        page.goto(Path("first/report.html").resolve().as_uri())
        page.screenshot(path=IMAGES / "report.jpg", quality=75)


PICTURES = {
    draw.__name__: draw
    for draw in (curves, manipulations, scans, comparison, layers, viewpoint, report)
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PICTURES:
        with TemporaryDirectory() as folder, chdir(folder):
            PICTURES[chosen]()
