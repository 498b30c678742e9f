"""Natural light beside Mitsuba's own environment emitter, at equal error.

python -m benchmarks.bench_skies [MAP_OR_FOLDER]

With no argument it uses three of the generated skies.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from imagecodecs import rgbe_encode

from benchmarks import peers
from benchmarks.timing import seconds, table
from facesim.faces.builtin import Builtin
from facesim.lights import environment
from facesim.lights.maps import map_files, read_map
from facesim.lights.skies import generated
from facesim.renderers.dome import Relighter
from facesim.renderers.native import Native
from facesim.renderers.pathtracer import _shapes
from facesim.renderers.scene import MATTE, Camera

SEED = 2027  # no head of this seed was used in tuning
CAMERA = Camera(128, 240, samples=4, color=True)
TURNS = 100
_BATCH = 256  # samples a pixel in one call


def ours(head, file, rotations, camera=CAMERA):
    """From the file to the images, with nothing kept from before."""
    environment._read.cache_clear()
    source = environment.Environment(path=str(file), rotations=rotations, scale="file")
    return Relighter().render(Native(), head, camera, source.lights(0).lighting, MATTE)


def mitsuba_scene(mi, head, radiance, turn, camera=CAMERA):
    [(shape, _)] = _shapes(mi, head)
    place = mi.ScalarTransform4f().look_at([0, 0, 1000], [0, 0, 0], [0, 1, 0])
    film = {"type": "hdrfilm", "width": camera.size, "height": camera.size}
    # Mitsuba reads a map's rows as running from pole to pole, and interpolates between pixels.
    # Each pixel is repeated, so that it sees the same patches of light as we do.
    repeats = max(1, 1024 // len(radiance))
    fine = radiance.repeat(repeats, 0).repeat(repeats, 1)
    return mi.load_dict(
        {
            "type": "scene",
            "integrator": {"type": "direct", "hide_emitters": True},
            "sensor": {
                "type": "orthographic",
                "to_world": place.scale([camera.width / 2, camera.width / 2, 1]),
                "film": film | {"rfilter": {"type": "box"}},
                "sampler": {"type": "ldsampler"},
            },
            "sky": {
                "type": "envmap",
                "bitmap": mi.Bitmap(fine),
                "to_world": mi.ScalarTransform4f().rotate([0, 1, 0], turn),
            },
            "head": shape,
        }
    )


def traced(mi, scene, samples, seed=0):
    seeds = range(seed, seed + max(1, samples // _BATCH))
    images = [np.array(mi.render(scene, spp=min(samples, _BATCH), seed=k)) for k in seeds]
    return np.mean(images, 0)


def error(image, truth):
    """RMS difference, in % of the true image's RMS."""
    return float(100 * np.sqrt(np.mean((image - truth) ** 2) / np.mean(truth**2)))


def compared(head, file):
    """Mitsuba's time is one image's × the turns, with no set-up, at the samples that match us.

    Its best sampler takes only powers of 4, so that number is interpolated between two of them.
    """
    mi, _ = peers.mitsuba("llvm_ad_rgb")
    scene = mitsuba_scene(mi, head, read_map(file), 0)
    halves = [traced(mi, scene, 1024, seed) for seed in (100, 200)]
    truth, noise = np.mean(halves, 0), error(*halves) / 2
    own = error(ours(head, file, 1)[0], truth)
    errors = {4: error(traced(mi, scene, 4), truth)}
    while errors[most := max(errors)] > own and most < 1024:
        errors[4 * most] = error(traced(mi, scene, 4 * most), truth)
    counts, found = np.log(list(errors.items())[::-1]).T
    samples = float(np.exp(np.interp(np.log(own), found, counts)))
    time = seconds(lambda: ours(head, file, TURNS))
    their_time = TURNS * seconds(lambda: traced(mi, scene, most)) * samples / most
    return file.stem, noise, own, time, samples, their_time, their_time / time


def main():
    head = Builtin(count=1).heads(SEED).mesh(0)
    with TemporaryDirectory() as folder:
        for name in ("sunny", "window", "overcast"):
            Path(folder, f"{name}.hdr").write_bytes(rgbe_encode(generated(name)))
        files = map_files(Path(sys.argv[1] if sys.argv[1:] else folder))
        header = "Map", "Reference's noise (%)", "Our error (%)", "Our time (s)"
        header += "Mitsuba's samples for that error", "Its time (s)", "×"
        title = f"One head under {TURNS} turns of a map, 128², in colour"
        table(title, header, (compared(head, file) for file in files))


if __name__ == "__main__":
    main()
