"""Each feature on a small and a large input, for `bench_commands features`.

A command is timed as a whole process. A call is timed in a process of the feature's own, after one
call that loads and compiles what it needs.
"""

import json
import os
import resource
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd

import facesim
from benchmarks.timing import cost

SEED = 6421  # no face of this seed was used in tuning
KEYS = f"seed={SEED}", "jobs=1"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
HEADER = "Feature", "Sizes", "Command, small", "large", "Python, small", "large"


class Ways(NamedTuple):
    command: tuple = ()  # the words after `facesim`; {out} is a new path
    call: Callable | None = None


def scene(faces, *overrides):
    """The keys of a run. Models that cost little leave the feature's own time to be seen."""
    usual = "cache=false", "camera.size=72", "models=[correlation,eigenfaces]"
    given = {key.partition("=")[0]: key for key in (*KEYS, *usual, *overrides)}
    return f"faces.count={faces}", *given.values()


def made(path, *words):
    """An input that a command writes, once."""
    if not path.exists():
        cost(["-m", "facesim", *words, f"out={path}"])
    return path


def database(folder, faces):
    keys = f"faces.count={faces}", "camera.size=72", "lights=yaleb", "capture=photographic"
    return made(folder / f"database{faces}", "render", *KEYS, *keys)


def photographs(folder, faces):
    return "faces=photos", f"faces.path={database(folder, faces)}", *KEYS


def run_of(keys):
    return Ways(("run", *keys, "out={out}"), partial(facesim.run, *keys))


def run(*overrides):
    return lambda folder, faces: run_of(scene(faces, *overrides))


def function(name):
    return lambda folder, faces: Ways(call=partial(getattr(facesim, name), *scene(faces)))


def summary(name, *overrides):
    def ways(folder, faces):
        cube = facesim.run(*scene(faces, "camera.size=24", "split=extreme", *overrides))
        return Ways(call=getattr(cube.facesim, name))

    return ways


def calibrate(folder, faces):
    return Ways(("calibrate", *photographs(folder, faces), "out={out}/capture/mine.yaml"))


def validity(folder, faces):
    keys = "experiment=validity", "models=[correlation,cone]", "cache=false"
    return run_of((*keys, *photographs(folder, faces)))


def pairs(folder, count):
    """Thirty people each judge every pair, at random."""
    from facesim.psychophysics import pairs

    images, random = database(folder, 30), np.random.default_rng(SEED)
    files = pd.read_csv(images / "manifest.csv")["file"]
    both = pd.DataFrame(random.choice(files, (count, 2)), columns=["file_1", "file_2"])
    both["truth"] = random.choice(["same", "different"], count)
    trials = both.merge(pd.Series(range(30), name="participant"), "cross")
    trials["response"] = random.choice(["same", "different"], len(trials))
    trials.to_csv(file := folder / f"pairs{count}.csv", index=False)
    command = "pairs", file, *KEYS, "--images", images, "out={out}"
    return Ways(command, partial(pairs, file, *KEYS, images=images))


def build(folder, people):
    programs = "--build", "jspsych", "--build", "psychopy"
    return Ways(("trials", database(folder, 10), "--participants", people, *programs, "out={out}"))


def power(folder, faces):
    from facesim.psychophysics import power

    lists = made(folder / f"lists{faces}", "trials", database(folder, faces))
    keys = *photographs(folder, faces), "models=[correlation,eigenfaces]"
    models = made(folder / f"models{faces}", "run", *keys)
    command = "power", models, lists, "--model", "eigenfaces", "--noise", 1.5
    return Ways(command, partial(power, models, lists, "eigenfaces", noise=1.5))


def scans(folder, faces):
    """Meshes with no landmarks, whose faces must be found."""
    heads = made(folder / f"scans{faces}", "heads", f"seed={SEED}", f"faces.count={faces}")
    for landmarks in heads.glob("*.csv"):
        landmarks.unlink()
    return run_of(("faces=meshes", f"faces.path={heads}", *scene(faces)[1:]))


FEW_LIGHTS = "lights=list", "lights.directions=[[0,0],[35,10],[-50,20]]", "split=single_frontal"
NETWORK = "models=[network]", "models.network.name=timm/resnet18.a1_in1k", *FEW_LIGHTS
FILTERS = "faces.sex=female", "faces.age=[22,31]", "faces.skin_lightness=[52,67]"
FEATURES = {  # how to use each, its two sizes, and their unit
    "plain": (run(), 7, 70, "faces"),  # what the rows of other runs are to be read against
    "match": (run("task=match", "camera.size=32"), 13, 130, "faces"),
    "filters": (run(*FILTERS, "faces.ancestry=asian"), 7, 70, "faces"),
    "pairs": (pairs, 170, 1700, "pairs"),
    "power": (power, 3, 10, "faces"),  # naming takes ten at most
    "build": (build, 11, 110, "people"),
    "embed": (function("embed"), 7, 70, "faces"),
    "rdm": (function("rdm"), 7, 70, "faces"),
    "verification": (summary("verification", "task=same_different"), 17, 170, "faces"),
    "by_gallery_size": (summary("by_gallery_size"), 17, 170, "faces"),
    "confused_pairs": (summary("confused_pairs"), 17, 170, "faces"),
    "photographic": (run("capture=photographic"), 7, 70, "faces"),
    "expressions": (run("expressions=list", "split.expressions=[neutral]"), 3, 30, "faces"),
    "environment": (run("lights=environment", "lights.rotations=11"), 3, 30, "faces"),
    "scans": (scans, 2, 14, "meshes"),
    "inverse_graphics": (run("models=[inverse_graphics]", *FEW_LIGHTS), 2, 20, "faces"),
    "validity": (validity, 3, 30, "people"),
    "calibrate": (calibrate, 3, 30, "people"),
}
if find_spec("timm"):
    FEATURES["network"] = run(*NETWORK), 2, 20, "faces"


def feature_rows(folder, names):
    os.environ.update(ONE_THREAD)
    for name in names:
        cost(["-m", __name__, folder, name])
        commands, calls = json.loads((folder / f"{name}.json").read_text())
        whole = [_cell(*cost(["-m", "facesim", *words])[1:]) for words in commands]
        sizes = "{:,} and {:,} {}".format(*FEATURES[name][1:])
        yield name, sizes, *(whole or ("", "")), *(calls or ("", ""))


def _cell(cpu, peak):
    return f"{cpu:.2f} ({peak / 1e9:.2f})"


def _prepare(folder, name):
    """Makes a feature's inputs and times its calls. Writes those times, and its commands."""
    ways_at, *sizes, _ = FEATURES[name]
    commands, calls = [], []
    for size in sizes:
        command, call = ways_at(folder, size)
        if command:
            out = str(folder / f"{name}-result{size}")
            commands.append([str(word).replace("{out}", out) for word in command])
        if call:
            if not calls:
                call()
            start = process_time()
            call()
            cpu, peak = process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            calls.append(_cell(cpu, peak if sys.platform == "darwin" else 1024 * peak))
    (folder / f"{name}.json").write_text(json.dumps([commands, calls]))


if __name__ == "__main__":
    _prepare(Path(sys.argv[1]), sys.argv[2])
