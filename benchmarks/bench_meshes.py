"""Finding faces on meshes: how often, how exactly, how fast, and what it does to the scores.

python -m benchmarks.bench_meshes [HEADS]: of each model; the manual's figures are for 100.
"""

import os
import sys
import tarfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh.remesh import subdivide

import facesim
from benchmarks.timing import table
from facesim.compute import threads
from facesim.faces.builtin import Builtin
from facesim.faces.meshes.export import write_head
from facesim.faces.morphable.ict import Ict
from facesim.renderers.scene import Mesh
from tests.scans import FLAWS, eye_errors, scan_of

SEED = 8  # the fit was developed on seeds 7 and 101


def accuracy(name, heads):
    """Each flaw in turn, and every other four heads without their texture."""
    random, errors = np.random.default_rng(SEED), []
    for k in range(len(heads.labels)):
        head = heads.mesh(k).painted(0.7) if k // 4 % 2 else heads.mesh(k)
        try:
            errors.append(eye_errors(*scan_of(head, FLAWS[k % 4], random)))
        except facesim.InputError:
            print(f"{name} {k} ({FLAWS[k % 4]}) was refused", file=sys.stderr)
    return name, f"{len(errors)} of {len(heads.labels)}", np.median(errors), np.max(errors)


def speed(heads):
    random = np.random.default_rng(SEED)
    for flaw in FLAWS:
        times = []
        for head in map(heads.mesh, range(3)):
            fine = Mesh.grey(*subdivide(head.vertices, head.triangles))
            scan = scan_of(replace(fine, landmarks=head.landmarks), flaw, random)
            start = process_time()
            eye_errors(*scan)
            times.append(process_time() - start)
        yield flaw, len(scan[0].triangles), np.median(times), max(times)


def scores(name, heads, count=20):
    """Percent correct, for files in a scanner's own frame."""
    random = np.random.default_rng(SEED)
    with TemporaryDirectory() as folder:
        for k in range(min(count, len(heads.labels))):
            turn = Rotation.from_rotvec(random.normal(0, 0.1, 3)).as_matrix()
            write_head(heads.mesh(k).transformed(turn, np.zeros(3)), Path(folder), f"{k:02d}")
        keys = "faces=meshes", f"faces.path={folder}", "camera.size=64", "cache=false"
        results = []
        for _ in ("by landmarks", "by shape"):
            cube = facesim.run(*keys, "models=[correlation,cone]")
            untrained = cube.correct.where(~cube.trained)
            results.append(100 * untrained.mean(["face", "light"]).values)
            for file in Path(folder).glob("*.csv"):
                file.unlink()
    return name, *np.transpose(results).ravel()


def main(count=8):
    sources = {"builtin": Builtin(count=count)}
    with TemporaryDirectory() as folder, threads.limited(1):
        if data := os.environ.get("FACESIM_TEST_DATA"):
            with tarfile.open(Path(data) / "ict-facekit.tar.xz") as tar:
                tar.extractall(folder, filter="data")
            sources["ict"] = Ict(path=folder, count=count)
        sets = {name: source.heads(SEED) for name, source in sources.items()}
        header = "Heads", "found", "median", "worst"
        table("Error of the eyes (mm)", header, (accuracy(*pair) for pair in sets.items()))
        header = "Flaw", "triangles", "median", "worst"
        table("Finding a face on one core (CPU s)", header, speed(sets["builtin"]))
        sets |= {f"{n}, grey": replace(s, albedo=0.7).heads(SEED) for n, s in sources.items()}
        header = "Heads", "`correlation`, landmarks", "shape", "`cone`, landmarks", "shape"
        table("Percent correct", header, (scores(*pair) for pair in sets.items()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
