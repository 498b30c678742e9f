"""Large galleries: beside their rendering, FAISS and release 0.1.0, and up to 10,000 faces.

Name sections to run only those. `memory` checks the estimate of `--dry-run`, only if named.
"""

import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

import facesim
from benchmarks.bench_sweeps import measure
from benchmarks.timing import seconds, table
from facesim.compute import threads
from facesim.jobs.job import Job
from facesim.jobs.settings import settings_from
from facesim.jobs.size import PROCESS_BYTES
from facesim.models.search import Search

RELEASED = "13ced7b"
TURNS = 3  # that each side takes at a run, as single runs differ by up to a third
# 1,200 probes, not 6,600, as the release takes 50 ms for each. Six lights are trained, as usual.
FEW_LIGHTS = "lights=grid lights.azimuth=[0,45] lights.elevation=[-15,15] split=frontal"
COSTLY = [
    *(f"models=[{model}]" for model in ("cone", "class_prior", "cone_cast", "elastic_patches")),
    *(f"models=[{model}] {FEW_LIGHTS}" for model in ("feature_matching", "alignment")),
    f"models=[linear_combination] {FEW_LIGHTS}",
]
TIMED_RUN = """
import sys, time, facesim
facesim.run("faces.count=3", "cache=false", *sys.argv[1:])
start = time.perf_counter()
facesim.run("faces.count=100", "cache=false", *sys.argv[1:])
print(time.perf_counter() - start)
"""


def job_of(*overrides):
    settings = settings_from([*overrides, "cache=false"])
    images = settings.image_set()
    return Job.of(settings, images, {}), images


def rendering_rows():
    facesim.run("faces.count=201", "camera.size=64", "cache=false")  # compiles the search
    for faces in 100, 1000:
        _, images = job_of(f"faces.count={faces}")
        make = partial(threads.each, lambda face, of=images: of.images(face).shape, range(faces))
        whole = partial(facesim.run, f"faces.count={faces}", "cache=false")
        rendering, run = np.min([(seconds(make), seconds(whole)) for _ in range(TURNS)], 0)
        yield faces, rendering, run, run / rendering


def faiss_rows():
    import faiss

    job, images = job_of("faces.count=1000", "models=[correlation,eigenfaces,fisherfaces]")
    trained = job.examiner(images).study(range(1000))
    probes = np.concatenate([images.images(face) for face in range(0, 1000, 20)])
    for label, model in trained.recognizers.items():
        stored, features = model.stored, model.features(probes)
        index = faiss.IndexFlatL2(stored.rows.shape[1])
        index.add(stored.rows[stored.members])
        faces = np.arange(1000).repeat(np.diff(stored.starts))
        scorer = SimpleNamespace(score=stored.scores)
        if first_pass := stored.first_pass(lambda rows: rows):
            scorer = Search(scorer, first_pass)

        def by_numpy(model=model):
            rows = np.take(probes.reshape(len(probes), -1), np.flatnonzero(images.mask), 1)
            rows -= rows.mean(1, keepdims=True)
            rows /= np.sqrt(np.vecdot(rows, rows))[:, None]
            return rows if model.projection is None else rows @ model.projection.T

        def ours(scorer=scorer, features=features):
            return scorer.score(features).argmax(1)

        def theirs(index=index, faces=faces, features=features):
            return faces[index.search(features, 1)[1][:, 0]]

        steps = partial(model.features, probes), ours, by_numpy, theirs
        describe, search, numpy, flat = (1e6 * seconds(step) / len(probes) for step in steps)
        whole, same = (numpy + flat) / (describe + search), f"{(ours() == theirs()).mean():.2%}"
        yield label, search, flat, flat / search, whole, same


def released():
    """A folder from which the release can be imported. It is kept, with its compiled kernels."""
    folder = Path("build", RELEASED).absolute()
    if not folder.exists():
        with TemporaryDirectory() as source:
            archive = f"{source}/source.tar"
            subprocess.run(["git", "archive", "-o", archive, RELEASED], check=True)
            with tarfile.open(archive) as tar:
                tar.extractall(source, filter="data")
            install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder]
            subprocess.run([*install, source, "isal", "charset-normalizer"], check=True)
    return folder


def release_rows():
    for run in COSTLY:
        command = [sys.executable, "-c", TIMED_RUN, *run.split()]
        turns = [
            [float(subprocess.check_output(command, cwd=at)) for at in (".", released())]
            for _ in range(TURNS)
        ]
        new, old = np.min(turns, 0)
        yield run.split()[0], new, old, old / new


def measured(*overrides):
    """Seconds, peak GB and estimated GB of a whole command."""
    wall, _, peak, _ = measure(*overrides, "cache=false")
    return wall, peak / 1e9, (job_of(*overrides)[0].size.memory + PROCESS_BYTES) / 1e9


def large_rows():
    few, many = (measured(f"faces.count={faces}", "camera.size=64") for faces in (1000, 10_000))
    yield "1,000", *few, 1.0
    yield "10,000", *many, many[0] / few[0]


def memory_rows():
    runs = [f"faces.count=100 task={task}" for task in ("identify", "old_new", "same_different")]
    runs += ["faces.count=1000 camera.size=32 task=old_new models=[correlation,eigenfaces]"]
    small = "faces.count=300 camera.size=32"
    runs += [f"{small} task.scores=true", f"{small} task=same_different task.distractors=100"]
    runs += [f"camera.size=512 models=[{model}]" for model in ("cone_cast", "class_prior")]
    for run in runs:
        _, peak, estimate = measured(*run.split())
        yield run, peak, estimate, estimate / peak


SECTIONS = {
    "rendering": (
        "Seconds for the default six models, and for making their images alone",
        ("Faces", "Images", "The run", "Ratio"),
        rendering_rows,
    ),
    "faiss": (
        "Microseconds to find the nearest of 1,000 faces, from features and from images",
        ("Model", "facesim", "FAISS", "Ratio", "From images, with NumPy", "Same answer"),
        faiss_rows,
    ),
    "release": (
        "Seconds for a run of 100 faces, rendering included",
        ("Model", "Now", "0.1.0", "Ratio"),
        release_rows,
    ),
    "large": (
        "The command with six models at 64², report included",
        ("Faces", "Seconds", "Peak GB", "Estimated GB", "Growth"),
        large_rows,
    ),
    "memory": ("Memory", ("Run", "Peak GB", "Estimated GB", "Ratio"), memory_rows),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or [name for name in SECTIONS if name != "memory"]:
        title, header, rows = SECTIONS[name]
        table(title, header, rows())
