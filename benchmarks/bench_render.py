"""The native renderer beside its peers: mesh in, shadowed images out, all set-up included."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep

import numpy as np
from trimesh.remesh import subdivide_loop

import facesim
from benchmarks import peers
from benchmarks.timing import seconds, table
from facesim.compute import threads
from facesim.faces.builtin import Builtin
from facesim.faces.meshes.export import write_head
from facesim.lights.geometry import spiral
from facesim.lights.harvard import Harvard
from facesim.lights.sphere import Sphere
from facesim.renderers.native import Native
from facesim.renderers.opengl import Pyrender
from facesim.renderers.scene import Camera, Lighting, Mesh
from facesim.renderers.surface import vertex_normals
from facesim.views.camera import CameraSettings

SEED = 2027  # no head of this seed was used in tuning
HARVARD = Harvard().lights(0).lighting
MANY = Lighting.white(spiral(2000, 90))
CAMERA = Camera(256, 300)
IDLE = 6  # seconds, in which some virtual machines hand their free memory back to the host


def rate(render, heads, camera, lighting):
    """Images a second. A renderer with threads of ours gets them in its faster arrangement."""

    def one(head):
        render(head, camera, lighting)

    render(heads[0], camera, lighting.take(np.arange(min(2, len(lighting)))))
    touch(heads, camera, lighting)
    time = seconds(lambda: [one(head) for head in heads], 0.7)
    if render in (peers.embree, native):
        time = min(time, seconds(lambda: threads.each(one, heads), 0.7))
    return len(heads) * len(lighting) / time


def touch(heads, camera, lighting):
    """Fills as much memory as the images take, so that no renderer pays for another's."""
    threads.each(lambda _: np.ones((len(lighting), camera.size, camera.size), np.float32), heads)


def native(mesh, camera, lighting):
    return Native().render(mesh, camera, lighting)


