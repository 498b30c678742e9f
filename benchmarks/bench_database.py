"""Stimulus databases: `facesim render` beside a Mitsuba and Pillow script, as whole processes.

The script gets our heads ready-made, traces all 66 lights in one batch, takes sRGB from a table,
and saves on all cores with Pillow's fastest PNG settings.
"""

import io
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import perf_counter, sleep

import numpy as np
import psutil
from PIL import Image

from benchmarks.timing import seconds, table

SIZE, SMALL = 256, 48
FASTEST = {"compress_level": 1, "compress_type": 3}  # zlib's run-length strategy


def peer_script(faces, folder):
    from benchmarks.peers import mitsuba_ray_test
    from facesim.faces.builtin import Builtin
    from facesim.io.srgb import srgb_from_linear
    from facesim.lights.harvard import Harvard
    from facesim.views.camera import CameraSettings

    heads, lights = Builtin(count=faces).heads(0), Harvard().lights(0)
    camera = CameraSettings(size=SIZE).optics
    codes = np.round(255 * srgb_from_linear(np.arange(2**16) / (2**16 - 1))).astype(np.uint8)

    def save(image, file):
        levels = (np.clip(image, 0, 1) * (2**16 - 1)).astype(np.uint16)
        Image.fromarray(codes.take(levels)).save(file, **FASTEST)

    with ThreadPoolExecutor(psutil.cpu_count()) as pool:
        saving = []
        for face, name in enumerate(heads.labels):
            images = mitsuba_ray_test(heads.mesh(face), camera, lights.lighting)
            list(saving)  # the last face was being saved while this one was traced
            saving = pool.map(save, images, [folder / f"{name}_{x}.png" for x in lights.labels])
        list(saving)


def process(*arguments):
    """Wall seconds and peak resident MB of `python -m ARGUMENTS`, with {} for an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", *(str(word).format(folder) for word in arguments)]
        start, peak = perf_counter(), 0
        child = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss)
            sleep(0.01)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        return perf_counter() - start, peak / 1e6


def ours(faces, *overrides):
    return process("facesim", "render", f"faces.count={faces}", *overrides, "out={}")


def peer(faces):
    return process("benchmarks.bench_database", faces, "{}")


def against_the_script():
    ours(2), peer(1)  # both compile and cache their kernels
    (mine, _), (theirs, _) = ours(100, f"camera.size={SIZE}"), peer(100)
    yield mine, theirs, theirs / mine


def growth():
    for faces in (100, 1000):
        wall, memory = ours(faces, f"camera.size={SMALL}", "camera.samples=1")
        yield faces, wall, 66 * faces / wall, memory


def encoders():
    import cv2

    import facesim
    from facesim.database.image_files import png
    from facesim.io.quantize import quantize

    def pillow(codes, **settings):
        Image.fromarray(codes).save(stream := io.BytesIO(), "png", **settings)
        return stream.getvalue()

    linear = facesim.render("faces.count=1", f"camera.size={SIZE}", "cache=false").values[0]
    images = quantize(linear, "srgb", 8)
    for name, encode in {
        "facesim": png,
        "OpenCV": lambda codes: cv2.imencode(".png", codes)[1],
        "Pillow, fastest": lambda codes: pillow(codes, **FASTEST),
        "Pillow, default": pillow,
    }.items():
        each = seconds(lambda encode=encode: list(map(encode, images)), 0.3) / len(images)
        yield name, 1e3 * each, np.mean([len(encode(codes)) for codes in images]) / 1e3


if __name__ == "__main__" and sys.argv[1:]:
    peer_script(int(sys.argv[1]), Path(sys.argv[2]))
elif __name__ == "__main__":
    table(
        f"A database of 100 faces × 66 lights at {SIZE}², as 8-bit PNG",
        ["facesim render (s)", "Mitsuba + Pillow (s)", "Ratio"],
        against_the_script(),
    )
    table(
        f"Larger databases, at {SMALL}² and one sample a pixel",
        ["Faces", "Seconds", "Images a second", "Peak memory (MB)"],
        growth(),
    )
    table(f"One {SIZE}² PNG on one core", ["Encoder", "ms", "kB"], encoders())
