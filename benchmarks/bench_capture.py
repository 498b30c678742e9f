"""What capture=photographic costs beside capture=ideal, and beside a path tracer as accurate."""

from dataclasses import replace
from time import process_time

import numpy as np

from benchmarks.mitsuba_room import Room
from benchmarks.timing import table
from facesim.capture.settings import Capture
from facesim.capture.shoot import Shoot
from facesim.compute import threads
from facesim.jobs.settings import settings_from
from facesim.renderers.native import Native

SEED, HEADS = 2027, 8  # no head of this seed was used in calibration
CONVERGED = 512  # paths through each pixel
CHECKED = (5, 38, 60)  # three of the Harvard lights


def cpu_seconds(work):
    start = process_time()
    work()
    return process_time() - start


def images_of(capture, *more):
    keys = f"seed={SEED}", f"faces.count={HEADS}", "cache=false", f"capture={capture}"
    return settings_from([*keys, *more]).image_set()


def per_image(*sets):
    """CPU seconds from the config to an image, for each set. They take turns, head by head."""
    times = [
        [[cpu_seconds(lambda: own.images(face)) for own in sets] for face in range(HEADS)]  # noqa: B023
        for _ in range(3)
    ]
    return np.min(times, 0).mean(0) / len(sets[0].views)


def against_ideal(name, *more):
    ideal, photographic = per_image(images_of("ideal", *more), images_of("photographic", *more))
    return name, float(1e3 * ideal), float(1e3 * photographic), float(photographic / ideal)


def against_mitsuba():
    """Errors are of the light that both can trace. Our time is for the whole capture."""
    images = images_of("photographic")
    own = images.capture
    traced = Capture(gloss=own.gloss, fill=own.fill, bounces=own.bounces)
    head = images.heads.mesh(0).painted(0.4)
    head = replace(head, roughness=np.full(len(head.vertices), own.roughness, np.float32))
    lighting = images.lighting.take(np.array(CHECKED))
    lighting = replace(lighting, colors=np.ones_like(lighting.colors))
    room = Room(head, images.camera.optics, traced.effects, traced.fill)
    truth = np.array([room.image(lamp, CONVERGED, 1) for lamp in lighting.directions])

    def error(found):
        return float(100 * np.sqrt(np.sum((found - truth) ** 2) / np.sum(truth**2)))

    ours, [time] = (
        error(Shoot(images.camera, traced).exposed(Native(), head, lighting)),
        per_image(images),
    )
    yield "capture=photographic", ours, float(1e3 * time), 1.0
    for paths in (4, 16, 36, 64, 144, 256):
        start = process_time()
        theirs = error(np.array([room.image(lamp, paths) for lamp in lighting.directions]))
        taken = (process_time() - start) / len(CHECKED)
        yield f"Mitsuba, {paths} paths", theirs, 1e3 * taken, float(taken / time)
        if theirs <= ours:
            break


def main():
    cases = {
        "the default": (),
        "Yale B's lights": ("lights=yaleb",),
        "colour, 256², whole head": ("camera=head", "camera.size=256", "camera.color=true"),
    }
    with threads.limited(1):
        header = "Scene", "ideal (ms)", "photographic (ms)", "Ratio"
        table("CPU time of an image", header, (against_ideal(k, *v) for k, v in cases.items()))
        header = "Renderer", "RMS error (%)", "CPU time (ms)", "Times ours"
        table("Against a converged path tracing", header, against_mitsuba())


if __name__ == "__main__":
    main()