def against_ray_tracers(name, heads, camera=CAMERA, lighting=HARVARD):
    ours, *theirs = (
        rate(render, heads, camera, lighting)
        for render in (native, peers.embree, peers.mitsuba_ray_test)
    )
    few = lighting.take(np.arange(0, len(lighting), 1 + len(lighting) // 20))
    same = np.isclose(*(r(heads[0], camera, few) for r in (native, peers.embree)), atol=1e-4)
    return name, ours, *theirs, ours / max(theirs), f"{100 * same.mean():.4f}"


def coarsened(head, triangles):
    """By merging the vertices in each cell of a grid."""
    for cell in np.geomspace(5, 50, 200):
        _, merged = np.unique(head.vertices // cell, axis=0, return_inverse=True)
        corners = merged[head.triangles]
        corners = corners[(corners != corners[:, [1, 2, 0]]).all(1)]
        if len(corners) <= triangles:
            break
    sums = [np.bincount(merged, axis) / np.bincount(merged) for axis in head.vertices.T]
    return Mesh.grey(np.transpose(sums), corners)


def refined(head, triangles):
    """Subdivided, and roughened by 0.02 mm as a scan is."""
    vertices, corners = subdivide_loop(head.vertices, head.triangles, 2)
    split, rest = np.split(corners, [(triangles - len(corners)) // 2])
    centres = len(vertices) + np.arange(len(split))
    fans = [np.column_stack([split[:, k - 1], split[:, k], centres]) for k in range(3)]
    smooth = Mesh.grey(np.vstack([vertices, vertices[split].mean(1)]), np.vstack([rest, *fans]))
    grain = np.random.default_rng(0).normal(0, 0.02, (len(smooth.vertices), 1))
    return Mesh.grey(smooth.vertices + grain * vertex_normals(smooth), smooth.triangles)


def scenes(heads):
    pair = heads[:2]
    yield against_ray_tracers("**256², 66 lights**", heads)
    for size in (64, 128, 512, 1024):
        yield against_ray_tracers(f"{size}²", pair, replace(CAMERA, size=size))
    yield against_ray_tracers("Near lights, 600 mm", pair, lighting=replace(HARVARD, distance=600))
    yield against_ray_tracers("The default camera", pair, CameraSettings().optics)
    yield against_ray_tracers("1 light", heads, lighting=HARVARD.take(np.array([40])))
    yield against_ray_tracers("2,000 lights", pair, lighting=MANY)
    yield against_ray_tracers("2,000 triangles", [coarsened(head, 2000) for head in pair])
    yield against_ray_tracers("500,000 triangles", [refined(head, 500_000) for head in pair])


def first_touch(heads):
    """Such a machine takes seconds to get a gigabyte back, whichever program asks for it."""
    works = {
        "`numpy.ones`": lambda: touch(heads, CAMERA, MANY),
        "facesim": lambda: threads.each(lambda head: native(head, CAMERA, MANY), heads),
        "Mitsuba `ray_test`": lambda: [peers.mitsuba_ray_test(h, CAMERA, MANY) for h in heads],
    }
    for name, work in works.items():
        sleep(IDLE)
        yield name, seconds(work, 1e-9), seconds(work, 1e-9)


def whole_renderers(heads):
    ours = rate(native, heads, CAMERA, HARVARD)
    for name, render in {
        "Mitsuba `render`, one sample a pixel": peers.mitsuba_render,
        "Stock pyrender with shadow maps": peers.stock_pyrender,
        "Our `renderer=pyrender`": Pyrender().render,
    }.items():
        theirs = rate(render, heads[:1], CAMERA, HARVARD)
        yield name, ours, theirs, ours / theirs


def from_files(folder):
    """The script loads with Mitsuba's own reader. It does not align the heads, and facesim does."""
    mi, _ = peers.mitsuba()
    lighting = Sphere(count=256, cap=90).lights(0).lighting

    def script(camera):
        images = np.empty((12, 256, 256, 256), np.float32)
        for own, file in zip(images, sorted(folder.glob("*.obj")), strict=True):
            shape = mi.load_dict({"type": "obj", "filename": str(file)})
            points, corners = shape.vertex_positions_buffer(), shape.faces_buffer()
            head = Mesh.grey(points.numpy().reshape(-1, 3), corners.numpy().reshape(-1, 3))
            own[...] = peers.mitsuba_ray_test(head, camera, lighting)

    keys = "faces=meshes", f"faces.path={folder}", "lights=sphere", "lights.count=256"
    keys += "lights.cap=90", "camera=head", "camera.size=256", "camera.samples=1", "cache=false"
    facesim.render(*keys, "faces.count=1")
    # The best of three each, as the system's time to find 800 MB varies more than the work does.
    works = lambda: facesim.render(*keys), lambda: script(Camera(256, 320))
    ours, theirs = (min(seconds(work, 1e-9) for _ in range(3)) for work in works)
    yield "12 OBJ files, 256 lights, 256²", ours, theirs, theirs / ours


def main():
    source = Builtin(count=12, albedo=0.7).heads(SEED)
    heads = [source.mesh(index) for index in range(12)]
    header = "Scene", "facesim", "embreex", "Mitsuba `ray_test`", "× the faster", "% as Embree"
    table("Images a second, with cast shadows", header, scenes(heads[:4]))
    header = "Work", "After idling", "At once again"
    table("Seconds for 1 GB: two heads under 2,000 lights", header, first_touch(heads[:2]))
    header = "Renderer", "facesim", "It", "×"
    table("Images a second at 256², 66 lights", header, whole_renderers(heads[:4]))
    with TemporaryDirectory() as folder:
        for label, head in zip(source.labels, heads, strict=True):
            write_head(replace(head, landmarks={}), Path(folder), label)
        header = "Job", "`facesim.render`", "Mitsuba `ray_test` script", "×"
        table("Seconds from mesh files to images", header, from_files(Path(folder)))


if __name__ == "__main__":
    main()
