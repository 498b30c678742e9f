"""Making a head beside rendering it, and loading ICT-FaceKit beside trimesh."""

import os
import tarfile
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import trimesh

from benchmarks.timing import seconds, table
from facesim.compute import threads
from facesim.faces.morphable.ict import Ict
from facesim.jobs.settings import settings_from


def making(name, *overrides):
    images = settings_from(["faces.count=1000", "cache=false", *overrides]).image_set()
    faces, head = count(), images.heads.mesh(0)

    def render():
        images.renderer.render(head, images.camera.optics, images.lighting)

    render()
    made, drawn = seconds(lambda: images.heads.mesh(next(faces) % 1000)), seconds(render)
    return name, 1000 * made, 1000 * drawn, drawn / made


def loading(kit):
    files = [*kit.rglob("generic_neutral_mesh.obj"), *kit.rglob("identity*.obj")]
    peer = seconds(
        lambda: [trimesh.load(file, process=False, skip_materials=True) for file in files]
    )
    with patch.dict(os.environ, FACESIM_CACHE=str(kit / "cache")):
        for name, budget in (("first load", 1e-9), ("later loads", 1.0)):
            ours = seconds(Ict(path=str(kit)).model, budget)
            yield name, 1000 * ours, 1000 * peer, peer / ours


def main():
    with threads.limited(1):
        sources = [("builtin",), ("builtin, one grey", "faces.albedo=0.7")]
        header = "Head", "sample, paint, align", "render 66 lights at 128²", "ratio"
        table("A head on one core (ms)", header, (making(*source) for source in sources))
    if data := os.environ.get("FACESIM_TEST_DATA"):
        with TemporaryDirectory() as folder, tarfile.open(Path(data) / "ict-facekit.tar.xz") as tar:
            tar.extractall(folder, filter="data")
            header = "", "facesim", "trimesh", "ratio"
            table("Loading ICT-FaceKit (ms)", header, loading(Path(folder)))


if __name__ == "__main__":
    main()
